from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tlfcc._base.types import Array
from tlfcc._model import constants
from tlfcc._model.binning import Labelled
from tlfcc._model.cells import Cells
from tlfcc._model.change import NO_NOVELTY, Change
from tlfcc._model.density import Labels, chance_levels, class_logits, count_shape, expected_rows, label_log_odds
from tlfcc._model.fit import Mode, Posterior
from tlfcc._model.points import Points
from tlfcc._model.tables import blocks, summing, to_log_odds

F = np.float32


def gamma(rng: np.random.Generator, shape: Array, n_draws: int = constants.N_DRAWS) -> Array:
    """(..., n_draws) Gamma factors with mean 1 and variance 1 / shape, or ones where the shape is 0."""
    shape = np.where(shape > 0, shape, 1e12).astype(F)[..., None]
    return np.asarray(rng.standard_gamma(shape, (*shape.shape[:-1], n_draws), dtype=F) / shape)


def other_weights(cells: Cells, points: Points, w: Array) -> tuple[Array, Array, Array]:
    """For (..., K) weights: the weight on each point's second class, that on its rest, and the rest's share of the cell's."""
    mean = cells.other_weight(w).reshape(*w.shape[:-1], -1).astype(w.dtype)[..., points.cell]
    if not points.share.any():
        return 0 * mean, mean, np.ones(len(points.cell))
    named, second = cells.other_share(points.cell, points.second) * (points.share > 0), w[..., points.second]
    left, share = (1 - named).clip(1e-4).astype(w.dtype), points.share.astype(w.dtype)
    rest = (mean - (1 - left) * second) / left
    return share * second, (1 - share) * rest.clip(w.min(axis=-1, keepdims=True), w.max(axis=-1, keepdims=True)), left


def class_chances(cells: Cells, points: Points, change: Change) -> tuple[Array, Array, Array]:
    """(draws, points) the leading class's log-odds, and the shares of the second class and of new ones in the remainder."""
    line = points.top - cells.classes[0]
    logits = class_logits(cells, change).astype(F)
    source = cells.source_log_odds(change, points.log_odds, points.score).astype(F)
    second, rest, _ = other_weights(cells, points, np.exp(logits))
    new = (cells.new_weight * np.exp(change.novelty + change.new) * (change.novelty > NO_NOVELTY)).astype(F)[:, line] * cells.likeness(source)
    log_odds = source + logits[:, points.top] - np.log(second + rest + new)
    if change.slope.any():
        log_odds += change.meaning(log_odds, line, chance_levels(cells, change))
        new *= np.exp(change.fresh)
    return log_odds, second / (second + rest + new), new / (second + rest + new)


def rake(posterior: Posterior, change: Change, mix: Array) -> Change:
    """The draws, with each class's level moved until the target's rows have this known mix."""
    cells = posterior.cells
    rows, wanted = expected_rows(cells, change), cells.target / cells.target.sum()
    for _ in range(12):
        _, lead, fresh = label_log_odds(cells, change, rows)
        chance, w = expit(lead), np.exp(class_logits(cells, change))
        other = wanted * (1 - chance) * expit(-fresh)
        found = w * cells.other_classes(other / cells.other_weight(w))
        spread = found * (chance * other).sum(axis=(1, 2))[:, None] / other.sum(axis=(1, 2))[:, None]
        found[:, cells.classes] += (wanted * chance).sum(axis=2)
        spread[:, cells.classes] += (wanted * chance * (1 - chance)).sum(axis=2)
        gap = found * np.log(mix.clip(1e-6) * found.sum(axis=1, keepdims=True) / found)
        step = (gap / (spread + 1e-3 * found) * (0.5 if len(mix) == 2 else 0.7)).clip(-1, 1)
        change = change._replace(level=change.level + (step if len(cells.classes) > 1 else np.diff(step)))
    return change


class Drawn(NamedTuple):
    """Draws of the change, and of what the two samples' noise does to each cell."""

    change: Change
    exact: Array  # (draws,) whether each is of label shift
    rows: Array  # (cells, draws) the cell's rows in the target's population
    odds: Array  # (cells, draws) the noise in the leading class's log-odds
    labelled: Array  # (entries, draws) the Bayesian bootstrap's factors on the labelled rows


def source_noise(rng: np.random.Generator, variance: Array, n_draws: int) -> tuple[Array, Array]:
    """Factors on (2, L, bands) source counts with these relative variances, and the factors' own variances."""
    rows = 1 / variance
    own = rows + constants.NOISE_ROWS
    shared = rows.sum(axis=1, keepdims=True) ** 2 / (rows * constants.NOISE_ROWS / own).sum(axis=1, keepdims=True)
    shared += constants.NOISE_ROWS
    return gamma(rng, own, n_draws) * gamma(rng, shared, n_draws), 1 / own + 1 / shared


def _draw_mode(posterior: Posterior, mode: Mode, rng: np.random.Generator, resampled: Array | None, n_draws: int) -> tuple[Change, Array, Array]:
    """Resample both samples, and take one Newton step from the mode for each resample."""
    cells, change = posterior.cells, mode.change
    rows = expected_rows(cells, change)
    mean, shape = rows.sum(axis=0), count_shape(cells, change, rows, mode.prior.hypothesis.misfit)
    kept, parts = shape / (mean + shape), np.array([rows[0], rows[1] + rows[2]])
    factors, variance = source_noise(rng, cells.design(change), n_draws)
    counts = cells.target[..., None] * gamma(rng, cells.target, n_draws)
    noise = counts - cells.target[..., None] - (parts[..., None] * (factors - 1)).sum(axis=0)
    scores = [(noise * kept[..., None], (cells.target + (parts**2 * variance).sum(axis=0)) * kept**2)]
    if resampled is not None and posterior.labels is not None:
        chance, outcomes = expit(label_log_odds(cells, change, rows)[1]), posterior.labels.outcomes
        moved = resampled[0] * (1 - chance[..., None]) - resampled[1] * chance[..., None]
        scores.append((moved, outcomes[0] * (1 - chance) ** 2 + outcomes[1:].sum(axis=0) * chance**2))
    drawn = posterior.draw(mode, rng, n_draws, scores)
    rows = np.moveaxis(expected_rows(cells, drawn), 1, -1)
    expected = rows[0] * factors[0] + (rows[1] + rows[2]) * factors[1]
    rows = expected + (counts - expected) * (1 - kept[..., None])
    return drawn, rows.astype(F).reshape(-1, n_draws), np.log(factors[0] / factors[1] + F(1e-20)).reshape(-1, n_draws)


def count_labels(cells: Cells, points: Points, entries: Labelled) -> tuple[Labels, Array, Array]:
    """The labels by cell; then each entry's position in that table, and its effective rows."""
    n_classes, size = len(cells.prior), cells.target.size
    weight = entries.weight * (points.predicted < n_classes)
    total, square = (np.bincount(points.cell, values, size) for values in (weight, entries.square * (weight > 0)))
    weight = weight * (total / square.clip(1e-300))[points.cell]
    kind = np.where(entries.label == n_classes, 2, entries.label != points.top)
    outcomes = np.bincount(kind * size + points.cell, weight, 3 * size).reshape(3, *cells.target.shape)
    return Labels(outcomes, np.bincount(entries.label, weight * (kind == 1), n_classes + 1)[:-1]), kind * size + points.cell, weight


def draw_cells(posterior: Posterior, points: Points, entries: Labelled, mix: Array | None, seed: int) -> Drawn:
    """Draws for every hypothesis, given the labelled rows' points and entries and any known mix."""
    cells, rng, assigned = posterior.cells, np.random.default_rng(seed), posterior.assign(constants.N_DRAWS)
    labelled, resampled, parts = gamma(rng, entries.rows), None, []
    labelled /= labelled.mean(axis=1, keepdims=True)
    if posterior.labels is not None:
        _, position, weight = count_labels(cells, points, entries)
        resampled = summing(np.where(position < 2 * cells.target.size, position, position - cells.target.size), 2 * cells.target.size, weight) @ (labelled - 1)
        resampled = resampled.reshape(2, *cells.target.shape, -1)
    for i in np.unique(assigned):
        mode, chosen = posterior.modes[i], assigned == i
        change, rows, odds = _draw_mode(posterior, mode, rng, None if resampled is None else resampled[..., chosen], chosen.sum())
        if mix is not None and not mode.prior.hypothesis.exact:
            change = rake(posterior, change, mix)
        parts.append((change.vector, rows, odds))
    vectors, rows, odds = zip(*parts)
    exact = np.array([mode.prior.hypothesis.exact for mode in posterior.modes])[assigned]
    change, odds = Change.of(np.vstack(vectors)), np.hstack(odds)
    likeliest = posterior.likeliest.change
    centre = label_log_odds(cells, likeliest, expected_rows(cells, likeliest))[1].reshape(-1, 1).clip(-12, 12).astype(F)
    for _ in range(4):  # noise in log-odds would pull the mean chance toward a half
        chance = expit(centre + odds)
        odds += (centre - to_log_odds(chance.mean(axis=1, keepdims=True, dtype=float))).astype(F)
    rows = np.hstack(rows)
    return Drawn(change, exact, rows / rows.sum(axis=0), odds, labelled)


@dataclass(frozen=True)
class Joint:
    """Draws of the target's population: the mass of each point, and its classes. The labelled rows' points come last."""

    cells: Cells
    points: Points
    named: Array  # (points,) the class that `second` is the mass of
    mass: Array  # (points, draws), which sums to 1 in each draw
    top: Array  # the part of it that is of the point's leading class
    second: Array  # that is of the named class
    new: Array  # and that is of a class which the source lacks. The remainder is of the other known classes
    weights: Array  # (draws, K) the classes' weights in that remainder
    exact: Array  # (draws,) whether each is of label shift
    counted: Array  # (draws,) the mass on labelled rows

    @cached_property
    def right(self) -> Array:
        """(points, draws) the mass whose prediction is right."""
        predicted = self.points.predicted[:, None]
        return np.where(predicted == self.points.top[:, None], self.top, self.second * (predicted == self.named[:, None]))

    def total(self, keys: Array, n_keys: int, values: Array) -> Array:
        """(n_keys, draws) sums of the points' values by key."""
        return np.asarray(summing(keys, n_keys) @ values, dtype=float)

    @cached_property
    def _spread(self) -> Array:
        """The remainder's mass for a class with weight 1 that makes up all of its cell's other rows."""
        _, rest, left = other_weights(self.cells, self.points, self.weights)
        per_row = (1 - self.points.share) / left
        return np.asarray((self.mass - self.top - self.second - self.new).clip(0) * per_row[:, None].astype(F) / (rest.T + F(1e-30)))

    def of_class(self, k: int) -> Array:
        """(points, draws) the mass of class k."""
        points = self.points
        share = self.cells.other_share(points.cell, 0 * points.cell + k) * ((points.second != k) | (points.share == 0))
        named = self.top * (points.top == k)[:, None] + self.second * (self.named == k)[:, None]
        return np.asarray(named + self._spread * share[:, None].astype(F) * self.weights[:, k])

    def by_class(self, chosen: Array | float = 1.0) -> Array:
        """(K + 1, draws) each class's mass, with new classes last, in these fractions of the points."""
        cells, points, n = self.cells, self.points, len(self.cells.prior) + 1
        found = summing(points.top, n, chosen) @ self.top + summing(self.named, n, chosen) @ self.second
        by_cell = (summing(points.cell, cells.target.size, chosen) @ self._spread).T.reshape(-1, *cells.target.shape)
        twice = cells.other_share(points.cell, points.second) * (points.share > 0) * chosen
        spread = cells.other_classes(by_cell).T - summing(points.second, n - 1, twice) @ self._spread
        return np.asarray(found + np.vstack([spread.clip(0) * self.weights.T, (summing(0 * points.cell, 1, chosen) @ self.new)]), dtype=float)

    @cached_property
    def mix(self) -> Array:
        """(K + 1, draws) Q(Y = j), with new classes last."""
        mix = self.by_class()
        return np.asarray(mix / mix.sum(axis=0))

    @cached_property
    def hits(self) -> Array:
        """(K + 1, draws) Q(Y = Ŷ = k)."""
        return self.total(self.points.predicted, len(self.mix), self.right)

    @cached_property
    def predicted(self) -> Array:
        """(K + 1, draws) Q(Ŷ = k)."""
        return self.total(self.points.predicted, len(self.mix), self.mass)

    def take(self, which: Array) -> "Joint":
        """The part of the table on these points."""
        masses = {name: getattr(self, name)[which] for name in ("named", "mass", "top", "second", "new")}
        return replace(self, points=self.points.take(which), **masses)

    def mean(self) -> "Joint":
        """The mean table, as one draw."""
        masses = {name: getattr(self, name).mean(axis=1, keepdims=True) for name in ("mass", "top", "second", "new")}
        weights = (self.weights / (self.weights @ self.cells.prior)[:, None]).mean(axis=0, keepdims=True)
        return replace(self, weights=weights.astype(F), exact=self.exact[:1], counted=self.counted.mean(keepdims=True), **masses)

    def with_mix(self, mix: Array) -> "Joint":
        """With each known class's mass scaled to its share of this (K,) mix."""
        factor = np.vstack([mix[:, None] * self.mix[:-1].sum(axis=0) / (self.mix[:-1] + 1e-30), np.ones(len(self.exact))]).astype(F)
        weights, top, second = self.weights * factor[:-1].T + F(1e-30), self.top * factor[self.points.top], self.second * factor[self.named]
        _, rest, left = other_weights(self.cells, self.points, weights)
        rest = self._spread * rest.T * (left / (1 - self.points.share).clip(1e-9))[:, None].astype(F)
        return replace(self, mass=top + second + self.new + rest, top=top, second=second, weights=weights)


def population(posterior: Posterior, points: Points) -> Array:
    """(points,) the expected rows of the target's population. As far as label shift holds, the source's rows count too."""
    cells, change = posterior.cells, posterior.likeliest.change
    w, chance = np.exp(cells.log_weights(change)), expit(points.log_odds)
    second, rest, _ = other_weights(cells, points, w)
    ratio = np.exp(change.size) * (w[points.top] * chance + (second + rest) * (1 - chance))
    rows = expected_rows(cells, change)
    ratio *= (rows.sum(axis=0) / rows[:2].sum(axis=0)).ravel()[points.cell]
    design = (cells.design(change) * cells.moved(change) * rows[:2]).sum(axis=0) / rows[:2].sum(axis=0)
    worth = 1 / design.ravel()[points.cell]
    pooled = (points.rows + worth * points.source) * ratio / (worth + ratio)
    return np.where(points.source + (points.predicted < len(w)) > 0, posterior.exact * pooled + (1 - posterior.exact) * points.rows, points.rows)


def _counted_odds(posterior: Posterior, points: Points) -> Array:
    """(cells, 1) how far the cells' odds in each line are from the sketches'. Only the cells follow the source's counts."""
    cells = posterior.cells
    if len(cells.classes) == 1:
        right, wrong = cells.moved(Change.filled(1))[:, 0]
        ours = [np.bincount(points.cell, points.source * expit(side * points.log_odds), len(right)) for side in (1, -1)]
        return np.asarray(posterior.exact * np.log((right + 1) / (wrong + 1) * (ours[1] + 1) / (ours[0] + 1)))[:, None]
    if not points.share.any():
        return np.zeros((cells.target.size, 1))
    change = Change.filled(len(cells.classes), mix=posterior.likeliest.change.mix, novelty=NO_NOVELTY)
    w, chance, (right, wrong, _) = np.exp(change.mix), expit(points.log_odds), expected_rows(cells, change).sum(axis=2)
    parts = w[points.top] * chance, np.add(*other_weights(cells, points, w)[:2]) * (1 - chance)
    ours = [np.bincount(points.top, points.source * part, len(w)) for part in parts]
    return np.asarray(np.log((right + w) / (wrong + w) * (ours[1] + w) / (ours[0] + w))).repeat(cells.target.shape[1])[:, None]


def _second_noise(cells: Cells, points: Points, rng: np.random.Generator) -> Array:
    """(cells, draws) the source's noise in the odds of the second class against the rest."""
    if not (points.share % 1).any():
        return np.ones((cells.target.size, 1), F)
    wrong = points.source * expit(-points.log_odds)
    second, rest = (np.bincount(points.cell, wrong * share, cells.target.size) for share in (points.share, 1 - points.share))
    scale = 1 + 4 * constants.NOISE_ROWS / (second + rest + 1e-9)
    return np.asarray(gamma(rng, second * scale + 0.01) / (gamma(rng, rest * scale + 0.01) + F(1e-12)))


def draw_joint(posterior: Posterior, drawn: Drawn, points: Points, known: Points, entries: Labelled, seed: int) -> Joint:
    """The joint table, from the unlabelled points and the labelled ones."""
    cells, n_classes, n = posterior.cells, len(posterior.cells.prior), len(points.cell)
    everything, rng = points.joined(known), np.random.default_rng([seed, 1])
    stray = everything.predicted == n_classes
    stratum = np.where(stray, cells.target.size, everything.cell)
    rows, labelled, weight = (np.bincount(*pair, cells.target.size + 1) for pair in ((stratum[:n], points.rows), (stratum[n:], entries.rows), (stratum[n:], entries.weight)))
    worth = constants.MODEL_ROWS * rows / max(rows.sum(), 1)
    stands_for = np.outer((rows - labelled).clip(0) * labelled / (labelled + worth + 1e-30), ~drawn.exact) + labelled[:, None]
    left = ((rows[:, None] - stands_for + 1e-9 * (1 - labelled.sum() / max(rows.sum(), 1))) / (rows[:, None] + 1e-9)).clip(0).astype(F)
    base = population(posterior, points)
    growth = np.vstack([drawn.rows / (drawn.rows.mean(axis=1, keepdims=True) + F(1e-30)), gamma(rng, rows[-1:])])
    mass, (top, second, new) = np.empty((len(stray), constants.N_DRAWS), F), np.zeros((3, len(stray), constants.N_DRAWS), F)
    mass[:n] = base[:, None].astype(F) * (growth * left)[stratum[:n]]
    mass[n:] = drawn.labelled * (entries.weight / weight[stratum[n:]])[:, None] * stands_for[stratum[n:]]
    odds, seconds = drawn.odds + _counted_odds(posterior, points).astype(F), _second_noise(cells, points, rng)
    for part in blocks(n, 1024):
        part = slice(part.start, min(part.stop, n))
        log_odds, to_second, to_new = class_chances(cells, points.take(part), drawn.change)
        rest = mass[part] / (1 + np.exp((log_odds.T + odds[points.cell[part]]).clip(-40, 40)))
        top[part], new[part] = mass[part] - rest, rest * to_new.T
        named, lesser = to_second.T * seconds[points.cell[part]], (1 - to_second - to_new).T.clip(0)
        second[part] = (rest - new[part]) * named / (named + lesser + F(1e-30))
    named = np.append(points.second, entries.label)
    top[n:] = mass[n:] * (entries.label == known.top)[:, None]
    new[n:] = mass[n:] * (entries.label == n_classes)[:, None]
    second[n:] = mass[n:] - top[n:] - new[n:]
    if stray.any():
        right = mass[stray] * expit(everything.log_odds[stray, None] + rng.normal(0, 2, constants.N_DRAWS))
        top[stray] = np.where(np.flatnonzero(stray)[:, None] < n, right, new[stray])
        new[stray] = np.where(np.flatnonzero(stray)[:, None] < n, mass[stray] - right, 0)
        second[stray] = mass[stray] - top[stray] - new[stray]
        everything = everything._replace(top=np.where(stray, n_classes, everything.top))
    total = mass.sum(axis=0, dtype=float).astype(F)
    for values in (mass, top, second, new):
        values /= total
    weights = np.exp(class_logits(cells, drawn.change)).astype(F)
    return Joint(cells, everything, named, mass, top, second, new, weights, drawn.exact, mass[n:].sum(axis=0))
