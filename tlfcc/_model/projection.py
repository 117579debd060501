from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from tlfcc._base.types import Array
from tlfcc._model.binary import both_classes, rising
from tlfcc._model.cells import ClassCells, ScoreCells
from tlfcc._model.change import KNOTS, NO_NOVELTY, Change, along_knots
from tlfcc._model.density import chance_levels, class_logits, expected_rows
from tlfcc._model.joint import class_chances, rake
from tlfcc._model.points import from_top_labels
from tlfcc._model.source import SourceModel, by_score
from tlfcc._model.tables import N_BINS, FrozenMap, to_log_odds
from tlfcc._model.target import Target

MAP_DRAWS = 100


@dataclass(frozen=True)
class TargetMap:
    """The frozen result of `adapt`: the posterior's mean probabilities, in a form that is quick to apply."""

    weights: Array  # (K,) on each class's calibrated probability
    new: Array  # (K,) the weight of new classes on the mistakes of each
    log_odds: Array  # (K + 1, N_BINS) of top labels; the last row is for classes that the source never showed
    offsets: Array | None = None  # (K + 1, knots) then added to the log-odds of a vector's likeliest class
    on_predicted: bool = False  # or of its predicted class
    new_fraction: float = 0.0  # of the known classes' remainder, which is new after all

    @cached_property
    def by_class(self) -> FrozenMap:
        return FrozenMap(self.log_odds)


def draw_changes(target: Target) -> Change:
    """Draws of the change, in which each hypothesis of label shift stands at its mode."""
    posterior, rng, parts = target.posterior, np.random.default_rng(0), []
    for i, n_draws in zip(*np.unique(posterior.assign(MAP_DRAWS), return_counts=True)):
        if (mode := posterior.modes[i]).prior.hypothesis.exact:
            parts.append(np.tile(mode.change.vector, (n_draws, 1)))
        else:
            drawn = posterior.draw(mode, rng, n_draws)
            parts.append((drawn if target.known.mix is None else rake(posterior, drawn, target.known.mix)).vector)
    return Change.of(np.vstack(parts))


def _score_map(target: Target, cells: ScoreCells, change: Change, weights: Array, new: Array) -> TargetMap:
    """A binary score's map is the draws' mean at every bin, made monotone."""
    source, bins = target.source, np.arange(N_BINS)
    points = from_top_labels(source, cells, 0 * bins + 1, bins, bins, bins)
    log_odds, to_first, _ = (values.astype(float) for values in class_chances(cells, points, change))
    second, rest = expit(log_odds).mean(axis=0), expit(-log_odds)
    first, rows = (rest * to_first).mean(axis=0), by_score(target.counts.table) + 1e-3
    curves = [-np.log(first / (1 - first).clip(1e-30)), np.log(second / rest.mean(axis=0))]
    if change.slope.any():
        sign = 1 if np.cov(bins, second, aweights=rows)[0, 1] >= 0 else -1
        curves = [sign * rising(sign * curve, rows) for curve in curves]
    first_curve = both_classes(curves[0] if new.any() else curves[1])[0]
    return TargetMap(weights, new.repeat(2), np.array([first_curve, curves[1], source.log_odds[-1]]))


def _offsets(cells: ClassCells, change: Change, weights: Array, new: Array) -> Array:
    """(K + 1, knots) how far the draws' mean is from the map of these weights alone, in log-odds."""
    wrong = cells.moved(Change.filled(len(weights)))[1]

    def odds(w: Array, new: Array) -> Array:
        return np.asarray(np.log(w / (np.average(cells.other_weight(w), axis=-1, weights=wrong + 0 * w[..., None]) + new)))

    gaps = odds(np.exp(class_logits(cells, change)), cells.new_weight * np.exp(change.novelty + change.new)) - odds(weights, new)
    line, levels, mean = np.arange(len(weights)), chance_levels(cells, change), []
    for knot in KNOTS:
        log_odds = (knot + gaps).astype(np.float32)
        mean.append((1 / (1 + np.exp(-(log_odds + change.meaning(log_odds, line, levels)).clip(-40, 40)))).mean(axis=0))
    return np.pad(to_log_odds(np.transpose(mean)) - KNOTS, [(0, 1), (0, 0)])


def top_label_curves(source: SourceModel, weights: Array, new: Array, offsets: Array | None) -> Array:
    """(K + 1, N_BINS) the log-odds that a top label is right, by Bayes' rule."""
    mixture = source.top.mixture
    others = mixture.wrong_weight(weights) / mixture.wrong_weight(np.ones(len(weights))) + new[:, None]
    log_odds = source.log_odds.copy()
    log_odds[:-1] += np.log(weights)[:, None] - source.top.bands.spread(np.log(others))
    return log_odds if offsets is None else np.asarray(log_odds + along_knots(offsets, log_odds))


def freeze(target: Target) -> TargetMap:
    """The map that gives a row the mean of its probabilities over the draws."""
    cells, change = target.cells, draw_changes(target)
    logits = class_logits(cells, change)
    level = np.log(np.exp(logits) @ cells.prior)[:, None]
    weights = np.exp((logits - level).mean(axis=0))
    new = cells.new_weight * np.exp(change.novelty + change.new - level).mean(axis=0) * (change.novelty.max() > NO_NOVELTY)
    if isinstance(cells, ScoreCells):
        return _score_map(target, cells, change, weights, new)
    offsets = _offsets(cells, change, weights, new) if change.slope.any() else None
    fraction = 0.0
    if change.fresh.any():
        _, other, fresh = expected_rows(cells, change).sum(axis=(2, 3))
        fraction = max(float(1 - np.mean((other + fresh) / (other + fresh * np.exp(change.fresh[:, 0])))), 0.0)
    return TargetMap(weights, new, top_label_curves(target.source, weights, new, offsets), offsets, False, fraction)
