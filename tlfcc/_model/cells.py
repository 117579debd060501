from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model import constants
from tlfcc._model.change import N_TILTS, Change
from tlfcc._model.mixture import Mixture
from tlfcc._model.source import SourceModel, by_score
from tlfcc._model.tables import CENTRES, EDGES, N_BINS, to_chance, to_log_odds


def smooth_basis(n_bands: int) -> Array:
    """(bands, N_TILTS) curves over the bands, whose standard normal sum is a Gaussian process with variance 1."""
    j = np.arange(1, N_TILTS + 1)
    scales = j**-constants.TILT_DECAY * (j < n_bands)
    return np.asarray(np.cos(np.pi * j * (np.arange(n_bands)[:, None] + 0.5) / n_bands) * scales * np.sqrt(2 / (scales @ scales + 1e-9)))


@dataclass(frozen=True)
class ClassCells:
    """Both samples in cells of a leading class and a band of its confidence. There are L = K lines of cells."""

    mixture: Mixture
    target: Array  # (L, bands) rows

    @cached_property
    def classes(self) -> Array:
        """(L,) the class that leads each line."""
        return np.arange(len(self.target))

    @cached_property
    def prior(self) -> Array:
        """(K,) each class's share of the source's effective rows."""
        return self.mixture.prior

    @cached_property
    def _source(self) -> Array:
        return np.array([self.mixture.own, self._missed]) * self.mixture.rows

    @cached_property
    def _missed(self) -> Array:
        return self.mixture.wrong_weight(np.ones(len(self.target))).clip(1e-300)

    @cached_property
    def _basis(self) -> Array:
        return smooth_basis(self.target.shape[1])

    @cached_property
    def _height(self) -> Array:
        """(bands,) how far each band's log-odds are above chance, as a multiple of the mean."""
        right, wrong = self._source.sum(axis=1)
        height = np.log(right / wrong * (len(self.target) - 1)).clip(0.1, 12)
        return np.asarray(height / np.average(height, weights=right + wrong))

    def _confidences(self, change: Change) -> Array:
        """(..., L, bands) weights that move rows between the bands of a line, and keep the line's total."""
        weights = np.exp((change.tilt @ self._basis.T)[..., None, :] - change.stretch[..., None] * self._basis[:, 0])
        rows = self.mixture.rows
        return np.asarray(weights * rows.sum(axis=1, keepdims=True) / (weights * rows).sum(axis=-1, keepdims=True))

    def population(self, change: Change) -> Array:
        """(..., L, bands) the population's weight on each cell."""
        return np.asarray(self._confidences(change) * np.exp(change.crowd[..., None] * self._height))

    def population_slopes(self, change: Change) -> dict[str, Array]:
        """The derivatives of its log."""
        rows = self._confidences(change) * self.mixture.rows
        tilt = self._basis - (rows @ self._basis / rows.sum(axis=1, keepdims=True))[:, None]
        return {"crowd": self._height, "tilt": tilt, "stretch": -tilt[..., 0]}

    @cached_property
    def new_weight(self) -> Array:
        """(L,) the weight on each line's mistakes that would give new classes an even share of the source's size."""
        return np.asarray(self.mixture.rows.sum() / len(self.target) / self._source[1].sum(axis=1))

    def likeness(self, log_odds: Array) -> Array | float:
        """New rows for each wrong row, at a weight of 1 and these log-odds."""
        return 1.0

    def moved(self, change: Change) -> Array:
        """(2, ..., L, bands) the source's rows of the leading class and of the others, once the scores have moved."""
        right, wrong = self._source
        return np.exp(constants.INFLOW * change.move[..., None]) * np.array([right + 0 * change.move[..., None], wrong * np.exp(change.move[..., None])])

    def design(self, change: Change) -> Array:
        """(2, L, bands) the variance of those rows over their square."""
        return np.asarray(self.mixture.design / self._source)

    def slopes(self, change: Change) -> tuple[Array, Array]:
        """The derivatives of their logs by the move, and by the stretch."""
        return constants.INFLOW + np.arange(2), np.zeros(2)

    def log_weights(self, change: Change) -> Array:
        """(..., K) the log of each class's weight in another class's cells."""
        return np.asarray(change.mix - change.move)

    def other_weight(self, w: Array) -> Array:
        """(..., L, bands) the mean of the classes' weights over each cell's rows of other classes."""
        return np.asarray(self.mixture.wrong_weight(w) / self._missed)

    def other_classes(self, values: Array) -> Array:
        """(..., K) the transpose."""
        return self.mixture.wrong_by_class(values / self._missed)

    def other_share(self, cell: Array, label: Array) -> Array:
        """The share of class `label` among the cell's rows of other classes."""
        return np.asarray(self.mixture.wrong_chance(cell, label) / self._missed.ravel()[cell])

    @cached_property
    def others(self) -> Array:
        """(L, bands, L) all those shares."""
        return self.other_weight(np.eye(len(self.target))).transpose(1, 2, 0)

    def source_log_odds(self, change: Change, log_odds: Array, score: Array) -> Array:
        """The log-odds that these rows of the target would have had on the source, but for the classes' weights."""
        return log_odds


@dataclass(frozen=True)
class ScoreCells:
    """Both samples in bands of a binary score: one line of cells, which the second class leads."""

    rows: Array  # (2, N_BINS) the source's rows of the second class and of the first, by score
    squares: Array  # and their variances
    curve: Array  # (N_BINS,) the second class's log-odds on the source
    starts: Array  # the first bin of each band
    target: Array  # (1, bands) rows

    classes = np.ones(1, dtype=np.intp)

    @cached_property
    def prior(self) -> Array:
        return np.asarray(self.rows.sum(axis=1)[::-1] / self.rows.sum())

    @cached_property
    def place(self) -> tuple[float, float]:
        """The scores' mean and their spread within classes, in log-odds."""
        inner = CENTRES[1:-1][self.rows[:, 1:-1].any(axis=0)]  # an exact 0 or 1 counts as just past the other scores
        x = CENTRES.clip(inner.min(initial=0) - 1, inner.max(initial=0) + 1).clip(-16, 16)
        means = self.rows @ x / self.rows.sum(axis=1)
        spread = np.sqrt((self.rows * (x - means[:, None]) ** 2).sum() / self.rows.sum())
        return float(self.prior[::-1] @ means), float(spread + 1 / 16)

    @cached_property
    def _centres(self) -> Array:
        inner = EDGES[self.starts[1:]]
        ends = np.concatenate([inner[:1] - self.place[1], inner, inner[-1:] + self.place[1]]) if len(inner) else np.zeros(2)
        return np.asarray((ends[:-1] + ends[1:]) / 2)

    @cached_property
    def _basis(self) -> Array:
        """(bands, 1 + N_TILTS) the score in standard deviations, and smooth curves."""
        rows, log_odds = np.add.reduceat(self.rows.sum(axis=0), self.starts) + 1e-9, np.interp(self._centres, CENTRES, self.curve)
        line = (log_odds - np.average(log_odds, weights=rows)) / np.sqrt(np.cov(log_odds, aweights=rows, ddof=0) + 1e-3)
        return np.column_stack([line.clip(-4, 4), smooth_basis(len(rows))])

    def population(self, change: Change) -> Array:
        return np.asarray(np.exp(np.concatenate([change.crowd, change.tilt], axis=-1) @ self._basis.T)[..., None, :])

    def population_slopes(self, change: Change) -> dict[str, Array]:
        return {"crowd": self._basis[:, 0], "tilt": self._basis[:, 1:]}

    @cached_property
    def new_weight(self) -> Array:
        return np.array([self.rows.sum() / self.rows.min(axis=0).sum()])

    def likeness(self, log_odds: Array) -> Array | float:
        return np.asarray(np.exp(log_odds.clip(max=0)))

    def _back(self, x: Array, move: Array, stretch: Array) -> Array:
        """Where scores were before they moved."""
        centre, spread = self.place
        return np.asarray(centre + (x - centre - spread * move) * np.exp(-stretch))

    @cached_property
    def _cumulative(self) -> Array:
        return np.pad(np.vstack([self.rows, self.squares]).cumsum(axis=1), [(0, 0), (1, 0)])

    def _between(self, move: Array, stretch: Array, tables: slice) -> Array:
        edges = self._back(np.concatenate([[-1e9], EDGES[self.starts[1:]], [1e9]]), move, stretch)
        rows = np.diff([np.interp(edges, EDGES, below) for below in self._cumulative[tables]]).clip(0)
        chance = to_chance(np.interp(self._back(self._centres, move, stretch), CENTRES, self.curve))
        return np.asarray(rows + constants.PADDING * np.array([chance, 1 - chance]))[..., None, :]

    def moved(self, change: Change) -> Array:
        return self._between(change.move, change.stretch, slice(2))

    def design(self, change: Change) -> Array:
        return np.asarray(self._between(change.move, change.stretch, slice(2, 4)) / self.moved(change) ** 2)

    def slopes(self, change: Change) -> tuple[Array, Array]:
        steps = np.array([[1], [-1], [0], [0]])
        rows = self._between(change.move + 0.2 * steps, change.stretch + 0.1 * steps[::-1], slice(2))
        return np.log(rows[:, 0] / rows[:, 1]) / 0.4, np.log(rows[:, 3] / rows[:, 2]) / 0.2

    def log_weights(self, change: Change) -> Array:
        return np.concatenate([0 * change.mix, change.mix], axis=-1)

    def other_weight(self, w: Array) -> Array:
        return np.asarray(w[..., :1, None] * np.ones(self.target.shape))

    def other_classes(self, values: Array) -> Array:
        return np.asarray(values.sum(axis=-1) * [1, 0])

    def other_share(self, cell: Array, label: Array) -> Array:
        return np.asarray(label == 0, dtype=float)

    @cached_property
    def others(self) -> Array:
        return np.zeros((*self.target.shape, 1))

    def source_log_odds(self, change: Change, log_odds: Array, score: Array) -> Array:
        return np.asarray(np.interp(self._back(score, change.move, change.stretch), CENTRES, self.curve))


Cells = ClassCells | ScoreCells


def score_cells(source: SourceModel, table: Array) -> ScoreCells:
    """Bands that share out the target, each class of the source, and the scores where the two classes overlap."""
    top, target = source.top, by_score(table)
    chance, band = to_chance(top.log_odds[:2]), top.bands.of_bin
    smooth = top.bands.merge(top.padded_rows * chance) / top.bands.merge(top.padded_rows)
    chance = to_chance(top.log_odds[:2] + (to_log_odds(top.mixture.own) - to_log_odds(smooth))[:, band])
    counted = top.rows * np.array([chance, 1 - chance])  # (right or wrong, predicted, bin)
    rows, squares = (np.array([by_score(x[[1, 0], [0, 1]]), by_score(x[[0, 1], [0, 1]])]) for x in (counted, counted * top.mixture.design[:, :, band]))
    mass = sum(part / max(part.sum(), 1e-300) for part in (*rows, target, np.sqrt(rows.prod(axis=0))))
    n_bands = np.clip(np.sqrt(rows.sum()) / 2, 8, 2 * constants.MOST_BANDS)
    band = ((mass.cumsum() - mass / 2) / mass.sum() * n_bands * (1 - 1e-9)).astype(int)
    if source.ceilings is not None:
        low, high = (np.searchsorted(CENTRES, CENTRES[end] - 3) if end < N_BINS else N_BINS - 1 for end in source.ceilings)
        band = band.clip(band[N_BINS - 1 - low], band[high])
    used = np.flatnonzero(mass)
    firsts = np.flatnonzero(np.diff(band[used])) + 1
    starts = np.append(0, (used[firsts - 1] + used[firsts] + 1) // 2)  # midway through any gap
    return ScoreCells(rows, squares, top.log_odds[1], starts, np.add.reduceat(target, starts)[None])
