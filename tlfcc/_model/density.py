from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from tlfcc._base.types import Array
from tlfcc._model.cells import Cells
from tlfcc._model.change import BENDS, KNOTS, N_OWN, SHARED_SIZES, Change, Prior, along_knots
from tlfcc._model.tables import to_log_odds


class Labels(NamedTuple):
    """Effective labelled rows of the target."""

    outcomes: Array  # (3, L, bands) by cell: of the leading class, of another known class, and of a new class
    others: Array  # (K,) the second kind, by their class


def expected_rows(cells: Cells, change: Change) -> Array:
    """(3, ..., L, bands) the target's expected rows by cell, of the same three kinds."""
    leading, other = cells.moved(change)
    new = other * cells.likeness(np.log(leading / other)) * (cells.new_weight * np.exp(change.novelty + change.new))[..., None]
    leading = leading * np.exp(change.mix)[..., None]
    other = other * cells.other_weight(np.exp(cells.log_weights(change)))
    return np.asarray(np.exp(change.size)[..., None] * cells.population(change) * np.array([leading, other, new]))


def class_logits(cells: Cells, change: Change) -> Array:
    """(..., K) what the change adds to each class's logit."""
    return cells.log_weights(change._replace(mix=change.mix + change.level))


def chance_levels(cells: Cells, change: Change) -> Array:
    """(..., L) the log-odds of each line's class in the whole target."""
    shares = cells.prior * np.exp(cells.log_weights(change._replace(move=0 * change.move)))
    return to_log_odds(shares / shares.sum(axis=-1, keepdims=True))[..., cells.classes]


def label_log_odds(cells: Cells, change: Change, rows: Array) -> tuple[Array, Array, Array]:
    """By cell: the leading class's log-odds before and after the change of meaning, and a new class's among the rest."""
    visible, hidden = np.exp(cells.log_weights(change)), np.exp(class_logits(cells, change))
    other = rows[1] * cells.other_weight(hidden) / cells.other_weight(visible)
    before = np.log(rows[0] / (other + rows[2])) + change.level[..., None]
    line = np.arange(rows.shape[-2]).repeat(rows.shape[-1])
    added = change.meaning(before.reshape(*before.shape[:-2], -1), line, chance_levels(cells, change))
    return before, before + added.reshape(before.shape), np.log(rows[2] / other) + change.fresh[..., None]


def count_shape(cells: Cells, change: Change, rows: Array, misfit: float) -> Array:
    """(L, bands) the shape of each count's negative binomial law: its squared mean over that mean's variance."""
    w, shares = np.exp(cells.log_weights(change)), rows / rows.sum(axis=0)
    leading, other = cells.design(change)
    uneven = cells.other_weight(w**2) / cells.other_weight(w) ** 2
    return np.asarray(1 / (shares[0] ** 2 * leading + (shares[1] ** 2 * uneven + shares[2] * (shares[2] + 2 * shares[1])) * other + misfit**2))


def log_density(cells: Cells, labels: Labels | None, prior: Prior, change: Change, rows: Array, shape: Array) -> float:
    """The log joint density of the change and the target, up to a constant, given the change's expected rows."""
    counts, mean, scale = cells.target, rows.sum(axis=0), prior.scale.vector
    value = (gammaln(counts + shape) - gammaln(shape) + counts * np.log(mean / (mean + shape)) - shape * np.log1p(mean / shape)).sum()
    if labels is not None:
        (leading, other, new), (_, lead, fresh) = labels.outcomes, label_log_odds(cells, change, rows)
        value -= (leading * np.logaddexp(0, -lead) + (other + new) * np.logaddexp(0, lead)).sum()
        value -= (new * np.logaddexp(0, -fresh) + other * np.logaddexp(0, fresh)).sum()
        logits = class_logits(cells, change)
        value += labels.others @ logits - (other * np.log(cells.other_weight(np.exp(logits)))).sum()
    return float(value - (((change.vector - prior.mean.vector)[scale > 0] / scale[scale > 0]) ** 2).sum() / 2)


_ENDS = np.cumsum((0,) + (1,) * N_OWN + SHARED_SIZES).tolist()
_COLUMNS = {name: slice(*pair) for name, pair in zip(Change._fields, zip(_ENDS, _ENDS[1:]))}


class Term(NamedTuple):
    """Observations of one kind, each with a linear predictor: (L, n) arrays, and the predictor's derivatives."""

    score: Array  # the derivative of the log-likelihood by the predictor
    information: Array  # and its expected curvature
    slopes: Array  # (L, n, parameters) the predictor's, by its own line's parameters and then the shared ones
    through: Array  # and by the log of the other classes' mean weight
    hidden: bool  # whether that weight holds the change of meaning


def _slopes(shape: tuple[int, ...], **by_field: Array | float) -> Array:
    slopes = np.zeros((*shape, _ENDS[-1]))
    for name, values in by_field.items():
        columns = _COLUMNS[name]
        slopes[..., columns if columns.stop > columns.start + 1 else columns.start] = values
    return slopes


def count_term(cells: Cells, prior: Prior, change: Change, rows: Array, shape: Array) -> Term:
    """The counts' term. Its predictor is the log of the expected rows."""
    mean = rows.sum(axis=0)
    (leading, other, new), kept = rows / mean, shape / (mean + shape)
    slopes = {"mix": leading, "new": new, "size": np.ones(1), "novelty": new}
    if prior.scale.tilt.any():
        slopes |= cells.population_slopes(change)
    if prior.scale.move.any():
        for name, pair in zip(("move", "stretch"), cells.slopes(change)):
            slopes[name] = slopes.get(name, 0) + leading * pair[0] + (other + new) * pair[1]
    return Term((cells.target - mean) * kept, mean * kept, _slopes(mean.shape, **slopes), other, False)


def label_terms(cells: Cells, labels: Labels, change: Change, rows: Array) -> list[Term]:
    """The labels' terms: whether the leading class was right; if not, whether the class was new; if not, which."""
    (leading, other, new), (before, lead, fresh) = labels.outcomes, label_log_odds(cells, change, rows)
    flat, part = before.ravel(), expit(fresh - change.fresh)
    curve = change.bend @ BENDS.T + change.slope * KNOTS
    gain = 1 + (along_knots(curve, flat + 0.01) - along_knots(curve, flat - 0.01)).reshape(before.shape) / 0.02
    move, stretch = (gain * (pair[0] - pair[1]) for pair in cells.slopes(change))
    slopes = _slopes(
        before.shape,
        mix=gain - change.slope,
        move=move,
        new=-gain * part,
        level=gain,
        lead=1.0,
        stretch=stretch,
        novelty=-gain * part,
        slope=before.clip(KNOTS[0], KNOTS[-1]) - chance_levels(cells, change)[:, None],
        bend=along_knots(BENDS.T, np.tile(flat, (BENDS.shape[1], 1))).T.reshape(*before.shape, -1),
    )
    chance, total = expit(lead), leading + other + new
    first = Term(leading - total * chance, total * chance * (1 - chance), slopes, -gain * (1 - part), True)
    chance, total, slopes = expit(fresh), other + new, _slopes(before.shape, new=1.0, novelty=1.0, fresh=1.0)
    second = Term(new - total * chance, total * chance * (1 - chance), slopes, -np.ones(before.shape), True)
    w = np.exp(class_logits(cells, change))
    expected = (w * cells.other_classes(other / cells.other_weight(w)))[cells.classes, None]
    slopes = _slopes(expected.shape, mix=1.0, move=-1.0, level=1.0)
    third = Term(labels.others[cells.classes, None] - expected, expected * (1 - 1 / max(len(w) - 1, 1)), slopes, np.zeros(0), True)
    return [first, second, third]
