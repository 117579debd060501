"""Metrics, thresholds, sets and estimates from a few labels, against NannyML, MAPIE and ppi_py.

python benchmarks/decisions.py           reruns everything; needs benchmarks/requirements.txt
python benchmarks/decisions.py --ours    reruns tlfcc alone, on the trials that the stored rivals had
python benchmarks/decisions.py --rivals  reruns the rivals alone

After either flag, name jobs to rerun only those: performance, accept, sets, labels, alerts, unseen.
"""

import argparse
import warnings
from collections import defaultdict
from functools import partial

import decision_peers as peers
import numpy as np
from common import read_stored, save, versions
from decision_trials import SETTINGS, Trial, draw_trials
from scipy.stats import binomtest
from sklearn import metrics
from tqdm import tqdm

from tlfcc import published

SETS = ("imdb", "mhist_resnet50", "agnews_gpt2", "pathmnist_resnet50", "cifar10_resnet20", "20news")
RUNS, ALERT_RUNS, LEVEL = 20, 40, SETTINGS["level"]
SHIFTS = ("no shift", "label shift", "harder rows")


def interval_scores(name, truth, estimate, low, high):
    return {f"{name} error": estimate - truth, f"{name} covered": low <= truth <= high, f"{name} width": high - low}


def cut_scores(trial, taken, good, asked):
    """A rule that takes nothing keeps its promise, and is counted as empty."""
    hits, share = trial.mass @ (taken & good), trial.mass @ taken
    return {"short": hits < asked * share, "empty": share == 0, "recall": hits / (trial.mass @ good)}


def true_auc(score, good, mass):
    """The chance that a good row outscores another row, with ties as half."""
    rank = np.unique(score, return_inverse=True)[1]
    hits, others = (np.bincount(rank, mass * chosen) for chosen in (good, ~good))
    return hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum())


def true_metrics(probs, labels, mass):
    classes = [1] if probs.shape[1] == 2 else range(probs.shape[1])
    table = metrics.confusion_matrix(labels, probs.argmax(axis=1), sample_weight=mass)
    right, true, predicted = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    return {
        "accuracy": right.sum() / table.sum(),
        "recall": np.mean((right / true)[classes]),
        "f1": np.mean((2 * right / (true + predicted))[classes]),
        "roc_auc": np.mean([true_auc(probs[:, k], labels == k, mass) for k in classes]),
    }


def performance(method, trial):
    found, truth = method(trial), true_metrics(trial.probs, trial.labels, trial.mass)
    return {k: v for name in truth for k, v in interval_scores(name, truth[name], *found[name]).items()}


def accept(method, trial):
    """The precision asked for halves the model's error rate on the target."""
    asked = (1 + trial.mass @ trial.right) / 2
    return cut_scores(trial, method(trial, asked), trial.right, asked)


def sets(method, trial):
    inside = method(trial)
    held = inside[np.arange(len(inside)), trial.labels]
    by_class = np.bincount(trial.labels, trial.mass * held) / np.bincount(trial.labels, trial.mass)
    size = inside.sum(axis=1)
    found = {"coverage": trial.mass @ held, "worst class": by_class.min(), "empty": trial.mass @ (size == 0)}
    return found | {"short by": max(SETTINGS["coverage"] - found["coverage"], 0), "size": trial.mass @ size}


def labels(method, trial):
    return interval_scores("accuracy", trial.mass @ trial.right, *method(trial))


def alerts(method, trial):
    """The precision asked for is that of the cut that finds half of the class, or 80% if that is less."""
    score, good = trial.probs[:, 1], trial.labels == 1
    half = score >= np.median(score[good])
    asked = min(trial.mass @ (half & good) / (trial.mass @ half), 0.8)
    calibrator = method(trial)
    low, high = calibrator.intervals(LEVEL).class_mix
    found = interval_scores("prevalence", trial.mass @ good, calibrator.class_mix_[1], low[1], high[1])
    taken = calibrator.select(asked, positive=1, level=LEVEL)(trial.probs)
    reached = np.average(good, weights=trial.mass * taken) if taken.any() else asked
    return found | cut_scores(trial, taken, good, asked) | {"short by": max(asked - reached, 0)}


def unseen(method, trial):
    calibrator, share = method(trial), trial.mass @ (trial.labels == trial.probs.shape[1])
    ends = calibrator.intervals(LEVEL)
    found = interval_scores("share", share, calibrator.unseen_share_, *ends.unseen_share)
    found |= interval_scores("accuracy", trial.mass @ trial.right, calibrator.accuracy_, *ends.accuracy)
    return found | {"check failed": calibrator.check_assumption().passed is False}


def our_performance(trial, shift):
    return {name: tuple(row) for name, row in trial.adapted(shift).performance(LEVEL).iterrows()}


def our_cut(trial, asked, shift):
    return trial.adapted(shift).select(asked, level=LEVEL)(trial.probs)


def our_sets(trial, shift="any", by_class=False):
    return trial.adapted(shift).predict_set(trial.probs, SETTINGS["coverage"], by_class)


def our_accuracy(trial, rows):
    calibrator = trial.source.calibrator() if rows else trial.adapted()
    if rows == "chosen":
        chance = calibrator.label_chance(trial.target, SETTINGS["labels"])
        calibrator.adapt(trial.target, labels=trial.known(chance), label_chance=chance)
    elif rows == "uniform":
        calibrator.adapt(trial.target, labels=uniform_labels(trial))
    return calibrator.accuracy_, *calibrator.intervals(LEVEL).accuracy


def uniform_labels(trial):
    return trial.known(SETTINGS["labels"] / len(trial.rows))


def labels_alone(trial):
    right = trial.right[trial.rows][~np.isnan(uniform_labels(trial))]
    return right.mean(), *binomtest(right.sum(), len(right)).proportion_ci(LEVEL, "wilson")


def source_cut(trial, asked):
    """The lowest raw confidence at which the source's own precision is enough."""
    confidence = trial.source.probs.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    right = (trial.source.probs.argmax(axis=1) == trial.source.labels)[order]
    enough = right.cumsum() >= asked * np.arange(1, len(right) + 1)
    return trial.probs.max(axis=1) >= confidence[order][enough].min(initial=np.inf)


def both_shifts(method):
    return {"tlfcc": partial(method, shift="any"), "tlfcc, label shift": partial(method, shift="label")}


JOBS = {  # a job's conditions, and its methods. Ours are those whose name starts with tlfcc.
    performance: (SHIFTS, {**both_shifts(our_performance), "CBPE": peers.cbpe}),
    accept: (SHIFTS, {**both_shifts(our_cut), "MAPIE": peers.mapie_cut, "Cut on the source": source_cut}),
    sets: (
        SHIFTS,
        {
            **both_shifts(our_sets),
            "MAPIE": peers.mapie_sets,
            "tlfcc, by class": partial(our_sets, by_class=True),
            "MAPIE, by class": partial(peers.mapie_sets, by_class=True),
        },
    ),
    labels: (
        ("label shift", "harder rows", "softer scores", "new class"),
        {
            "tlfcc, no labels": partial(our_accuracy, rows=None),
            "tlfcc": partial(our_accuracy, rows="uniform"),
            "tlfcc, chosen rows": partial(our_accuracy, rows="chosen"),
            "ppi_py": lambda trial: peers.ppi(trial, uniform_labels(trial)),
            "Labels alone": labels_alone,
        },
    ),
    alerts: (
        ("5%", "0.5%", "sampled by score"),
        {**both_shifts(Trial.adapted), "tlfcc, weights left out": partial(Trial.adapted, weighted=False)},
    ),
    unseen: (
        ("new class", "no new class"),
        {
            "tlfcc": Trial.adapted,
            "tlfcc, unseen": partial(Trial.adapted, unseen=True),
            "tlfcc, unseen, label shift": partial(Trial.adapted, shift="label", unseen=True),
        },
    ),
}


def measure(name, jobs, wanted):
    """Each run's scores on one set, by job, condition and method; and a checksum of the trials."""
    predictions, truth, _ = published.load(name)
    found, digest = defaultdict(lambda: defaultdict(list)), 0
    for run in tqdm(range(ALERT_RUNS), desc=name, disable=None):
        trials = draw_trials(np.asarray(predictions.probs, dtype=float), truth, [SETS.index(name), run])
        digest += sum(trial.digest() for trial in trials.values())
        for job in (job for job in jobs if run < RUNS or job is alerts):
            conditions, methods = JOBS[job]
            for condition, key in ((c, k) for c in conditions if c in trials for k in methods if wanted(k)):
                if "weights" in key and trials[condition].source.weight is None:
                    continue
                for figure, value in job(methods[key], trials[condition]).items():
                    rounded = int(value) if isinstance(value, bool | np.bool_) else round(float(value), 4)
                    found[f"{job.__name__}/{condition}/{key}"][figure].append(rounded)
    return found, digest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--ours", action="store_true", help="keep the rivals' stored scores")
    only.add_argument("--rivals", action="store_true", help="keep tlfcc's stored scores")
    parser.add_argument("jobs", nargs="*")
    args, settings = parser.parse_args(), SETTINGS | {"runs": RUNS, "alert_runs": ALERT_RUNS}
    jobs = [job for job in JOBS if job.__name__ in args.jobs or not args.jobs]
    if args.jobs and (len(jobs) < len(args.jobs) or not (args.ours or args.rivals)):
        parser.error(f"jobs go with --ours or --rivals, and are {', '.join(job.__name__ for job in JOBS)}")
    results = read_stored("decisions") if args.ours or args.rivals else None
    results = results or {"settings": settings, "digests": {}, "scores": {}}
    if results["settings"] != settings:
        parser.error("the stored scores have other settings: rerun everything")
    if not args.ours:
        results["rivals"] = versions("nannyml", "mapie", "ppi-python")
    for name in SETS:
        with warnings.catch_warnings(action="ignore"):
            found, digest = measure(name, jobs, lambda key: not (args.rivals if key.startswith("tlfcc") else args.ours))
        if results["digests"].setdefault(name, digest) != digest:
            parser.error(f"the stored scores on {name} come from other trials: rerun everything")
        results["scores"].setdefault(name, {}).update(found)
        save("decisions", results)


if __name__ == "__main__":
    main()
