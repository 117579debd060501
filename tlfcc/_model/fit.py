from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from tlfcc._base.types import Array
from tlfcc._model import constants
from tlfcc._model.cells import Cells, ScoreCells
from tlfcc._model.change import N_OWN, Change, Prior
from tlfcc._model.density import Labels, Term, class_logits, count_shape, count_term, expected_rows, label_terms, log_density
from tlfcc._model.tables import EDGES

MOST_COUPLED = 32  # up to this many classes, the curvature holds what each class does to the others' cells
HOPELESS = 12  # nats behind the best hypothesis, past which one is dropped


class Curvature:
    """The log density's gradient and curvature near one change, in units of the prior's scales."""

    def __init__(self, cells: Cells, change: Change, scale: Change, terms: list[Term]) -> None:
        n_lines, self.cells, self.terms, self.scale = len(change.mix), cells, terms, scale.vector
        own, shared = np.array(scale[:N_OWN]).T, np.concatenate(scale[N_OWN:])
        used = np.append(own.any(axis=0), shared > 0) & np.any([term.slopes.any(axis=(0, 1)) for term in terms], axis=0)
        self.n_own, self.fields = int(used[:N_OWN].sum()), np.flatnonzero(used[:N_OWN])
        positions = self.fields * n_lines + np.arange(n_lines)[:, None]
        self.free = np.append(positions, N_OWN * n_lines + np.flatnonzero(used[N_OWN:]))
        self.units = np.column_stack([own, np.tile(shared, (n_lines, 1))])[:, used]
        self.slopes = np.concatenate([term.slopes[..., used] for term in terms], axis=1) * self.units[:, None]
        self.score, self.information = (np.hstack([term[i] for term in terms]) for i in (0, 1))
        self.links = [self._link(change, term) for term in terms if n_lines > 1 and term.through.size]
        if n_lines <= MOST_COUPLED:
            self.jacobian = self._dense()
            self.matrix = (self.jacobian.T * self.information.ravel()) @ self.jacobian + np.eye(len(self.free))
            self.log_determinant = float(np.linalg.slogdet(self.matrix)[1])
        else:
            self._eliminate_lines()

    def _link(self, change: Change, term: Term) -> tuple[Array, Array]:
        """The factors on a term's cells, and on each class's parameters, of what one class does to another's cells."""
        w = np.exp(class_logits(self.cells, change) if term.hidden else self.cells.log_weights(change))
        signs = np.array([1, -1, 0, 0, term.hidden, 0, 0])[self.fields]
        return term.through / self.cells.other_weight(w), w[:, None] * signs * self.units[:, : self.n_own]

    def _dense(self) -> Array:
        (n_lines, n_rows, _), n_bands = self.slopes.shape, self.cells.target.shape[1]
        own = np.zeros((n_lines, n_rows, n_lines, self.n_own))
        for i, (by_cell, by_class) in enumerate(self.links):
            own[:, i * n_bands : (i + 1) * n_bands] = (by_cell[..., None] * self.cells.others)[..., None] * by_class
        own[np.arange(n_lines), :, np.arange(n_lines)] += self.slopes[..., : self.n_own]
        return np.hstack([x.reshape(n_lines * n_rows, -1) for x in (own, self.slopes[..., self.n_own :])])

    def _eliminate_lines(self) -> None:
        n, blocks = self.n_own, (self.slopes * self.information[..., None]).transpose(0, 2, 1) @ self.slopes
        own = blocks[:, :n, :n] + np.eye(n)
        self.inverse = np.linalg.inv(own)
        self.pull = self.inverse @ blocks[:, :n, n:]
        shared = blocks[:, n:, n:].sum(axis=0) - np.tensordot(blocks[:, :n, n:], self.pull, [(0, 1), (0, 1)])
        self.matrix = shared + np.eye(len(shared))
        self.log_determinant = float(np.linalg.slogdet(self.matrix)[1] + np.linalg.slogdet(own)[1].sum())

    def gradient(self, score: Array) -> Array:
        """(free, n) the gradients that these (L, observations, n) scores give."""
        if len(score) <= MOST_COUPLED:
            return np.asarray(self.jacobian.T @ score.reshape(-1, score.shape[-1]))
        sums, n_bands = self.slopes.transpose(0, 2, 1) @ score, self.cells.target.shape[1]
        for i, (by_cell, by_class) in enumerate(self.links):
            values = score[:, i * n_bands : (i + 1) * n_bands].transpose(2, 0, 1) * by_cell
            sums[:, : self.n_own] += self.cells.other_classes(values).T[:, None] * by_class[..., None]
        return np.vstack([sums[:, : self.n_own].reshape(-1, score.shape[-1]), sums[:, self.n_own :].sum(axis=0)])

    def solve(self, gradient: Array) -> Array:
        """(free, n) the Newton steps for these gradients."""
        if len(self.slopes) <= MOST_COUPLED:
            return np.asarray(np.linalg.solve(self.matrix, gradient))
        own = gradient[: -len(self.matrix)].reshape(len(self.slopes), self.n_own, gradient.shape[1])
        shared = np.linalg.solve(self.matrix, gradient[-len(self.matrix) :] - np.tensordot(self.pull, own, [(0, 1), (0, 1)]))
        return np.vstack([(self.inverse @ own - self.pull @ shared).reshape(-1, gradient.shape[1]), shared])


class Mode(NamedTuple):
    """The likeliest change under one hypothesis."""

    prior: Prior
    change: Change
    evidence: float  # the log of the hypothesis's prior probability times the target's density under it


def linearise(cells: Cells, labels: Labels | None, prior: Prior, change: Change, rows: Array) -> tuple[Curvature, Array]:
    """The curvature at a change with these expected rows, and the counts' shapes there."""
    shape = count_shape(cells, change, rows, prior.hypothesis.misfit)
    terms = [count_term(cells, prior, change, rows, shape), *(label_terms(cells, labels, change, rows) if labels else [])]
    return Curvature(cells, change, prior.scale, terms), shape


def find_mode(cells: Cells, labels: Labels | None, prior: Prior, start: Change, best: float = -np.inf) -> Mode:
    """Fisher scoring from `start`, and Laplace's evidence. It gives up once it cannot come near the `best` evidence."""
    mean, scale = prior.mean.vector, prior.scale.vector
    if labels is None:  # nothing will move the change of meaning, so it must start at this prior's own mean
        start = start._replace(**{name: getattr(prior.mean, name) for name in ("level", "lead", "fresh", "slope", "bend")})
    change = Change.of(theta := np.where(scale > 0, start.vector, mean))
    rows = expected_rows(cells, change)
    for _ in range(40):
        local, shape = linearise(cells, labels, prior, change, rows)
        value, free = log_density(cells, labels, prior, change, rows, shape), local.free
        gradient = local.gradient(local.score[..., None]) - ((theta - mean)[free] / scale[free].clip(1e-300))[:, None]
        step = np.zeros(len(theta))
        step[free] = (solved := local.solve(gradient))[:, 0] * scale[free]
        gain, evidence = float(np.vdot(gradient, solved)) / 2, np.log(prior.hypothesis.chance) + value - local.log_determinant / 2
        if gain < 0.002 * (1 + 4 * (not prior.hypothesis.exact)) + 1e-4 * len(free) or evidence + 4 * gain < best - HOPELESS:
            break
        step /= max(1, np.abs(step).max() / 2)
        for _ in range(5):
            ahead = Change.of(theta + step)
            if log_density(cells, labels, prior, ahead, after := expected_rows(cells, ahead), shape) > value:
                break
            step /= 3
        else:
            break
        theta, change, rows = theta + step, ahead, after
    return Mode(prior, change, float(evidence))


@dataclass(frozen=True)
class Posterior:
    """The hypotheses that the target leaves standing, each with a normal law about its mode."""

    cells: Cells
    labels: Labels | None
    modes: list[Mode]

    @cached_property
    def chances(self) -> Array:
        return np.asarray(softmax([mode.evidence for mode in self.modes]))

    @property
    def evidence(self) -> float:
        return float(logsumexp([mode.evidence for mode in self.modes]))

    @property
    def likeliest(self) -> Mode:
        return self.modes[int(self.chances.argmax())]

    @property
    def exact(self) -> float:
        """The chance of label shift."""
        return float(self.chances @ [mode.prior.hypothesis.exact for mode in self.modes])

    def assign(self, n_draws: int) -> Array:
        """The mode of each draw, in proportion to their chances."""
        return np.searchsorted(self.chances.cumsum(), (np.arange(n_draws) + 0.5) / n_draws)

    def draw(self, mode: Mode, rng: np.random.Generator, n_draws: int, resampled: Sequence[Array] = ()) -> Change:
        """Draws about one mode. `resampled` holds, for the first terms, the (L, n, draws) changes in their scores."""
        cells, scale = self.cells, mode.prior.scale.vector
        local, _ = linearise(cells, self.labels, mode.prior, mode.change, rows := expected_rows(cells, mode.change))
        scores = []
        for i, term in enumerate(local.terms):
            given, explained = resampled[i] if i < len(resampled) else (0, 0)
            rest = np.sqrt((term.information - explained).clip(0))[..., None]
            scores.append(given + rest * paired_normal(rng, term.score.shape, n_draws))
        steps = paired_normal(rng, scale.shape, n_draws)
        steps[local.free] = local.solve(local.gradient(np.concatenate(scores, axis=1)) + steps[local.free])
        step = Change.of(steps.T * scale)
        if mode.prior.hypothesis.exact:
            step = _in_rows(cells, mode, step)
        return Change.of(mode.change.vector + step.vector)


def paired_normal(rng: np.random.Generator, shape: tuple[int, ...], n_draws: int) -> Array:
    """(..., n_draws) standard normal draws, in pairs of opposite sign."""
    half = rng.standard_normal((*shape, (n_draws + 1) // 2), dtype=np.float32)
    return np.concatenate([half, -half], axis=-1)[..., :n_draws].astype(float)


def _in_rows(cells: Cells, mode: Mode, step: Change) -> Change:
    """Steps that are normal in each class's rows, not in their log, as far as the target measures those rows."""
    if not (scale := mode.prior.scale.mix).any():
        return step
    logs = cells.log_weights(step) + step.size
    power = (1 - (logs**2).mean(axis=0) / scale.max() ** 2).clip(0.05, 1) * constants.POWER
    logs = np.log((1 + power * logs).clip(1e-4**power)) / power
    logs -= np.log(np.exp(logs).mean(axis=0))
    size = logs[:, :1] if len(scale) == 1 else step.size
    return step._replace(size=size, mix=(logs - size)[:, cells.classes])


def _starts(cells: Cells, prior: Prior, found: list[Mode]) -> list[Change]:
    """Where to search from: the like hypothesis that did best, and for a binary score the move that aligns the medians."""
    like = [mode for mode in found if bool(mode.prior.hypothesis.tilt) == bool(prior.hypothesis.tilt) and bool(mode.prior.hypothesis.new) == bool(prior.hypothesis.new)]
    same = [mode for mode in like if mode.prior.hypothesis.mix == prior.hypothesis.mix]
    if not prior.hypothesis.move or not isinstance(cells, ScoreCells):
        return [max(same or like, key=lambda mode: mode.evidence).change if like else prior.mean]
    quantiles, edges = np.linspace(0.1, 0.9, 9), EDGES[cells.starts[1:]]
    if not len(edges):
        return [prior.mean]
    source = (cells.rows[0] * np.exp(prior.mean.mix) + cells.rows[1]).cumsum()
    gap = np.interp(quantiles, cells.target.cumsum()[:-1] / cells.target.sum(), edges) - np.interp(quantiles, source / source[-1], EDGES[1:])
    aligned = prior.mean._replace(move=np.array([np.median(gap) / cells.place[1]]))
    if prior.hypothesis.mix < 1:
        return [aligned]
    exact = max((mode for mode in found if mode.prior.hypothesis.exact), key=lambda mode: mode.evidence, default=None)
    return [aligned, *([prior.mean._replace(mix=exact.change.mix, size=exact.change.size)] if exact else [])]


def _visible(prior: Prior) -> tuple[float | bytes, ...]:
    """All of a prior that unlabelled rows can bear on."""
    fields = ("mix", "move", "crowd", "new", "stretch", "size", "tilt", "novelty")
    return prior.hypothesis.misfit, *(getattr(part, name).tobytes() for part in prior[1:] for name in fields)


def fit_change(cells: Cells, labels: Labels | None, priors: Sequence[Prior]) -> Posterior:
    """The posterior of the change, under these hypotheses."""
    modes: list[Mode] = []
    firsts, best = dict[tuple[float | bytes, ...], int](), -np.inf
    for prior in priors:
        if not cells.target.any():
            modes.append(Mode(prior, prior.mean, float(np.log(prior.hypothesis.chance))))
            continue
        twin = modes[first] if (first := firsts.setdefault(_visible(prior), len(modes))) < len(modes) else None
        if twin is not None and labels is None:  # what leaves no trace changes neither the mode nor the fit
            change = Change.of(twin.change.vector + prior.mean.vector - twin.prior.mean.vector)
            modes.append(Mode(prior, change, twin.evidence + np.log(prior.hypothesis.chance / twin.prior.hypothesis.chance)))
            best = max(best, modes[-1].evidence)
            continue
        tries = [find_mode(cells, labels, prior, start, best) for start in ([twin.change] if twin else _starts(cells, prior, modes))]
        modes.append(max(tries, key=lambda mode: mode.evidence))
        best = max(best, modes[-1].evidence)
    return Posterior(cells, labels, [mode for mode in modes if mode.evidence > best - HOPELESS])
