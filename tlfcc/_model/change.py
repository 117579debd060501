from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model import constants

KNOTS = np.arange(-10.0, 11)  # the log-odds between which a change of meaning is linear
_BUMPS = np.exp(-(((KNOTS[:, None] - np.linspace(-6, 6, 5)) / 3) ** 2) / 2)
BENDS = _BUMPS / np.sqrt((_BUMPS[10] ** 2).sum())  # (knots, 5) smooth curves, with variance 1 in all at even odds
N_TILTS = 6
NO_NOVELTY = -50.0  # the log of a share of new classes that stands for none


class Change(NamedTuple):
    """What differs between the source and the target. The first seven have an entry for each class that leads a cell."""

    mix: Array  # (..., L) v: the log of the class's weight
    move: Array  # (..., L) b: how far its score has moved
    crowd: Array  # (..., L) the log of the population's weight on the rows that it leads
    new: Array  # (..., L) the log of its part in the rows of new classes
    level: Array  # (..., L) u: what the change of meaning adds to its logit
    lead: Array  # (..., L) and to its log-odds in the rows that it leads
    stretch: Array  # (..., L) how much its confidences have spread out
    size: Array  # (..., 1) the log of the target's size over the source's
    tilt: Array  # (..., N_TILTS) the population's log-weight, as a smooth curve in the confidence
    novelty: Array  # (..., 1) the log of the share of new classes
    fresh: Array  # (..., 1) what the change of meaning adds to the log-odds that a mistake is a new class
    slope: Array  # (..., 1) and to the slope of the log-odds
    bend: Array  # (..., 5) and its smooth remainder

    @classmethod
    def filled(cls, n_lines: int, **values: Array | float) -> "Change":
        """Zeros, but for the named fields."""
        sizes = dict(zip(cls._fields, (n_lines,) * N_OWN + SHARED_SIZES))
        return cls(**{name: np.zeros(size) + values.get(name, 0) for name, size in sizes.items()})

    @classmethod
    def of(cls, vector: Array) -> "Change":
        """The inverse of `vector`."""
        n_lines = (vector.shape[-1] - sum(SHARED_SIZES)) // N_OWN
        ends = np.cumsum((0,) + (n_lines,) * N_OWN + SHARED_SIZES).tolist()
        return cls._make(vector[..., start:stop] for start, stop in zip(ends, ends[1:]))

    @property
    def vector(self) -> Array:
        return np.concatenate(self, axis=-1)

    def take(self, draws: Array | slice) -> "Change":
        return Change._make(values[draws] for values in self)

    def meaning(self, log_odds: Array, line: Array, chance_level: Array) -> Array:
        """What the change of meaning adds to these log-odds, given the log-odds of each line's class at large."""
        curve = self.bend @ BENDS.T + self.slope * KNOTS
        return np.asarray(along_knots(curve, log_odds) + (self.lead - self.slope * chance_level)[..., line])


N_OWN, SHARED_SIZES = 7, (1, N_TILTS, 1, 1, 1, BENDS.shape[1])


def along_knots(values: Array, log_odds: Array, row: Array | None = None) -> Array:
    """Interpolate (..., knots) values at (..., n) log-odds, or at each one's `row` of them. They are level outside."""
    position = (log_odds - KNOTS[0]).clip(0, len(KNOTS) - 1.000001)
    left = position.astype(np.intp)
    position -= left
    left += len(KNOTS) * (np.arange(values.size // len(KNOTS)).reshape(*values.shape[:-1], 1) if row is None else row)
    flat = values.astype(log_odds.dtype).ravel()
    return np.asarray(flat.take(left) + position * np.diff(flat).take(left))


class Hypothesis(NamedTuple):
    """How large each kind of change may be. A scale of 0 rules that kind out."""

    chance: float  # its prior probability
    mix: float  # the scale of the classes' log-weights
    move: float = 0.0  # of the scores' move
    cohort: float = 0.0  # of the population's log-weight, along the scores
    tilt: float = 0.0  # and as any smooth curve in them
    misfit: float = 0.0  # of what the cells' counts do besides, relative to their size
    meaning: float = 0.0  # of the change that leaves no trace
    new: float = 0.0  # the typical share of new classes

    @property
    def exact(self) -> bool:
        """Whether it is label shift, with or without new classes."""
        return not (self.move or self.cohort or self.tilt or self.misfit or self.meaning)


class Prior(NamedTuple):
    """Independent normal laws for a change, under one hypothesis."""

    hypothesis: Hypothesis
    mean: Change
    scale: Change


def hypotheses(any_shift: bool, unseen: bool, known_mix: bool, labelled: bool) -> Iterator[Hypothesis]:
    """What may have happened, and how likely each is before the target is seen."""
    kinds = constants.CHANGES if any_shift else constants.DOUBTS * labelled
    if any_shift:
        kinds = tuple((share * chance, *scales, meaning + more) for chance, *scales, meaning in kinds for share, more in constants.TAILS)
    rest, merged = 1 - sum(chance for chance, *_ in kinds), dict[tuple[float, ...], float]()
    for chance, mix, *others in (*((rest * chance, mix) for chance, mix in constants.MIXES), *kinds):
        scales = (0.0 if known_mix else mix, *others)
        merged[scales] = merged.get(scales, 0) + chance
    for scales, chance in merged.items():
        for new_chance, new in constants.NEW_CLASSES if unseen else ((1.0, 0.0),):
            yield Hypothesis(chance * new_chance, *scales)._replace(new=new)


def prior_of(hypothesis: Hypothesis, centre: Array, size: float) -> Prior:
    """The laws under a hypothesis, given the (L,) log-weights that mean no change and the log of the size."""
    _, mix, move, cohort, tilt, misfit, meaning, new = hypothesis
    binary, c = len(centre) == 1, constants
    mean = Change.filled(len(centre), mix=centre, size=size, novelty=np.log(new) if new else NO_NOVELTY, slope=-c.SOFTENING * min(meaning, 0.4 + 2.5 * misfit))
    pair = np.sqrt(1 + binary)  # a binary score's one parameter is the difference of two classes'
    scale = Change.filled(
        len(centre),
        mix=pair * mix,
        move=move * (1 if binary else c.CLASS_MOVE),
        crowd=cohort * (1 if binary else c.CROWD),
        new=c.NEW_SPREAD * bool(new) * (not binary),
        level=pair * meaning * c.LEVEL,
        lead=meaning * c.LEAD * (not binary),
        size=3,
        stretch=move * c.STRETCH if binary else tilt * c.LINE_TILT,
        tilt=tilt,
        novelty=c.NEW_DOUBT * bool(new),
        fresh=meaning * bool(new),
        slope=meaning * c.SLOPE,
        bend=meaning * c.BEND,
    )
    return Prior(hypothesis, mean, scale)
