import numpy as np

from tlfcc._base.types import Array
from tlfcc._model import constants


def label_chances(confidence: Array, n_labels: float) -> Array:
    """Each row's chance of being labelled, given the calibrated confidences. They sum to `n_labels`."""
    spread = np.sqrt(confidence * (1 - confidence))
    wish = constants.UNIFORM_LABELS + (1 - constants.UNIFORM_LABELS) * spread / spread.mean()
    falling = np.sort(wish)[::-1]
    scales = (n_labels - np.arange(len(wish))) / falling[::-1].cumsum()[::-1]  # if that many rows are certain
    return np.asarray((wish * scales.max()).clip(max=1))

