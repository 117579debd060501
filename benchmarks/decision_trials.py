"""The trials of decisions.py. A published set is a whole population, so every true value is a weighted sum."""

import copy
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tlfcc import TLFCC

SETTINGS = {"source_rows": 2000, "target_rows": 2000, "stream_rows": 20_000, "labels": 100}
SETTINGS |= {"level": 0.9, "coverage": 0.95}


@dataclass
class Source:
    """Labelled rows. Trials that share them share each fit."""

    probs: np.ndarray
    labels: np.ndarray
    weight: np.ndarray | None = None

    @cached_property
    def fits(self):
        return {}

    def calibrator(self, shift="any", unseen=False, weighted=True):
        if (key := (shift, unseen, weighted)) not in self.fits:
            weight = self.weight if weighted else None
            self.fits[key] = TLFCC(shift=shift, unseen=unseen).fit(self.probs, self.labels, weight)
        return copy.copy(self.fits[key])


@dataclass
class Trial:
    """A source, the target's population, and a sample of that. Only the scoring may read `mass`."""

    source: Source
    probs: np.ndarray  # (n, K) the population's outputs
    labels: np.ndarray  # (n,) its classes; K is a class that the source lacks
    mass: np.ndarray  # (n,) each row's share of it
    rows: np.ndarray  # (m,) the sample
    lots: np.ndarray  # (m,) uniform numbers: a row is labelled if its lot is below its chance

    @cached_property
    def calibrators(self):
        return {}

    def adapted(self, shift="any", **options):
        """The calibrator after `adapt` without labels, which the jobs share."""
        if (key := (shift, *options.items())) not in self.calibrators:
            self.calibrators[key] = self.source.calibrator(shift, **options).adapt(self.target)
        return self.calibrators[key]

    @property
    def target(self):
        return self.probs[self.rows]

    @property
    def right(self):
        return self.probs.argmax(axis=1) == self.labels

    def known(self, chance):
        """The sample's labels, or NaN where the lot falls against labelling."""
        return np.where(self.lots < chance, self.labels[self.rows], np.nan)

    def digest(self):
        """A checksum, by which a later run knows that it has drawn the same rows."""
        return zlib.crc32(np.concatenate([self.source.labels, self.rows]).astype("<i8").tobytes())


def with_mix(labels, mix):
    """Each row's mass in a population with this class mix."""
    return (np.asarray(mix) / np.bincount(labels))[labels]


def draw_source(probs, labels, mass, rng):
    rows = rng.choice(len(labels), min(SETTINGS["source_rows"], len(labels) // 2), p=mass / mass.sum())
    return Source(probs[rows], labels[rows])


def draw_trial(source, probs, labels, mass, rng, size=SETTINGS["target_rows"]):
    mass = mass / mass.sum()
    return Trial(source, probs, labels, mass, rng.choice(len(labels), size, p=mass), rng.random(size))


def shifts(probs, labels, rng):
    """One source, and targets that differ from it in four ways."""
    even, confidence = np.ones(len(labels)), probs.max(axis=1)
    source = draw_source(probs, labels, even, rng)
    masses = {
        "no shift": even,
        "label shift": with_mix(labels, rng.dirichlet(np.ones(probs.shape[1]))),
        "harder rows": np.where(confidence < np.median(confidence), 3.0, 1.0),
    }
    trials = {name: draw_trial(source, probs, labels, mass, rng) for name, mass in masses.items()}
    softer = softmax(np.log(probs.clip(1e-300)) / 1.5, axis=1)
    return trials | {"softer scores": replace(trials["label shift"], probs=softer)}


def new_classes(probs, labels, rng):
    """One class is struck from the outputs and the source. It is a tenth of the target, or absent."""
    if (last := probs.shape[1] - 1) < 3:
        return {}
    order = rng.permutation(last + 1)
    probs, labels = softmax(np.log(probs[:, order[:last]].clip(1e-300)), axis=1), np.argsort(order)[labels]
    source, mix = draw_source(probs, labels, 1.0 * (labels < last), rng), rng.dirichlet(np.ones(last))
    return {
        name: draw_trial(source, probs, labels, with_mix(labels, [*(1 - share) * mix, share]), rng)
        for name, share in (("new class", 0.1), ("no new class", 0.0))
    }


def rare_classes(probs, labels, rng):
    """One class against the rest, from a case-control source or from one that favours high scores."""
    k = rng.integers(probs.shape[1])
    score, labels = probs[:, k].clip(0, 1), (labels == k).astype(int)
    probs, usual = np.column_stack([1 - score, score]), with_mix(labels, [0.9, 0.1])
    balanced = draw_source(probs, labels, with_mix(labels, [0.5, 0.5]), rng)
    stream = rng.choice(len(labels), 4 * len(balanced.labels), p=usual)
    chance = np.where(score[stream] >= np.quantile(score[stream], 0.85), 1, 0.1)
    kept = rng.random(len(stream)) < chance
    by_score = Source(probs[stream[kept]], labels[stream[kept]], 1 / chance[kept])
    cases = {"5%": (balanced, 0.05), "0.5%": (balanced, 0.005), "sampled by score": (by_score, 0.05)}
    return {
        name: draw_trial(source, probs, labels, with_mix(labels, [1 - share, share]), rng, SETTINGS["stream_rows"])
        for name, (source, share) in cases.items()
    }


def draw_trials(probs, labels, seed):
    """Every condition's trial for one run, by name."""
    rng = np.random.default_rng(seed)
    return shifts(probs, labels, rng) | new_classes(probs, labels, rng) | rare_classes(probs, labels, rng)
