from typing import NamedTuple

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model.binning import Counts, Labelled
from tlfcc._model.cells import Cells, ClassCells, ScoreCells, score_cells
from tlfcc._model.sketches import SHARES, STEP, calibrated_bands
from tlfcc._model.source import SourceModel
from tlfcc._model.tables import CENTRES, EDGES, N_BINS, bin_of, to_chance, to_log_odds

MOST_POINTS = 100_000  # past this many, neighbouring bins of top labels are merged


class Points(NamedTuple):
    """Kinds of row, at the finest resolution that the tables keep: parallel arrays."""

    predicted: Array  # K for a class that the source never showed
    bin: Array  # of the raw confidence; for a sketch, of the predicted class's calibrated probability
    top: Array  # the class that leads its cell
    second: Array  # the likeliest other class, where that is known
    log_odds: Array  # of `top`, on the source
    share: Array  # of `second` in the remainder; 0 where it is not known
    cell: Array
    rows: Array  # in the target
    source: Array  # and in the source

    def take(self, which: Array | slice) -> "Points":
        return Points._make(values[which] for values in self)

    def joined(self, other: "Points") -> "Points":
        return Points._make(map(np.append, self, other))

    @property
    def score(self) -> Array:
        """With two classes, the raw log-odds of the second one."""
        return np.where(self.predicted == 0, -1, 1) * CENTRES[self.bin]


def top_label_cells(source: SourceModel, counts: Counts) -> Cells:
    """The cells of the raw scores."""
    if source.binary:
        return score_cells(source, counts.table)
    return ClassCells(source.top.mixture, source.top.bands.merge(counts.table[:-1]))


def find_cells(source: SourceModel, counts: Counts) -> Cells:
    """The calibrated vectors' cells if the target allows, and the raw scores' otherwise."""
    if source.vector_mixture is not None and source.reads_vectors(counts):
        return ClassCells(source.vector_mixture, counts.cells)
    return top_label_cells(source, counts)


def from_top_labels(source: SourceModel, cells: Cells, predicted: Array, bins: Array, rows: Array, own: Array) -> Points:
    top, none = predicted.clip(max=len(source.mix) - 1), np.zeros(len(bins))
    cell = top * cells.target.shape[1] + source.top.bands.of_bin[bins]
    points = Points(predicted, bins, top, top, source.log_odds[predicted, bins], none, cell, rows, own)
    if isinstance(cells, ScoreCells):
        cell, zeros = np.searchsorted(EDGES[cells.starts[1:]], points.score), 0 * top
        log_odds = np.where(predicted == 0, -points.log_odds, points.log_odds)
        return points._replace(top=zeros + 1, second=zeros, log_odds=log_odds, share=none + 1, cell=cell)
    return points


def from_sketches(source: SourceModel, sketch: tuple[Array, ...], rows: Array, own: Array) -> Points:
    """From the predicted class, the rival, its level and the step."""
    assert (typical := source.sketches) is not None
    (predicted, rival, level, step), (n_classes, n_rivals, n_levels, _) = sketch, typical.rows.shape
    log_odds, bands = typical.log_odds[predicted, step], calibrated_bands(n_classes)
    share = (SHARES[level] if n_levels > 1 else typical.share[predicted, step]) * (n_rivals > 1) * (rival != predicted)
    chance = to_chance(log_odds)
    flipped, bins = (threat := share * (1 - chance)) > chance, bin_of(np.exp(log_odds))
    top, second = np.where(flipped, rival, predicted), np.where(flipped, predicted, rival)
    log_odds, share = np.where(flipped, to_log_odds(threat), log_odds), np.where(flipped, chance / (1 - threat), share)
    cell = top * len(bands) + bands.of_bin[bin_of(np.exp(log_odds))]
    return Points(predicted, bins, top, second, log_odds, share, cell, rows, own)


def top_label_points(source: SourceModel, counts: Counts, cells: Cells) -> Points:
    """The occupied bins of either sample."""
    tables, width = np.array([counts.table, np.pad(source.top.rows, [(0, 1), (0, 0)])], dtype=np.float32), 1
    while np.count_nonzero(tables.any(axis=0)) > MOST_POINTS and width < 4 * STEP:
        tables, width = np.add.reduceat(tables, np.arange(0, tables.shape[2], 2), axis=2), 2 * width
    predicted, bins = np.nonzero(tables.any(axis=0))
    middle = (width * bins + width // 2).clip(max=N_BINS - 1)
    return from_top_labels(source, cells, predicted, middle, *tables[:, predicted, bins].astype(float))


def find_points(source: SourceModel, counts: Counts, cells: Cells) -> Points:
    """The occupied entries of the tables that `cells` was made from."""
    if source.sketches is None or not source.reads_vectors(counts):
        return top_label_points(source, counts, cells)
    sketch = np.nonzero(counts.sketches + source.sketches.rows)
    return from_sketches(source, sketch, counts.sketches[sketch].astype(float), source.sketches.rows[sketch])


def labelled_points(source: SourceModel, counts: Counts, cells: Cells) -> tuple[Points, Labelled]:
    """The labelled rows' points, and their entries in the same order."""
    entries = counts.labelled
    if source.sketches is None or not source.reads_vectors(counts):
        return from_top_labels(source, cells, entries.predicted, entries.bin, entries.rows, 0 * entries.rows), entries
    entries = Labelled._make(values[entries.rival < len(source.mix)] for values in entries)
    sketch = entries.predicted, entries.rival, entries.level, entries.calibrated // STEP
    return from_sketches(source, sketch, entries.rows, 0 * entries.rows), entries
