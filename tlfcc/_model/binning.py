from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tlfcc._base.types import Array
from tlfcc._inputs.classes import Classes, Rows
from tlfcc._model.binary import as_scores
from tlfcc._model.ranks import count_ranks
from tlfcc._model.scale import Zoom
from tlfcc._model.sketches import STEP, calibrated_bands, sketch, sketch_shape
from tlfcc._model.tables import N_BINS, bin_of, count_rows, to_odds
from tlfcc._model.vectors import VectorMap, looks_rounded


class Labelled(NamedTuple):
    """Target rows that came with labels, as the tables see them: parallel arrays, one entry for each kind of row."""

    predicted: Array
    bin: Array  # of the raw confidence
    calibrated: Array  # the bin of the predicted class's calibrated probability, if the row had a vector
    rival: Array  # K if it had none
    level: Array
    label: Array  # K for a class that the source lacks
    weight: Array  # the sum of 1 / the chance of being labelled
    square: Array  # and of its square

    @classmethod
    def merged(cls, n_classes: int, *parts: "Labelled") -> "Labelled":
        """All the parts' entries, with equal ones added."""
        *columns, weight, square = (np.concatenate([np.zeros(0, int), *(p[i] for p in parts)]) for i in range(8))
        keys, position = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        return cls._make([*keys.T, np.bincount(position.ravel(), weight), np.bincount(position.ravel(), square)])

    @property
    def rows(self) -> Array:
        """Each entry's rows; with unequal chances, its effective rows."""
        return np.asarray(self.weight**2 / self.square)


@dataclass(frozen=True)
class Counts:
    """All that is kept of a target. Row K of a table is for predicted classes that the source never showed."""

    table: Array  # (K + 1, N_BINS) rows by predicted class and raw confidence
    cells: Array  # (K, bands) rows in the calibrated vectors' cells
    sketches: Array  # the same rows by predicted class, rival, its share, and calibrated probability
    paper: Array  # (K + 1, bins) rows in Algorithm 1's bins
    confidence: float  # the sum of the raw confidences
    labelled: Labelled
    ranked: Array | None = None  # (2, K, N_BINS) labelled vectors by each class's raw score: its own, and the others

    @property
    def n_rows(self) -> int:
        return int(self.table.sum())

    def __add__(self, other: "Counts") -> "Counts":
        ranked = [each for each in (self.ranked, other.ranked) if each is not None]
        return Counts(
            self.table + other.table,
            self.cells + other.cells,
            self.sketches + other.sketches,
            self.paper + other.paper,
            self.confidence + other.confidence,
            Labelled.merged(len(self.cells), self.labelled, other.labelled),
            np.sum(ranked, axis=0) if ranked else None,
        )


@dataclass(frozen=True)
class Binning:
    """How a calibrator turns rows into counts."""

    classes: Classes
    vectors: VectorMap | None
    paper_edges: Array | None
    threshold: float | None = None  # with two classes, the score from which the positive one is predicted
    positive: int = 1
    zoom: Zoom = Zoom()

    def align(self, rows: Any) -> Rows:
        """Check `rows`, put them in these classes' codes, and decide them at the threshold."""
        return self.decided(self.classes.align(rows))

    def decided(self, rows: Rows) -> Rows:
        if self.threshold is None:
            return rows
        probs = as_scores(rows)
        alert = probs[:, self.positive] >= self.threshold * (1 - 1e-7)  # single precision may land just under
        predicted = np.where(rows.predicted == 2, 2, np.where(alert, self.positive, 1 - self.positive))
        confidence = np.where(predicted == rows.predicted, rows.confidence, probs[np.arange(len(alert)), predicted % 2])
        return rows._replace(confidence=confidence, predicted=predicted)

    def count_paper(self, confidence: Array, group: Array, n_groups: int, weight: Array | None = None) -> Array:
        """Counts in Algorithm 1's equal-width bins; it has no columns if another solver is used."""
        if self.paper_edges is None:
            return np.zeros((n_groups, 0), dtype=np.int64)
        n_bins, bins = len(self.paper_edges) - 1, np.searchsorted(self.paper_edges[1:-1], confidence, side="right")
        return np.bincount(group * n_bins + bins, weight, n_groups * n_bins).reshape(n_groups, n_bins)

    def _readable(self, rows: Rows) -> Array | slice | None:
        """The rows whose vectors the map can read: not those that were rounded, unless the source was too."""
        if self.vectors is None or rows.probs is None:
            return None
        rounded = np.zeros(0, dtype=bool) if self.vectors.takes_zeros else looks_rounded(rows.probs)
        return ~rounded if rounded.any() else slice(None)

    def _sketches(self, rows: Rows, which: Array | slice) -> Array:
        """(4, n) fields of the chosen rows' sketches."""
        assert self.vectors is not None and rows.probs is not None
        predicted, bands = rows.predicted[which], calibrated_bands(len(self.classes))
        fields = np.empty((4, len(predicted)), dtype=np.int32)
        for part, split in self.vectors.blocks(rows.probs[which], predicted, rough=True):
            fields[:, part] = sketch(split, predicted[part], bands)
        return fields

    def count(self, raw: Rows) -> Counts:
        """A batch's counts, without labels."""
        rows, n_classes, n_groups = self.zoom.rows(raw), len(self.classes), len(self.classes) + 1
        cells = np.zeros((n_classes, len(calibrated_bands(n_classes))), np.int64)
        sketches = np.zeros(sketch_shape(n_classes, self.vectors is not None), np.int64)
        if (which := self._readable(rows)) is not None:
            bins, rival, level, cell = self._sketches(rows, which)
            key = np.ravel_multi_index((rows.predicted[which], rival, level, bins // STEP), sketches.shape, mode="clip")
            np.add.at(cells.reshape(-1), cell, 1)
            np.add.at(sketches.reshape(-1), key, 1)
        table = count_rows(rows.confidence, rows.predicted, n_groups)
        paper = self.count_paper(raw.confidence, rows.predicted, n_groups)
        return Counts(table, cells, sketches, paper, float(raw.confidence.sum()), Labelled.merged(n_classes))

    def count_labelled(self, raw: Rows, label: Array, chance: Array) -> tuple[Labelled, Array | None]:
        """`Counts.labelled` and `Counts.ranked`, given each row's label, with K for a new class, and its chance."""
        rows, n_classes, ranked = self.zoom.rows(raw), len(self.classes), None
        bins, (calibrated, rival, level) = bin_of(to_odds(rows.confidence)), np.zeros((3, len(label)), dtype=np.intp)
        rival[:] = n_classes
        if (which := self._readable(rows)) is not None:
            calibrated[which], rival[which], level[which], _ = self._sketches(rows, which)
        if rows.probs is not None and n_classes > 2 and len(label):
            ranked = count_ranks(self.zoom.scores(raw), label, 1 / chance)
        entries = Labelled(rows.predicted, bins, calibrated, rival, level, label, 1 / chance, chance**-2)
        return Labelled.merged(n_classes, entries), ranked
