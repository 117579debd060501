"""Measure `Monitor`: its error and coverage as the mix moves, its false alarms, its delays and its cost.
Also measure how the cost of `Segments` and `MultiLabel` grows.

    python benchmarks/monitor.py [tracking] [creep] [quiet] [delays] [cost] [scaling] [--runs 1]

A published set serves as a finite population, so each period's truth is known exactly. Every run draws a source of
its own, and is told that label shift holds. Parts that are not named keep their stored results.
"""

import argparse
import copy
import json
import time
import warnings
from functools import cache

import numpy as np
from common import best_times, read_stored, save

from tlfcc import TLFCC, Monitor, MultiLabel, Segments, published
from tlfcc._base.documents import _pack

SETS = ("Simulated", "imdb", "agnews_gpt2", "cifar10_resnet20")
SOURCE_ROWS, PERIODS, BEFORE, PATIENCE = 3000, 30, 12, 12
TIME = np.arange(PERIODS)
PATHS = {"steady": 0 * TIME, "swinging": (1 + np.sin(2 * np.pi * TIME / PERIODS)) / 2, "jumping": TIME // 10 % 2}


@cache
def population(name):
    """A set's probability vectors and labels. "Simulated" has calibrated normal logits, and is 89% accurate."""
    if name == "Simulated":
        labels = np.arange(400_000) % 2
        scores = 1 / (1 + np.exp(-np.random.default_rng(0).normal(6 * labels - 3, 6**0.5)))
        return np.column_stack([1 - scores, scores]), labels
    rows, labels, _ = published.load(name)
    return rows.probs, labels


def draw(labels, n, mix, rng):
    chance = (mix / np.bincount(labels))[labels]
    return rng.permutation(np.repeat(np.arange(len(labels)), rng.multinomial(n, chance / chance.sum())))


def fitted(probs, labels, rng):
    """A calibrator whose source has equal shares of the classes that the model knows."""
    rows = draw(labels, SOURCE_ROWS, np.arange(labels.max() + 1) < probs.shape[1], rng)
    return TLFCC(shift="label").fit(probs[rows], labels[rows])


def long_tail(n_classes, rng):
    mix = rng.permutation(10.0 ** -np.linspace(0, 1, n_classes))
    return mix / mix.sum()


def track(name, path, size, rng):
    """The mean error and coverage over one run, between two random mixes."""
    probs, labels = population(name)
    calibrator, (first, second) = fitted(probs, labels, rng), rng.dirichlet(np.ones(probs.shape[1]), 2)
    mixes, monitor, alone = first + np.outer(PATHS[path], second - first), Monitor(calibrator), []
    for mix in mixes:
        monitor.update(batch := probs[draw(labels, size, mix, rng)])
        alone.append(calibrator.adapt(batch).class_mix_)
    history = monitor.history
    share, low, high = (history.filter(regex=f"^{part}_").to_numpy() for part in ("share", "low", "high"))
    accuracy = mixes @ (np.bincount(labels, probs.argmax(axis=1) == labels) / np.bincount(labels))
    return {
        "error": np.abs(share - mixes).sum(axis=1).mean() / 2,
        "error alone": np.abs(alone - mixes).sum(axis=1).mean() / 2,
        "mix covered": np.mean((low <= mixes) & (mixes <= high)),
        "accuracy covered": np.mean((history.accuracy_low <= accuracy) & (accuracy <= history.accuracy_high)),
    }


def tracking(runs):
    for i, name in enumerate(SETS):
        for j, path in enumerate(PATHS):
            for size in (50, 1000):
                for run in range(runs):
                    found = track(name, path, size, np.random.default_rng([0, i, j, size, run]))
                    yield {"set": name, "path": path, "rows": size, **{k: float(v) for k, v in found.items()}}


def creep(runs):
    """One class rises from 0.5% to 1.6% over 30 periods of 2,000 rows, and the others share the rest equally."""
    truth = np.linspace(0.005, 0.016, PERIODS)
    for i, run in np.ndindex(len(SETS), runs):
        (probs, labels), rng = population(SETS[i]), np.random.default_rng([5, i, run])
        monitor, k = Monitor(fitted(probs, labels, rng)), rng.integers(n_classes := probs.shape[1])
        for share in truth:
            mix = np.where(np.arange(n_classes) == k, share, (1 - share) / (n_classes - 1))
            monitor.update(probs[draw(labels, 2000, mix, rng)])
        history = monitor.history
        covered = (history[f"low_{k}"] <= truth) & (truth <= history[f"high_{k}"])
        yield {"set": SETS[i], "covered": covered.mean(), "mix alarm raised": float(history.mix_alarm.any())}


def quiet(runs):
    """Runs of 100 periods under label shift and a steady mix, in which every alarm is false."""
    for i, name in enumerate(SETS):
        probs, labels = population(name)
        for size in (30, 300, 3000):
            for run in range(2 * runs):
                rng = np.random.default_rng([1, i, size, run])
                mix = np.array([0.99, 0.01]) if probs.shape[1] == 2 and run % 2 else long_tail(probs.shape[1], rng)
                monitor = Monitor(fitted(probs, labels, rng))
                for rows in draw(labels, 100 * size, mix, rng).reshape(100, size):
                    monitor.update(probs[rows])
                raised = monitor.history[["mix_alarm", "assumption_alarm"]].any()
                yield {"set": name, "rows": size, **{alarm: bool(value) for alarm, value in raised.items()}}


def changed(change, probs, labels, rng):
    """The labels, and the vectors and the mix before a change and after it."""
    n_classes = probs.shape[1]
    if change == "a new class at 3%":
        hidden, mix = rng.integers(n_classes), long_tail(n_classes - 1, rng)
        probs = np.delete(probs, hidden, axis=1) + 1e-12
        probs /= probs.sum(axis=1, keepdims=True)
        labels = np.where(labels == hidden, n_classes - 1, labels - (labels > hidden))
        return labels, (probs, np.append(mix, 0)), (probs, np.append(0.97 * mix, 0.03))
    mix = long_tail(n_classes, rng)
    if change == "the rarest class gains 3 points":
        return labels, (probs, mix), (probs, mix + 0.03 * (np.eye(n_classes)[mix.argmin()] - mix) / (1 - mix.min()))
    moved = probs ** (1 / 1.1) if change == "logits divided by 1.1" else probs * np.exp(0.2 * (mix == mix.max()))
    return labels, (probs, mix), (moved / moved.sum(axis=1, keepdims=True), mix)


CHANGES = {
    "the rarest class gains 3 points": "mix_alarm",
    "a new class at 3%": "assumption_alarm",
    "one logit moved by 0.2": "assumption_alarm",
    "logits divided by 1.1": "assumption_alarm",
}


def delays(runs, size=2000):
    """How many changed periods it takes to raise the alarm; None if PATIENCE of them do not."""
    for i, name in enumerate(SETS):
        for j, (change, alarm) in enumerate(CHANGES.items()):
            for run in range(0 if "new" in change and population(name)[0].shape[1] < 4 else runs):
                rng = np.random.default_rng([2, i, j, run])
                labels, before, after = changed(change, *population(name), rng)
                monitor, delay = Monitor(fitted(before[0], labels, rng)), None
                for period in range(1 - BEFORE, PATIENCE + 1):
                    probs, mix = after if period > 0 else before
                    monitor.update(probs[draw(labels, size, mix, rng)])
                    if period > 0 and monitor._records[-1][alarm]:
                        delay = period
                        break
                yield {"set": name, "change": change, "delay": delay}


def cost(runs):
    """The tenth update and the thousandth, on the same batches; and the state's size, less its history."""
    (probs, labels), rng = population(SETS[0]), np.random.default_rng(3)
    monitor, mix, kept = Monitor(fitted(probs, labels, rng)), long_tail(probs.shape[1], rng), {}
    for period in range(1, 1001):
        if period in (10, 1000):
            kept[period] = copy.copy(monitor)
        monitor.update(probs[draw(labels, 200, mix, rng)])
    batches = [probs[draw(labels, 200, mix, rng)] for _ in range(10)]
    steps = {period: lambda m=m: [copy.copy(m).update(batch) for batch in batches] for period, m in kept.items()}
    for period, seconds in best_times(steps, runs + 1, time.process_time).items():
        state = kept[period].__getstate__()["content"]
        size = len(json.dumps([state["memory"], state["periods"]], default=_pack))
        yield {"update": period, "milliseconds": 1000 * seconds / len(batches), "kilobytes": size / 1000}


def scaling(runs):
    """Fit, adapt and predict for 100 and for 1,000 segments, or tags, with 200 rows of each in each sample."""
    (probs, labels), rng = population(SETS[0]), np.random.default_rng(4)
    for size in (100, 1000):
        source, target = (draw(labels, 200 * size, mix, rng) for mix in (np.array([0.5, 0.5]), np.array([0.8, 0.2])))
        old, known, new, by = probs[source, 1], labels[source], probs[target, 1], np.arange(200 * size) % size
        start = time.process_time()
        Segments(TLFCC(shift="label")).fit(old, known, by=by).adapt(new, by=by).predict_proba(new, by=by)
        yield {"kind": "segments", "size": size, "seconds": time.process_time() - start}
        old, known, new, start = *(x.reshape(200, size) for x in (old, known, new)), time.process_time()
        MultiLabel(TLFCC(shift="label")).fit(old, known).adapt(new).predict_proba(new)
        yield {"kind": "tags", "size": size, "seconds": time.process_time() - start}


PARTS = {part.__name__: part for part in (quiet, cost, tracking, delays, creep, scaling)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1, help="for each case; twice that for false alarms")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in args.parts:
        found = list(PARTS[part](args.runs))
        save(
            "monitor",
            (read_stored("monitor") or {}) | {part: found},
            command=f"python benchmarks/monitor.py --runs {args.runs}",
        )
