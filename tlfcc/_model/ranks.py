from dataclasses import dataclass

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model import constants
from tlfcc._model.curves import fit_curves
from tlfcc._model.tables import N_BINS, bin_of, blocks, tally, to_chance, to_odds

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


def smooth_ranks(counts: Array) -> Ranks:
    """Replace the labels in a (2, K, N_BINS) table by a smooth curve for each class."""
    rows = counts.sum(axis=0)
    hits = rows * to_chance(fit_curves(counts[0], counts[1]).log_odds)
    return Ranks(hits, rows - hits, grouped(counts[0]))
