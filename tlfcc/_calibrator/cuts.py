from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tlfcc._base.types import Array
from tlfcc._calibrator.state import Adapted
from tlfcc._inputs.classes import Rows
from tlfcc._model import constants
from tlfcc._model.change import along_knots
from tlfcc._model.joint import Joint, gamma, other_weights
from tlfcc._model.points import Points
from tlfcc._model.sketches import STEP
from tlfcc._model.tables import EDGES, MARGIN, N_BINS, summing, to_log_odds

PARTS = 4  # a point of sketches is spread over this many scores
LUMP = 0.01  # but one with this share of the rows may be one tied score, so it is counted against the rule


def top_label_score(adapted: Adapted, rows: Rows, positive: int | None) -> Array:
    """A zoomed row's score from its confidence alone. Of several classes, only a predicted one can raise an alert."""
    if positive is not None and adapted.source.binary:
        return np.asarray(adapted.row_map.binary(rows)[positive])
    chance = adapted.row_map.confidence(rows) if adapted.fitted.solver.by_row else adapted.curve(rows.confidence)
    if positive is None:
        return chance
    return np.where(rows.predicted == positive, chance, (1 - chance) * (len(adapted.map.weights) == 2))


def row_score(adapted: Adapted, rows: Rows, positive: int | None) -> Array:
    """Each checked row's chance of being of this class or, with none, of being predicted rightly."""
    if rows.probs is None or not adapted.source.reads_vectors(adapted.counts):
        return top_label_score(adapted, adapted.source.binning.zoom.rows(rows)._replace(probs=None), positive)
    return adapted.confidence(rows) if positive is None else adapted.probabilities(rows)[:, positive]


def sketch_chances(adapted: Adapted, points: Points, along: Array) -> tuple[Array, Array, Array]:
    """(along, points) the frozen map's chances of the leading class, the second and the rest, along each point's step."""
    frozen, start = adapted.map, points.bin // STEP * STEP
    second, rest, _ = other_weights(adapted.target.cells, points, frozen.weights)
    against = second + rest + frozen.new[points.top]
    log_odds = points.log_odds + np.log(frozen.weights[points.top] / against)
    low, high = (np.where(points.top == points.predicted, EDGES[end.clip(max=N_BINS)] - points.log_odds, side / 4) for side, end in ((-1, start), (1, start + STEP)))
    log_odds = log_odds + (2 * along[:, None] - 1) * np.where(along[:, None] % 1, np.minimum(-low, high), np.where(along[:, None], high, -low))
    if frozen.offsets is not None:
        log_odds = to_log_odds(expit(log_odds))
        log_odds = to_log_odds(expit(log_odds + along_knots(frozen.offsets, log_odds, points.top)))
    remainder = expit(-log_odds) * (1 - frozen.new_fraction) / against
    first, second, rest = np.array([expit(log_odds), remainder * second, remainder * rest]) * (1 - MARGIN) + MARGIN / len(frozen.weights)
    return first, second, rest


def point_scores(adapted: Adapted, joint: Joint, positive: int | None) -> Array:
    """(n, points) scores that span each point, from the lowest up: two for a bin, and PARTS + 2 for a sketch."""
    points = joint.points
    if not adapted.source.reads_vectors(adapted.counts):
        edges = np.where(points.bin == N_BINS - 1, 1, expit(EDGES[[points.bin, points.bin + 1]]))
        return np.sort([top_label_score(adapted, Rows(edge, points.predicted, None), positive) for edge in edges], axis=0)
    top, second, rest = sketch_chances(adapted, points, np.concatenate([[0], (np.arange(PARTS) + 0.5) / PARTS, [1]]))
    k = points.predicted if positive is None else 0 * points.top + positive
    if positive is not None:
        _, weight, left = other_weights(joint.cells, points, adapted.map.weights)
        part = joint.cells.other_share(points.cell, k) * adapted.map.weights[positive] * (1 - points.share) / left
        rest = rest * (part / (weight + 1e-300)).clip(max=1)
    return np.sort(np.where(points.top == k, top, np.where((points.second == k) & (points.share > 0), second, rest)), axis=0)


class Cuts(NamedTuple):
    """What each threshold takes of the target, from the highest down."""

    thresholds: Array  # (cuts,)
    hits: Array  # (cuts, draws) Q(taken, good)
    misses: Array  # Q(taken, not good)
    most: Array  # (cuts,) the share of all rows that is taken if every tie is
    good: Array  # (draws,) Q(good)
    unseen_hit: Array  # the mass of half a good row, which may lie below every cut although the source showed none there
    unseen_miss: Array  # and of half a bad row above them


def _thresholds(low: Array, *masses: Array) -> Array:
    """The points' lowest scores, thinned to even steps in each mass, from the highest down."""
    order, steps = np.argsort(low), np.linspace(0, 1, 400, endpoint=False)
    chosen = [np.searchsorted(mass[order].cumsum(dtype=float), steps * mass.sum(), side="right") for mass in masses]
    found = np.unique(low[order][np.append(chosen, 0).clip(max=len(low) - 1)])[::-1] * (1 - 1e-12)
    return np.asarray(found[found > 0]) if found[0] > 0 else np.ones(1)


def draw_cuts(adapted: Adapted, positive: int | None, seed: int) -> Cuts:
    """Draws of the masses above each candidate threshold."""
    if adapted.source.binning.vectors is not None and adapted.source.sketches is None:
        raise ValueError("select needs tables that a calibrator saved in format 1 lacks: fit it again on its source")
    joint = adapted.target.joint(seed)
    good, mass = joint.right if positive is None else joint.of_class(positive), joint.mass.mean(axis=1)
    scores = point_scores(adapted, joint, positive)
    thresholds = _thresholds(scores[0], good.mean(axis=1), mass, mass / (1e-3 + (mass[np.argsort(-scores[0])].cumsum())[np.argsort(np.argsort(-scores[0]))]))

    def above(values: Array, end: Array) -> Array:
        spread = np.where(mass > LUMP, end, scores[1:-1]) if len(scores) > 2 else end[None]
        rank, entries = np.searchsorted(-thresholds, -spread.ravel()), np.tile(np.arange(len(mass)), len(spread))
        return np.asarray((summing(rank, len(thresholds) + 1, 1 / len(spread), entries, len(mass)) @ values).cumsum(axis=0, dtype=float))

    highest = np.maximum(scores[0], scores[-1] * (1 - 2e-12))
    hits, misses = above(good, scores[0]), above((joint.mass - good).clip(0), highest)
    source = adapted.source
    share = source.accuracy if positive is None else source.class_rows[positive] / source.class_rows.sum()
    rows = np.array([[share], [1 - share]]) * source.class_rows.sum() + 1
    half = constants.JEFFREYS * gamma(np.random.default_rng([seed, 5]), np.full(2, constants.JEFFREYS))
    unseen = half * np.array([hits[-1], misses[-1]]) / rows
    return Cuts(thresholds, hits[:-1], misses[:-1], above(mass, highest)[:-1], hits[-1], unseen[0], unseen[1])


def raw_threshold(adapted: Adapted, positive: int | None, threshold: float) -> float | None:
    """The lowest raw score of a binary model's class that reaches a threshold, if all higher ones reach it too."""
    if positive is None or not adapted.source.binary:
        return None

    def taken(bits: int) -> bool:  # positive floats are ordered as their bits are
        score = np.array([bits]).view(float)
        probs = np.column_stack([1 - score, score] if positive else [score, 1 - score])
        rows = adapted.source.binning.zoom.rows(Rows(probs.max(axis=1), probs.argmax(axis=1), probs))
        return bool(top_label_score(adapted, rows, positive)[0] >= threshold)

    one = int(np.float64(1).view(np.int64))
    first = bisect_left(range(0, one, 2**20), True, key=taken)  # to ten digits
    found = float(np.int64(min(first * 2**20, one)).view(float))
    return found if taken(one) and (found < 1 - 1e-9 or adapted.source.binning.zoom.scale == 1) else None
