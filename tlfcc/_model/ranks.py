from dataclasses import dataclass, replace

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model import constants
from tlfcc._model.curves import fit_curves
from tlfcc._model.tables import N_BINS, bin_of, blocks, tally, to_chance, to_odds

MOST_LABELLED = 20  # up to this many classes, the misses are told apart by class
_SAMPLE = 2**18  # the most low scores to count


def count_ranks(scores: Array, labels: Array, weight: Array) -> Array:
    """(2, K, N_BINS) rows by the bin of each class's raw score: those of that class, and the others."""
    (n_rows, n_classes), known = scores.shape, np.flatnonzero(labels < scores.shape[1])
    shape, step = (n_classes, N_BINS), -(-scores.size // max(_SAMPLE, 200 * n_classes))
    counts, sampled = np.zeros((2, *shape)), np.random.default_rng(0).permutation(n_rows) % step == 0
    counts[0] = tally(labels[known], bin_of(to_odds(scores[known, labels[known]])), weight[known], shape)
    high = np.quantile(scores[sampled][:200], 1 - 1 / n_classes) if step > 1 else -1
    for rows in blocks(n_rows, max(2**17 // n_classes, N_BINS)):
        row, column = np.divmod(np.flatnonzero((scores[rows] > high) | sampled[rows, None]), n_classes)
        score = scores[rows][row, column]
        mass = weight[rows][row] * (labels[rows][row] != column) * np.where(score > high, 1, step)
        counts[1] += tally(column, bin_of(to_odds(score)), mass, shape)
    return counts


def grouped(counts: Array) -> Array:
    """Histograms in which rows are moved down to lower bins, until each occupied bin holds a group of them."""
    size, below = constants.GROUP_ROWS, counts.cumsum(axis=1)
    result, start = np.zeros_like(counts), (counts > 0).argmax(axis=1)
    lines, total = np.arange(len(counts)), below[:, -1]
    for at in np.flatnonzero(counts.any(axis=0)):
        opens = (result[lines, start] >= size) & (counts[:, at] > 0) & (total - below[:, at] + counts[:, at] >= size)
        start = np.where(opens, at, start)
        result[lines, start] += counts[:, at]
    return result


@dataclass(frozen=True)
class Ranks:
    """How each class's raw score ranks the source's rows, without their labels."""

    hits: Array  # (K, N_BINS) the expected rows of the class, by the bin of its score
    misses: Array  # and of the other classes
    floors: Array  # (K, N_BINS) the class's own rows in groups, each at its lowest score
    others: Array | None = None  # (K, tiers, K) each class's share of the misses, in tiers of falling score

    def tiers(self) -> Array:
        """(K, N_BINS) each bin's tier. The first holds CELL_ROWS misses or more, and each later one doubles their total."""
        above = self.misses[:, ::-1].cumsum(axis=1)[:, ::-1] - self.misses
        return np.asarray(np.log2((2 * above / constants.CELL_ROWS).clip(1)).astype(np.intp))


def smooth_ranks(counts: Array, by_label: Array | None = None) -> Ranks:
    """Replace the labels in a (2, K, N_BINS) table by a smooth curve for each class."""
    rows = counts.sum(axis=0)
    hits = rows * to_chance(fit_curves(counts[0], counts[1]).log_odds)
    ranks = Ranks(hits, rows - hits, grouped(counts[0]))
    if by_label is None:
        return ranks
    tiers = ranks.tiers()
    others = (tiers[:, None] == np.arange(tiers.max() + 1)[:, None]) @ by_label * (1 - np.eye(len(rows)))[:, None]
    others += constants.PADDING * others.sum(axis=1, keepdims=True) / (others.sum(axis=(1, 2), keepdims=True) + 1e-9) + 1e-9
    return replace(ranks, others=others / others.sum(axis=2, keepdims=True))


def fit_ranks(scores: Array, labels: Array, weight: Array | None) -> Ranks:
    """The ranks of a labelled source's (n, K) raw scores."""
    if (n_classes := scores.shape[1]) > MOST_LABELLED:
        return smooth_ranks(count_ranks(scores, labels, np.ones(len(labels)) if weight is None else weight))
    table, own = np.zeros(n_classes * N_BINS * n_classes), np.arange(n_classes)
    for rows in blocks(len(labels), max(2**15 // n_classes, n_classes * N_BINS)):
        keys = (bin_of(to_odds(scores[rows])) + N_BINS * own) * n_classes + labels[rows, None]
        table += np.bincount(keys.ravel(), None if weight is None else weight[rows].repeat(n_classes), len(table))
    table = table.reshape(n_classes, N_BINS, n_classes)
    return smooth_ranks(np.array([table[own, :, own], (table.sum(axis=2) - table[own, :, own]).clip(0)]), table)
