from dataclasses import dataclass

import numpy as np

from tlfcc._base.types import Array
from tlfcc._inputs.classes import Rows
from tlfcc._model.tables import EDGES

NARROWEST = 0.5  # the middle 90% of the log-odds must span eight bins, of a sixteenth each


def logits_of(rows: Rows) -> Array:
    """(n, K) logits: those that were given, since probabilities saturate, or else the log-probabilities."""
    assert rows.probs is not None
    return np.log(rows.probs.clip(1e-300)) if rows.logits is None else rows.logits


def class_log_odds(logits: Array) -> Array:
    """(n, K) each class's log-odds against all the others, exact at any scale."""
    top = np.arange(len(logits)), logits.argmax(axis=1)
    below = logits - logits[top][:, None]
    below[top] = -np.inf
    second = below.max(axis=1, keepdims=True)
    others = np.log(np.exp(below - second).sum(axis=1, keepdims=True)) + second
    log_odds: Array = below - np.log1p((np.exp(others) - np.exp(below)).clip(0))
    log_odds[top] = -others[:, 0]
    return log_odds


def own_log_odds(rows: Rows) -> Array:
    """(n,) the log-odds of each row's confidence."""
    if rows.probs is None:
        return np.asarray(np.log(rows.confidence.clip(1e-300)) - np.log((1 - rows.confidence).clip(1e-300)))
    return np.asarray(class_log_odds(logits_of(rows))[np.arange(len(rows.predicted)), rows.predicted])


@dataclass(frozen=True)
class Zoom:
    """An increasing affine map that puts raw log-odds on the grid. The default changes nothing."""

    centre: float = 0.0
    scale: float = 1.0
    mirrored: bool = False  # with two classes, the first one's log-odds are the negative of the second's

    def __call__(self, log_odds: Array, classes: Array | int = 1) -> Array:
        return np.asarray((log_odds - self._centre(classes)) * self.scale).clip(-700, 700)

    def raw(self, log_odds: Array, classes: Array | int = 1) -> Array:
        """The inverse."""
        return np.asarray(log_odds / self.scale + self._centre(classes))

    def _centre(self, classes: Array | int) -> Array:
        return np.where(self.mirrored & (np.asarray(classes) == 0), -self.centre, self.centre)

    def rows(self, rows: Rows) -> Rows:
        """The rows as the tables count them: confidences on the grid, and vectors at the matching temperature."""
        if self.scale == 1:
            return rows
        confidence, probs = 1 / (1 + np.exp(-self(own_log_odds(rows), rows.predicted))), None
        if rows.probs is not None:
            logits = logits_of(rows)
            probs = np.exp(self.scale * (logits - logits.max(axis=1, keepdims=True)))
            probs *= 1 if rows.logits is not None else rows.probs > 0
            probs /= probs.sum(axis=1, keepdims=True)
        return Rows(confidence, rows.predicted, probs)

    def scores(self, rows: Rows) -> Array:
        """(n, K) each class's raw score on the grid, which keeps the order within a column."""
        assert rows.probs is not None
        if self.scale == 1:
            return rows.probs
        return np.asarray(1 / (1 + np.exp(-self(class_log_odds(logits_of(rows)), np.arange(rows.probs.shape[1])))))


def find_zoom(rows: Rows, n_classes: int) -> Zoom:
    """No zoom, unless the source's log-odds crowd into a few bins or run off the grid."""
    some = rows.take(slice(None, None, max(1, len(rows.predicted) * n_classes**(rows.probs is not None) // 20_000)))
    log_odds = own_log_odds(some) * np.where((n_classes == 2) & (some.predicted == 0), -1, 1)
    if some.logits is None:  # an exact 0 or 1 was rounded, and has no scale
        log_odds = log_odds[(some.confidence > 0) & (np.abs(log_odds) < 650)]
    if len(log_odds) < len(some.predicted) / 2:
        return Zoom()
    low, middle, high = np.quantile(log_odds, [0.05, 0.5, 0.95])
    if (reach := max(-low, high)) > EDGES[-1]:
        return Zoom(0.0, float(EDGES[-1] / 3 / reach), n_classes == 2)
    if 1e-12 < high - low < NARROWEST:
        return Zoom(float(middle), float(8 * NARROWEST / (high - low)), n_classes == 2)
    return Zoom()
