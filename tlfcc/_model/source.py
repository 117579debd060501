from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tlfcc._base.types import Array
from tlfcc._inputs.classes import Rows
from tlfcc._model import constants
from tlfcc._model.binary import as_scores, both_classes, deviance, fit_score_curve, has_one_threshold
from tlfcc._model.binning import Binning, Counts
from tlfcc._model.curves import fit_curves
from tlfcc._model.mixture import Mixture, top_label_mixture
from tlfcc._model.ranks import Ranks, fit_ranks, grouped
from tlfcc._model.rounding import find_ceilings, flatten, past_usual_ceiling
from tlfcc._model.sketches import SourceSketches, count_sketches
from tlfcc._model.tables import CENTRES, EDGES, N_BINS, Bands, SourceTable, count_source, design_effect, find_bands, to_chance
from tlfcc._model.vectors import fit_vector_map


def mirrored(rows: Array) -> Array:
    """(N_BINS,) rows by the bin of one minus their score. The grid is not symmetric, so a bin may be shared out."""
    return np.asarray(-np.diff(np.interp(-EDGES, EDGES, np.append(0, rows.cumsum())))).clip(0)


def by_score(table: Array) -> Array:
    """(N_BINS,) a table of two predicted classes, by the bin of the second class's score."""
    return np.asarray(mirrored(table[0]) + table[1])


@dataclass(frozen=True)
class TopLabels:
    """The source's predicted classes and confidences, with smooth curves in place of their labels."""

    rows: Array  # (K, N_BINS) by predicted class and raw confidence
    log_odds: Array  # (K + 1, N_BINS) of being right; the last row is for a class that the source never showed
    bands: Bands
    mixture: Mixture

    @property
    def padded_rows(self) -> Array:
        """The rows, plus a tenth of a typical row in each class, so that none is empty."""
        return np.asarray(self.rows + constants.PADDING * self.rows.sum(axis=0) / self.rows.sum())


@dataclass(frozen=True)
class SourceModel:
    """All that is kept of the source."""

    binning: Binning
    n_rows: int
    class_rows: Array  # (K,) each class's effective rows
    mix: Array  # (K,) its share of the population that the source stands for
    even: bool  # whether all the rows of a class had the same weight
    accuracy: float
    paper_right: Array
    paper_wrong: Array
    top: TopLabels
    binary: bool = False  # whether one monotone curve in the score serves both classes
    ranks: Ranks | None = None
    sketches: SourceSketches | None = None
    vector_mixture: Mixture | None = None
    ceilings: Array | None = None  # set by `seen_as`, for a target that was rounded

    def seen_as(self, counts: Counts) -> "SourceModel":
        """This source, at no finer a resolution than the target's."""
        ceilings = find_ceilings(self.top.rows, counts.table[:-1])
        return self.under(ceilings) if ceilings.min() < N_BINS else self

    def under(self, ceilings: Array) -> "SourceModel":
        """This source with level curves past these bins, and one band from three units of log-odds below them."""
        top, rows = self.top, self.top.padded_rows
        curves = flatten(top.log_odds[:-1], rows, np.arange(N_BINS) >= ceilings[:, None])
        if self.binary:
            curves = both_classes(np.where(np.append(EDGES[:-1], np.inf)[ceilings[0]] < -CENTRES, -curves[0, -1], curves[1]))
        last = top.bands.of_bin[np.searchsorted(CENTRES, CENTRES[ceilings.min()] - 3)]
        bands = Bands(top.bands.of_bin.clip(max=last), top.bands.centres[: last + 1])
        top = TopLabels(top.rows, np.vstack([curves, top.log_odds[-1]]), bands, top.mixture.merged(last + 1))
        return replace(self, top=top, ceilings=ceilings)

    @cached_property
    def log_odds(self) -> Array:
        """The curves of `top`. If the source had hardly any confidence of 1, a later one counts as rounded."""
        top = self.top
        if self.binary or self.ceilings is not None or top.rows[:, -1].sum() >= constants.ROUNDED_SHARE * top.rows.sum():
            return top.log_odds
        past, last = past_usual_ceiling(self.binning.zoom), np.arange(N_BINS) >= N_BINS - 2
        curves = flatten(top.log_odds[:-1], top.padded_rows, past, only=last & past)
        return np.vstack([curves, top.log_odds[-1]])

    def reads_vectors(self, counts: Counts) -> bool:
        """Whether all but a few of the target's rows had vectors that the map can read."""
        enough = counts.sketches.sum() >= (1 - constants.ROUNDED_SHARE) * counts.n_rows
        return self.sketches is not None and self.ceilings is None and bool(enough)


def fit_top_labels(table: SourceTable, tied: bool | None) -> tuple[TopLabels, bool]:
    """The curves and the mixture, and whether one curve serves two classes. With `tied=None` the data decide."""
    bands, (right, wrong) = find_bands(table), table.right_and_wrong
    cell = table.predicted * len(bands) + bands.of_bin[table.bin]
    design = design_effect(cell, table.count, table.square, table.n_classes * len(bands))
    design = design.reshape(table.n_classes, -1)[:, bands.of_bin]
    if not tied:
        curves = fit_curves(right / design, wrong / design)
        log_odds = np.vstack([curves.log_odds, curves.shared_log_odds])
    if tied is not False:
        hits, misses = (by_score(np.array(pair) / design) for pair in ((wrong[0], right[1]), (right[0], wrong[1])))
        both = both_classes(fit_score_curve(hits, misses))
        if tied := tied or deviance(both, right, wrong) < deviance(log_odds[:-1], right, wrong) + constants.CLEAR_DEVIANCE:
            log_odds = np.vstack([both, both.mean(axis=0)])
    return TopLabels(right + wrong, log_odds, bands, top_label_mixture(table, bands, log_odds[:-1])), tied


def score_ranks(table: SourceTable, top: TopLabels) -> Ranks:
    """The ranks of a binary score, from its one curve."""
    (right, wrong), rows = table.right_and_wrong, np.array([by_score(top.rows[::-1]), by_score(top.rows)])
    hits, lower = rows * to_chance(top.log_odds[:2]), np.searchsorted(EDGES[1:], -EDGES[1:] - 1e-9)
    return Ranks(hits, rows - hits, grouped(right + [np.bincount(lower, other, N_BINS) for other in wrong[::-1]]))


def within_classes(weight: Array, labels: Array, n_classes: int) -> Array:
    """The weights, scaled so that each class's sum to its effective number of rows."""
    weight = weight / weight.max()
    total, square = (np.bincount(labels, weight**power, n_classes) for power in (1, 2))
    return np.asarray(weight * (total / square.clip(1e-300))[labels])


def fit_source(
    binning: Binning,  # with no vector map yet
    raw: Rows,
    labels: Array,
    weight: Array | None = None,  # sampling weights, all positive
    vectors: bool = True,  # whether to use whole vectors, if there are any
    by_row: bool = True,  # whether the solver answers for each predicted class
) -> tuple[SourceModel, SourceTable]:
    """Reduce checked source rows to their model. The table of their labels is for the caller's warnings alone."""
    rows, n_classes, right = binning.zoom.rows(raw), len(binning.classes), raw.predicted == labels
    mix, accuracy = np.bincount(labels, weight, n_classes), float(np.average(right, weights=weight))
    group = raw.predicted if binning.paper_edges is None else 2 * raw.predicted + ~right
    paper = binning.count_paper(raw.confidence, group, 2 * n_classes + 2, None if weight is None else weight * weight.sum() / (weight @ weight))
    if weight is not None and np.allclose(weight := within_classes(weight, labels, n_classes), 1):
        weight = None
    table = count_source(rows.confidence, rows.predicted, labels, n_classes, weight)
    tied: bool | None = n_classes == 2 and by_row
    if tied and rows.probs is None:
        tied = None if has_one_threshold(as_scores(rows)[:, 1], rows.predicted == 1) else False
    top, binary = fit_top_labels(table, tied)
    source = SourceModel(
        binning, len(labels), table.label_counts, mix / mix.sum(), weight is None, accuracy, paper[::2], paper[1::2], top, binary
    )
    if binary:
        return replace(source, ranks=score_ranks(table, top)), table
    if rows.probs is None:
        return source, table
    each = np.ones(len(labels)) if weight is None else weight
    source = replace(source, ranks=fit_ranks(binning.zoom.scores(raw), labels, weight))
    if vectors:
        vector_map, split = fit_vector_map(rows.probs, rows.predicted, labels, weight)
        sketches, mixture = count_sketches(split, rows.predicted, labels, each)
        source = replace(source, binning=replace(binning, vectors=vector_map), sketches=sketches, vector_mixture=mixture)
    return source, table
