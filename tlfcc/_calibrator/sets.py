import numpy as np

from tlfcc._base.percent import percent
from tlfcc._base.types import Array
from tlfcc._base.warning import warn
from tlfcc._calibrator.cuts import PARTS, point_scores, sketch_chances
from tlfcc._calibrator.performance import rank_classes, require_ranks
from tlfcc._calibrator.state import Adapted
from tlfcc._inputs.classes import Rows
from tlfcc._model import constants
from tlfcc._model.binary import as_scores
from tlfcc._model.joint import Joint
from tlfcc._model.tables import CENTRES, EDGES, N_BINS, bin_of, to_chance, to_odds
from tlfcc._model.target import Knowledge, Target
from tlfcc._model.vectors import looks_rounded


def conformal_cut(score: Array, weight: Array, spare: float, coverage: float) -> float:
    """The highest cut that keeps `coverage` of the weight, had one more row of weight `spare` the lowest score."""
    order = np.argsort(-score, kind="stable")
    position = np.searchsorted(weight[order].cumsum(), coverage * (weight.sum() + spare) * (1 - 1e-12))
    return float(score[order[position]]) if position < len(order) else -np.inf


def class_cuts(adapted: Adapted, coverage: float) -> Array:
    """(K,) for each class, the lowest bin of its raw score that puts it in the set."""
    rows, target = require_ranks(adapted, "predict_set").floors.copy(), adapted.target
    if (trust := target.posterior.exact * (1 - target.joint().counted.mean())) < 1 - 1e-9:
        for own, ranking in zip(rows, rank_classes(adapted, np.arange(len(rows)), 0)):
            hits = np.bincount(np.searchsorted(EDGES[1:], ranking.lowest, side="right"), ranking.hits.mean(axis=1), N_BINS)
            own += (1 - trust) * (own.sum() * hits / (hits.sum() + 1e-300) - own)
    labels = np.bincount(target.counts.labelled.label, target.counts.labelled.rows, len(rows) + 1)[:-1]
    spare = rows.sum(axis=1) / (rows.sum(axis=1) + labels + 1e-300) + (rows.sum(axis=1) == 0)
    return np.array([conformal_cut(np.arange(N_BINS), *pair, coverage) for pair in zip(rows, spare)])


def _true_class_chances(adapted: Adapted, joint: Joint) -> tuple[list[Array], list[Array]]:
    """The probabilities that the frozen map gives to the true class, or 1 where it is the likeliest; and their masses."""
    if (sketches := adapted.source.sketches) is None:
        chances = [point_scores(adapted, joint, k)[0] for k in (0, 1)]
        return [np.where(own > other, 1, own) for own, other in (chances, chances[::-1])], [joint.of_class(k)[:, 0] for k in (0, 1)]
    top, second, rest = sketch_chances(adapted, joint.points, (np.arange(PARTS) + 0.5) / PARTS)
    named = joint.second[:, 0] * (joint.named == joint.points.second) * (joint.points.share > 0)
    lesser = (joint.mass - joint.top - joint.new)[:, 0] - named
    chances = [np.where(top >= second, 1, top), np.where(second > top, 1, second), rest.mean(axis=0) * sketches.lesser[:, None]]
    masses = [np.tile(mass.clip(0) / len(each), len(each)) for mass, each in zip((joint.top[:, 0], named, lesser), chances)]
    return [each.ravel() for each in chances], masses


def overall_cut(adapted: Adapted, coverage: float) -> float:
    """The lowest calibrated probability that puts a class in the set."""
    require_ranks(adapted, "predict_set")
    source, target = adapted.source, adapted.target
    if source.sketches is not None and not source.reads_vectors(target.counts):  # rounded rows: the source's sketches stand in
        known = Knowledge(mix=adapted.estimates.class_mix / adapted.estimates.class_mix.sum())
        target = Target(adapted.fitted.source, source.binning.count(Rows(np.zeros(0), np.zeros(0, np.intp), None)), known)
        adapted = Adapted(adapted.fitted, target, adapted.map, adapted.check, [])
    score, mass = map(np.concatenate, _true_class_chances(adapted, target.joint().mean()))
    spare = (adapted.estimates.class_mix**2 / (source.class_rows + 1)).sum()
    return conformal_cut(score, mass.astype(float), float(spare), coverage)


def _highest_scores(adapted: Adapted, rows: Rows) -> Array:
    """The rows' raw scores on the grid, raised by what rounding may have taken from them."""
    source, rows = adapted.source, rows._replace(probs=as_scores(rows))
    assert (raw := rows.probs) is not None
    if source.ceilings is not None:
        rows = Rows(*rows[:2], raw + to_chance(-source.binning.zoom.raw(CENTRES[source.ceilings.min()])))
    elif source.binning.vectors is not None and not source.binning.vectors.takes_zeros and rows.logits is None:
        rows = Rows(*rows[:2], raw + constants.USUAL_ROUNDING * looks_rounded(raw)[:, None])
    return source.binning.zoom.scores(rows)


def prediction_sets(adapted: Adapted, rows: Rows, coverage: float, by_class: bool) -> Array:
    """(n, K) whether each class is in each row's set. A set that would be empty gets the likeliest class."""
    probs = adapted.probabilities(rows, "predict_set")
    if (new := adapted.estimates.unseen_share) > 0.01:
        warn(f"new classes are in no set, so these cover about {percent(coverage * (1 - new))} of all rows")
    if by_class:
        cuts = class_cuts(adapted, coverage)
        if (thin := np.isinf(cuts)).any():
            warn(f"{thin.sum():,} classes have too few source rows for that coverage, so they are in every set")
        chosen = bin_of(to_odds(_highest_scores(adapted, rows))) >= cuts
    else:
        chosen = probs >= overall_cut(adapted, coverage)
    empty = np.flatnonzero(~chosen.any(axis=1))
    chosen[empty, probs[empty].argmax(axis=1)] = True
    return np.asarray(chosen)
