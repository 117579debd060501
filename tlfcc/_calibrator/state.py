from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tlfcc._base.types import Array
from tlfcc._base.warning import warn
from tlfcc._calibrator.solvers import Estimates, Solver, make_solver
from tlfcc._inputs.classes import Rows
from tlfcc._model import constants
from tlfcc._model.assumption import NOT_MADE, AssumptionCheck, check_label_shift
from tlfcc._model.binning import Counts
from tlfcc._model.diagnostics import explain_failure, warn_about_target, warn_if_contradicted
from tlfcc._model.frozen import RowMap
from tlfcc._model.intervals import Intervals, band_grid, by_confidence, curve_draws, ends, error_draws, pooled_curve, ratio
from tlfcc._model.joint import Joint
from tlfcc._model.projection import TargetMap
from tlfcc._model.source import SourceModel
from tlfcc._model.tables import CENTRES, N_BINS, FrozenMap, to_chance, to_log_odds
from tlfcc._model.target import Knowledge, Target


@dataclass(frozen=True)
class Fitted:
    """The state after `fit`."""

    params: dict[str, Any]  # as they were then
    source: SourceModel
    warnings: list[str]

    @cached_property
    def solver(self) -> Solver:
        return make_solver(self.params)

    def knowledge(self, counts: Counts, mix: Array | None = None) -> Knowledge:
        """What the parameters and the user say of a target. A label that the source lacks proves a new class."""
        labels = counts.labelled
        unseen = self.params.get("unseen") or ((labels.label == len(counts.cells)) & (labels.label != labels.predicted)).any()
        return Knowledge(self.solver.any_shift, bool(unseen), mix)


class Stored(NamedTuple):
    """Answers that a file gave, which therefore stay as they were."""

    estimates: Estimates
    calibration_error: float
    mean_confidence: float
    curve: Array  # (1, N_BINS) log-odds


@dataclass(frozen=True)
class Adapted:
    """The state after `adapt`. What follows from its fields is worked out when first needed."""

    fitted: Fitted
    target: Target
    map: TargetMap
    check: AssumptionCheck
    warnings: list[str]
    stored: Stored | None = None

    @property
    def source(self) -> SourceModel:
        return self.target.source

    @property
    def counts(self) -> Counts:
        return self.target.counts

    @property
    def known(self) -> Knowledge:
        return self.target.known

    @cached_property
    def row_map(self) -> RowMap:
        return RowMap(self.source, self.map)

    def confidence(self, rows: Rows) -> Array:
        """The chance that each of these checked rows is predicted rightly."""
        if not self.fitted.solver.by_row:
            return self.curve(rows.confidence)
        return self.row_map.confidence(self.source.binning.zoom.rows(rows))

    def probabilities(self, rows: Rows, needed_by: str = "predict_proba") -> Array:
        return self.row_map.probabilities(self.source.binning.zoom.rows(rows), needed_by)

    def shares(self, seed: int = 0) -> tuple[Array, Array, Array]:
        """Draws of the accuracy, the (K,) precisions, and the (K + 1,) class mix with new classes last."""
        joint = self.target.joint(seed)
        return joint.hits.sum(axis=0).clip(0, 1), ratio(joint.hits, joint.predicted)[:-1], joint.mix

    @cached_property
    def estimates(self) -> Estimates:
        if self.stored:
            return self.stored.estimates
        accuracy, precision, mix = (draws.mean(axis=-1) for draws in self.shares())
        shares = mix[:-1] if self.known.mix is None else self.known.mix * (1 - mix[-1])
        return self.fitted.solver.revise(self.target, self.map, Estimates(float(accuracy), precision, shares, float(mix[-1])))

    def _top_labels(self, seed: int) -> Joint:
        """The joint table by raw confidence."""
        return self.target.by_top_label.joint(seed)

    def _by_bin(self, seed: int) -> list[Array]:
        joint = self._top_labels(seed)
        return [joint.total(joint.points.bin, N_BINS, mass) for mass in by_confidence(joint, self.estimates.accuracy)]

    def _errors(self, seed: int) -> Array:
        return error_draws(self._top_labels(seed), self.estimates.accuracy, self.source.binning.zoom)

    @cached_property
    def calibration_error(self) -> float:
        if self.stored:
            return self.stored.calibration_error
        if not (expected := self.fitted.solver.expected_hits(self.target, self.map)):
            return float(self._errors(0).mean())
        raw, rows = to_chance(CENTRES), np.add(*expected)
        return float(np.abs(np.bincount((raw * 15).astype(int), expected[0] - rows * raw)).sum() / rows.sum())

    @cached_property
    def mean_confidence(self) -> float:
        if self.stored:
            return self.stored.mean_confidence
        if self.counts.n_rows:
            return self.counts.confidence / self.counts.n_rows
        joint, zoom = self._top_labels(0), self.source.binning.zoom
        return float(joint.mass.mean(axis=1) @ to_chance(zoom.raw(CENTRES[joint.points.bin], joint.points.predicted)))

    @cached_property
    def pooled(self) -> FrozenMap:
        """The chance of being right by raw confidence, on the grid, over all predicted classes."""
        if self.stored:
            return FrozenMap(self.stored.curve)
        expected = self.fitted.solver.expected_hits(self.target, self.map)
        rows = self.source.n_rows + self.counts.n_rows
        return FrozenMap(pooled_curve(*expected or (rows * mass.mean(axis=1) for mass in self._by_bin(0))))

    @cached_property
    def curve(self) -> Callable[[Array], Array]:
        """The same, by the raw confidence itself."""
        zoom, usual = self.source.binning.zoom, int(self.source.top.rows.sum(axis=1).argmax())
        own = self.fitted.solver.curve(self.target)
        return own or (lambda s: self.pooled(zoom.rows(Rows(s, np.full(len(s), usual), None)).confidence))

    def confusion(self) -> Array:
        """(K, K) shares by true and predicted class."""
        joint, mix = self.target.joint().mean(), self.estimates.class_mix
        table = np.hstack([joint.take(joint.points.predicted == k).by_class()[:-1] for k in range(len(mix))]) + 1e-300
        return np.asarray(table * (mix / table.sum(axis=1))[:, None])

    def share_intervals(self, level: float, seed: int = 0) -> tuple[tuple[Array, Array], ...]:
        """The intervals of the accuracy, the precisions and the class mix."""
        (accuracy, precision, mix), found = self.shares(seed), self.estimates
        low, high = ends(mix[:-1], found.class_mix, level)
        if self.known.mix is None:  # under half a row is no sign that the class is there
            low = low * (low * self.counts.n_rows > constants.JEFFREYS)
        elif not found.unseen_share:
            low = high = found.class_mix
        return ends(accuracy, found.accuracy, level), ends(precision, found.precision, level), (low, high)

    def intervals(self, level: float, seed: int) -> Intervals:
        def pair(ends: tuple[Array, Array]) -> tuple[float, float]:
            return float(ends[0]), float(ends[1])

        (accuracy, precision, mix), source = self.share_intervals(level, seed), self.source
        log_odds = band_grid(self.counts.table if self.counts.n_rows else source.top.rows)
        grid = 1 / (1 + np.exp(-source.binning.zoom.raw(log_odds, int(source.top.rows.sum(axis=1).argmax())).clip(-30, 30)))
        curves = to_chance(to_log_odds(self.pooled(to_chance(log_odds)))[:, None] + curve_draws(*self._by_bin(seed), log_odds))
        errors, new = ends(self._errors(seed), self.calibration_error, level), self.shares(seed)[2][-1]
        band = ends(curves, self.curve(grid), level)
        return Intervals(level, pair(accuracy), precision, mix, pair(errors), grid, band, pair(ends(new, self.estimates.unseen_share, level)))


def _refuse_unusable(fitted: Fitted, counts: Counts, known: Knowledge) -> None:
    if not counts.n_rows and known.mix is None:
        raise ValueError("the target is empty: its summary has 0 rows")
    if 2 * (strays := counts.table[-1].sum()) > counts.n_rows:
        raise ValueError(f"{strays:,} of {counts.n_rows:,} target rows predict classes that the source never showed")
    for option, given in (("class_mix", known.mix is not None), ("labels", len(counts.labelled.weight))):
        if given:
            fitted.solver.require(option)


def _check(target: Target) -> AssumptionCheck:
    """The check asks whether any class mix explains the rows, so what else is known plays no part in it."""
    if not target.counts.n_rows:
        return NOT_MADE
    free = target.under_label_shift
    weights = np.exp(free.cells.log_weights(free.posterior.likeliest.change))
    if target.known.mix is not None and not (target.known.any_shift or target.known.unseen or target.posterior.labels):
        warn_if_contradicted(target, free, weights)
    return check_label_shift(target.source, target.counts.table, weights)


def adapt_to(fitted: Fitted, counts: Counts, known: Knowledge, warnings: list[str]) -> Adapted:
    """Solve for a target. `warnings` is the list that is collecting them."""
    _refuse_unusable(fitted, counts, known)
    source, labelled = fitted.source.seen_as(counts), len(counts.labelled.weight) > 0
    target = Target(source, counts, fitted.solver.assume(source, known))
    frozen, check = fitted.solver.solve(target), _check(target)
    if check.p_value < constants.CLEAR:
        warn(explain_failure(source, check, known, labelled))
    elif labelled and target.posterior.exact < constants.CLEAR:
        warn(
            "the target labels contradict label shift, and the estimates follow them. If the labelled rows were "
            "not drawn at random, pass label_chance; rows that were picked for their labels cannot be used"
        )
    warn_about_target(source, counts.table, known)
    if known.unseen and not fitted.params.get("unseen"):
        warn(
            "some target labels are classes that the source lacks, so new classes are allowed for, as with "
            "unseen=True. If there should be none, check the labels' spelling"
        )
    adapted = Adapted(fitted, target, frozen, check, warnings)
    if not fitted.solver.by_row:
        _ = adapted.estimates  # Algorithm 1 warns as it solves
    return adapted
