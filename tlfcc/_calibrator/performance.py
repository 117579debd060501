from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from scipy.special import ndtr, ndtri

from tlfcc._base.types import Array
from tlfcc._calibrator.state import Adapted
from tlfcc._model import constants
from tlfcc._model.cells import ClassCells
from tlfcc._model.intervals import ends, ratio
from tlfcc._model.joint import Joint, gamma
from tlfcc._model.ranks import Ranks
from tlfcc._model.tables import EDGES, N_BINS

if TYPE_CHECKING:
    import pandas as pd

METRICS = ("precision", "recall", "f1", "roc_auc", "average_precision")


def require_ranks(adapted: Adapted, what: str) -> Ranks:
    """The source's table of scores, or an error that says why there is none."""
    source = adapted.source
    if source.ranks is None and source.binning.vectors is not None:
        raise ValueError(f"{what} needs tables that a calibrator saved in format 1 lacks: fit it again on its source")
    if source.ranks is None:
        raise ValueError(f"{what} needs every class's score, but this calibrator was fitted on top labels only")
    return source.ranks


def areas(hits: Array, misses: Array) -> tuple[Array, Array]:
    """The area under the ROC curve and the average precision, from masses by falling score along the first axis."""
    found, false = hits.cumsum(axis=0), misses.cumsum(axis=0)
    total = found[-1] + 1e-300
    roc = (misses * (found - hits / 2)).sum(axis=0) / (total * false[-1] + 1e-300)
    return roc, (hits * found / (found + false + 1e-300)).sum(axis=0) / total


class Ranking(NamedTuple):
    """One class against the rest on the target, by falling raw score."""

    lowest: Array  # (ranks,) each rank's lowest log-odds, on the grid
    hits: Array  # (ranks, draws) Q(Y = k, rank)
    misses: Array  # Q(Y ≠ k, rank)


def _probit_moves(joint: Joint, reweighted: bool) -> Array:
    """(2, K, draws) how far each class's true and false positive rates are from the source's, in probits."""
    assert isinstance(cells := joint.cells, ClassCells)
    mixture, n_classes, half = cells.mixture, len(cells.prior), constants.JEFFREYS
    mix, sizes = joint.mix[:-1] + 1e-30, np.array([cells.prior, 1 - cells.prior])[..., None] * mixture.rows.sum()
    right, led = (joint.total(joint.points.top, n_classes + 1, mass)[:-1] for mass in (joint.top, joint.mass))
    rates = np.array([right / mix, (led - right) / (1 + 1e-12 - mix)]).clip(0, 1)
    w = mix.T / cells.prior if reweighted else np.ones(mix.T.shape)
    false = (mixture.rows * mixture.wrong_weight(w)).sum(axis=2).T * (1 - cells.prior)[:, None]
    false /= (w @ cells.prior - (w * cells.prior).T).clip(1e-12)
    source = np.array([0 * false + (mixture.rows * mixture.own).sum(axis=1)[:, None], false]).clip(0, sizes)
    moves = ndtri((rates * sizes + half) / (sizes + 1)) - ndtri((source + half) / (sizes + 1))
    return np.where(joint.exact & np.array([True, reweighted])[:, None, None], 0, moves)


def _moved(rows: Array, move: Array) -> Array:
    """(ranks, draws) shares of the rows, once the share above every score has moved by these probits."""
    above = rows.cumsum(axis=0) / (rows.sum(axis=0) + 1e-300)
    above[:, move != 0] = ndtr(ndtri(above[:, move != 0].clip(0, 1 - 1e-12)) + move[move != 0])
    return np.asarray(np.diff(above, axis=0, prepend=0).clip(0) / (above[-1] + 1e-300))


def rank_classes(adapted: Adapted, classes: Array, seed: int) -> Iterator[Ranking]:
    """The ranking of each of these classes."""
    ranks, joint = require_ranks(adapted, "a curve over thresholds"), adapted.target.joint(seed)
    if len(adapted.map.weights) == 2 and not adapted.source.reads_vectors(adapted.counts):
        for k in classes:
            scores, rank = np.unique(joint.points.score * (1 - 2 * k), return_inverse=True)
            own, lowest = joint.of_class(k), np.zeros(len(scores))
            lowest[rank] = np.where(joint.points.predicted == k, EDGES[joint.points.bin], -EDGES[joint.points.bin + 1])
            yield Ranking(lowest, joint.total(rank, len(scores), own), joint.total(rank, len(scores), (joint.mass - own).clip(0)))
        return
    rng, moves = np.random.default_rng([seed, 4]), _probit_moves(joint, ranks.others is not None)
    counts, tiers, w = adapted.counts, ranks.tiers(), joint.mix[:-1] / (adapted.source.class_rows[:, None] + 1)
    for k in classes:
        counted = np.zeros((2, N_BINS)) if counts.ranked is None else counts.ranked[:, k]
        bins = np.flatnonzero(ranks.hits[k] + ranks.misses[k] + counted.sum(axis=0))[::-1]
        hits, misses = ranks.hits[k, bins], ranks.misses[k, bins]
        growth = np.ones(constants.N_DRAWS) if ranks.others is None else (ranks.others[k] @ w)[tiers[k, bins]] * gamma(rng, misses)
        parts = [_moved(hits[:, None] * (gamma(rng, hits) + 1e-30), moves[0, k]), _moved(misses[:, None] * growth, moves[1, k])]
        for part, seen in zip(parts, counted[:, bins]):
            if seen.any():
                rows = seen * counts.labelled.rows.sum() / counts.labelled.weight.sum()
                drawn = rows[:, None] * gamma(rng, rows)
                part += joint.counted * (drawn / (drawn.sum(axis=0) + 1e-300) - part)
        yield Ranking(EDGES[bins], parts[0] * (joint.mix[k] + 1e-30), parts[1] * (1 - joint.mix[k] + 1e-30))


def _area_draws(adapted: Adapted, classes: Array, seed: int) -> Array:
    """(2, classes, draws) the two areas. They are NaN without scores, or without source rows of the class."""
    draws = np.full((2, len(classes), constants.N_DRAWS), np.nan)
    if adapted.source.ranks is None and adapted.source.binning.vectors is None:
        return draws
    require_ranks(adapted, "performance")
    rows = adapted.source.class_rows
    for i, ranking in enumerate(rank_classes(adapted, classes, seed)):
        if 0 < rows[classes[i]] < rows.sum():
            draws[:, i] = areas(ranking.hits, ranking.misses)
    return draws.clip(0, 1)


def performance_table(adapted: Adapted, level: float, by_class: bool, seed: int) -> "pd.DataFrame":
    """The metrics with their intervals."""
    import pandas as pd

    binning, joint = adapted.source.binning, adapted.target.joint(seed)
    names = binning.classes.names
    classes = np.array([binning.positive]) if len(names) == 2 and not by_class else np.arange(len(names))
    hits, predicted, mix = joint.hits[classes], joint.predicted[classes], joint.mix[classes]
    draws = np.array([ratio(hits, predicted), ratio(hits, mix), ratio(2 * hits, predicted + mix), *_area_draws(adapted, classes, seed)])
    if len(names) == 2 and adapted.counts.n_rows:  # a class that is never predicted has no precision
        draws[0, adapted.counts.table[classes].sum(axis=1) == 0] = np.nan
    index: Any = pd.MultiIndex.from_product([names.tolist(), METRICS], names=["class", "metric"])
    if by_class:
        draws = draws.transpose(1, 0, 2).reshape(-1, constants.N_DRAWS)
        found = draws.mean(axis=1)
    else:
        with catch_warnings(action="ignore"):  # top labels leave the areas with nothing to average
            draws = np.vstack([adapted.shares(seed)[0], np.nanmean(draws, axis=1)])
        found, index = np.append(adapted.estimates.accuracy, draws[1:].mean(axis=1)), pd.Index(["accuracy", *METRICS], name="metric")
    low, high = ends(draws, found, level)
    table = pd.DataFrame({"estimate": found, "low": low, "high": high}, index=index)
    if len(classes) == 1:
        table.columns.name = f"positive: {names[binning.positive]}"
    if adapted.source.ranks is None:
        table.attrs["missing"] = "roc_auc and average_precision need every class's score, which top labels lack"
    return table


def operating_points(adapted: Adapted, k: int, level: float, seed: int = 0) -> "pd.DataFrame":
    """Recall, false positive rate and precision of "class k's raw score is at least the threshold", with bands."""
    import pandas as pd

    [ranking] = rank_classes(adapted, np.array([k]), seed)
    columns = {"threshold": 1 / (1 + np.exp(-adapted.source.binning.zoom.raw(ranking.lowest, k).clip(-700, 700)))}
    hits, misses = ranking.hits.cumsum(axis=0), ranking.misses.cumsum(axis=0)
    for name, part, whole in (("recall", hits, hits[-1]), ("false_positive_rate", misses, misses[-1]), ("precision", hits, hits + misses)):
        share = part / (whole + 1e-300)
        columns[name] = share.mean(axis=1)
        columns[f"{name}_low"], columns[f"{name}_high"] = ends(share, columns[name], level)
    return pd.DataFrame(columns)
