import numpy as np

from tlfcc._base.types import Array
from tlfcc._base.warning import warn
from tlfcc._inputs.arrays import show
from tlfcc._model import constants
from tlfcc._model.assumption import AssumptionCheck
from tlfcc._model.mixture import is_identified
from tlfcc._model.source import SourceModel
from tlfcc._model.tables import CENTRES, SourceTable, to_chance
from tlfcc._model.target import Knowledge, Target


def _warn_of(names: Array, flagged: Array, finding: str) -> None:
    if flagged.any():
        subject = "class {} is" if flagged.sum() == 1 else "classes {} are"
        warn(f"{subject.format(show(names[flagged]))} {finding}, so the estimates there are less certain")


def warn_about_source(names: Array, table: SourceTable) -> None:
    """Point out what the source cannot tell."""
    right, wrong = (counts.sum(axis=1) for counts in table.right_and_wrong)
    _warn_of(names, table.label_counts == 0, "missing from the source labels")
    _warn_of(names, right + wrong == 0, "never predicted in the source")
    _warn_of(names, (right > 0) & (wrong == 0), "never wrong when predicted in the source")
    if not is_identified(table, constants.CLEAR):
        warn(
            "the shift cannot be identified from the predicted classes: the source's confusion matrix is singular "
            "within its noise, or the classifier is no better than chance. Only the confidences can separate those "
            "classes, and the estimates may be far off: see intervals()"
        )


def describe_misfits(source: SourceModel, check: AssumptionCheck) -> list[str]:
    """What fits worst. Two classes have one score, so their ranges are given in that."""
    names, found = source.binning.classes.names.tolist(), []
    if not source.binary or all(misfit.predicted is None for misfit in check.misfits):
        return list(map(str, check.misfits))
    for misfit in check.misfits:
        if misfit.predicted in names:
            positive, lowest = names[source.binning.positive], source.binning.threshold or 0.5
            low, high = max(misfit.low, lowest), misfit.high
            if misfit.predicted != positive:
                low, high = 1 - misfit.high, min(1 - misfit.low, lowest)
            span = " to ".join(f"{end:.{max(2, int(2 - np.log10(1 - end + 1e-6)))}g}" for end in (low, high))
            rows = f"{misfit.observed:,} rows whose score for {positive!r} is from {span}"
            found.append(f"{rows}, where {misfit.expected:,.0f} were expected")
        elif misfit.predicted is not None:
            found.append(str(misfit))
    return found


def explain_failure(source: SourceModel, check: AssumptionCheck, known: Knowledge, labelled: bool) -> str:
    """What did not fit, and what to try."""
    p_value = f"p = {check.p_value:.0e}" if check.p_value > 1e-15 else "p < 1e-15"
    if labelled:
        advice = "The target labels correct for this, as far as they reach"
    elif known.any_shift:
        advice = (
            "The estimates allow for other changes, so their intervals are wide. A few labelled rows (label_chance, "
            "then labels=) or a known class_mix would narrow them"
        )
    elif known.unseen:
        advice = "The estimates allow for new classes, but for no other change: confirm them with labels="
    else:
        advice = (
            "The estimates assume it all the same, so do not rely on them. It may hold a new class (try unseen=True); "
            "the default solver with shift='any' allows for other changes"
        )
    return f"label shift does not explain the target ({p_value}): it has {'; '.join(describe_misfits(source, check))}. {advice}"


def warn_about_target(source: SourceModel, table: Array, known: Knowledge) -> None:
    """Point out what the target cannot tell."""
    predicted = table.sum(axis=1)
    thin = (source.class_rows < 10) & (predicted[:-1] > 0)
    _warn_of(source.binning.classes.names, thin, "predicted in the target with too little source data (under 10 rows)")
    if source.ceilings is not None:
        lowest = float(to_chance(source.binning.zoom.raw(CENTRES[source.ceilings.min()])))
        warn(
            f"the target's scores are rounded more coarsely than the source's, so confidences over {lowest:.8g} are "
            "treated as one. Save them at full precision, or as logits, for sharper answers"
        )
    if predicted.sum() < 30 and known.mix is None and not known.priors:
        hint = ". If you know its class mix, or these numbers are that mix, pass it as class_mix="
        warn(f"the target has too little data to measure a shift well: {predicted.sum()} of the 30 rows advised{hint}")
    if known.unseen and not predicted.any():
        warn("without target rows there is no sign of new classes, so unseen=True has no effect")


def warn_if_contradicted(target: Target, free: Target, weights: Array) -> None:
    """Warn if another class mix, which has these weights, explains the rows far better than the given one."""
    assert target.known.mix is not None
    if free.posterior.evidence - target.posterior.evidence > -np.log(constants.CLEAR):
        gap = np.abs(weights * free.cells.prior / (weights @ free.cells.prior) - target.known.mix).sum() / 2
        warn(
            f"the target's rows contradict class_mix, which is used as given: they put {gap:.2%} of the rows in other "
            "classes. Check its order, or leave it out to estimate it"
        )


def warn_about_later_rows(source: SourceModel, table: Array, confidence: Array) -> None:
    """Point out rows that are rounded more coarsely than the frozen map can allow for."""
    if source.ceilings is not None or source.binning.zoom.scale < 1 or len(confidence) < 30 or confidence.max() < 1:
        return
    ones = confidence == 1
    if not source.binary and confidence[~ones].max(initial=0) > 1 - 10 * constants.USUAL_ROUNDING:
        return
    before = max(rows[:, -1].sum() / max(rows.sum(), 1) for rows in (source.top.rows, table))
    if ones.mean() > constants.ROUNDED_SHARE + 2 * before + 3 / len(ones):
        warn(
            f"{ones.mean():.0%} of these rows score exactly 0 or 1, far more than in the source and the target. "
            "If they were rounded, their probabilities are too extreme: adapt to rows saved in the same way"
        )
