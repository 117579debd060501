from dataclasses import dataclass
from typing import Any

import numpy as np

from tlfcc._base.portable import Portable
from tlfcc._base.types import Array
from tlfcc._model.curves import fit_curves
from tlfcc._model.joint import Joint
from tlfcc._model.scale import Zoom
from tlfcc._model.tables import CENTRES, to_chance, to_log_odds


@dataclass(frozen=True)
class Intervals(Portable):
    """The result of `TLFCC.intervals`. Each interval is a pair (low, high), for the target's population."""

    level: float  # the intended coverage
    accuracy: tuple[float, float]  # of the original predictions, on the target
    precision: tuple[Array, Array]  # for each predicted class
    class_mix: tuple[Array, Array]  # the target's share of each class
    calibration_error: tuple[float, float]  # the raw model's ECE on the target
    grid: Array  # confidences that span the target's range
    curve: tuple[Array, Array]  # a pointwise band for the calibration curve at `grid`
    unseen_share: tuple[float, float] = (0.0, 0.0)  # the target's share of classes that the source lacks


def check_level(level: float) -> None:
    if not 0 < level <= 0.99:
        raise ValueError(f"level must be above 0 and at most 0.99, but is {level}")


def ends(draws: Array, estimate: Any, level: float) -> tuple[Array, Array]:
    """The central interval of draws along the last axis, widened if a long tail has pulled their mean outside it."""
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=-1, method="weibull")
    return np.fmin(low, estimate), np.fmax(high, estimate)


def ratio(part: Array, whole: Array) -> Array:
    """Draws of a share. Where there is nothing to share, they spread evenly from 0 to 1."""
    even = (np.arange(part.shape[-1]) + 0.5) / part.shape[-1]
    return np.asarray((part + 1e-15 * even) / (whole + 1e-15)).clip(0, 1)


def by_confidence(joint: Joint, accuracy: float) -> tuple[Array, Array]:
    """(points, draws) a top-label table's right and wrong masses, with one factor on the former to give this accuracy."""
    right, wrong = joint.right, (joint.mass - joint.right).clip(0)
    share, mass, factor = right.mean(axis=1, dtype=float), joint.mass.mean(axis=1, dtype=float), 1.0
    share = (share / (mass + 1e-300)).clip(0, 1)
    for _ in range(8):
        factor *= float(np.exp(to_log_odds(accuracy) - to_log_odds(mass @ (factor * share / (factor * share + 1 - share)))))
    right = joint.mass * (factor * right / (factor * right + wrong + 1e-30))
    return right, (joint.mass - right).clip(0)


def error_draws(joint: Joint, accuracy: float, zoom: Zoom) -> Array:
    """Draws of the raw confidence's ECE in 15 bins, from a top-label table."""
    raw = to_chance(zoom.raw(CENTRES[joint.points.bin], joint.points.predicted))
    gaps = by_confidence(joint, accuracy)[0] - joint.mass * raw[:, None].astype(np.float32)
    return np.asarray(np.abs(joint.total((raw * 15).astype(int), 15, gaps)).sum(axis=0))


def pooled_curve(right: Array, wrong: Array) -> Array:
    """(1, N_BINS) log-odds of being right, from (N_BINS,) expected right and wrong rows."""
    return fit_curves(right[None], wrong[None].clip(0)).log_odds


def curve_draws(right: Array, wrong: Array, grid: Array) -> Array:
    """(grid, draws) how far each draw's log-odds at `grid` are from the mean draw's, for (N_BINS, draws) masses."""
    distance = np.abs(np.arcsinh(grid / 2)[:, None] - np.arcsinh(CENTRES / 2))
    near = np.exp(-distance / 0.1)
    right, wrong = near @ right + 1e-300, near @ wrong + 1e-300
    return np.asarray(np.log(right / wrong) - np.log(right.mean(axis=1) / wrong.mean(axis=1))[:, None])


def band_grid(table: Array) -> Array:
    """The log-odds at which the band is given."""
    used = np.flatnonzero(table.sum(axis=0))
    low, high = CENTRES[used[[0, -1]]].clip(-16, 16) + [-0.05, 0.05]
    return np.asarray(np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), 101)))
