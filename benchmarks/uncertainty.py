"""Measure the intervals' coverage, the assumption check's error rates, and each solver when the assumption fails.

    python benchmarks/uncertainty.py [label] [any] [failure] [contrast] [--repeats 150] [--jobs 1]

A published set serves as a finite population: source and target are drawn from it with replacement, so the truth
is known exactly. Parts that are not named keep their stored results.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from common import RESULTS, save
from sklearn.metrics import f1_score

from tlfcc import TLFCC, Predictions, published
from tlfcc._reproduce.figures import SOLVERS
from tlfcc._reproduce.results import read_results
from tlfcc.baselines import EM, Isotonic
from tlfcc.metrics import brier_score, ece
from tlfcc.simulate import PRESETS, MulticlassSimulator

warnings.simplefilter("ignore")


class Population:
    """A published set, with the simulators' interface."""

    def __init__(self, name):
        self.rows, self.labels, _ = published.load(name)
        self.n_classes = self.labels.max() + 1

    def weights(self, prior):
        weights = (prior / np.bincount(self.labels))[self.labels]
        return weights / weights.sum()

    def sample(self, n, prior, rng):
        chosen = rng.choice(len(self.labels), n, p=self.weights(prior))
        return self.rows[chosen], self.labels[chosen]

    def accuracy(self, prior):
        return self.weights(prior) @ (self.rows.predicted == self.labels)

    def precision(self, prior):
        weights, predicted = self.weights(prior), self.rows.predicted
        return np.bincount(predicted, weights * (predicted == self.labels)) / np.bincount(predicted, weights)


SETTINGS = {  # name: classes, source rows, target rows
    "D1-D6": (2, 2000, 2000),
    "simulated, 10 classes": (10, 3000, 3000),
    "imdb": (2, 2000, 10_000),
    "mhist_resnet50": (2, 400, 300),
    "agnews_gpt2": (4, 2000, 2000),
    "cifar10_resnet20": (10, 5000, 2000),
    "20news": (20, 3000, 2000),
    "cifar100_resnet110": (100, 5000, 3000),
}
FAILURES = ("unseen class", "logits / 1.5", "logits * 1.5")
FACTORS = (0.5, 0.75, 1.5)
population = cache(Population)
ten_classes = cache(lambda: MulticlassSimulator(10, seed=0))


def shifted_pair(name, seed, shift):
    """A uniform source, and a target with a long tail of 10 in a random order."""
    n_classes, n_source, n_target = SETTINGS[name]
    rng = np.random.default_rng(seed)
    if name == "D1-D6":
        model = list(PRESETS.values())[seed % 6]
    else:
        model = ten_classes() if name.startswith("simulated") else population(name)
    prior = 10.0 ** -rng.permutation(np.linspace(0, 1, n_classes))
    prior /= prior.sum()
    source, (target, _) = (
        model.sample(n_source, np.ones(n_classes) / n_classes, rng),
        model.sample(n_target, prior, rng),
    )
    return model, prior, target, TLFCC(shift=shift).fit(*source).adapt(target)


def alarms(calibrator):
    p_value = calibrator.check_assumption().p_value
    return {"p < 0.05": float(p_value < 0.05), "p < 0.001": float(p_value < 0.001)}


def coverage(shift, name, seed):
    model, prior, target, calibrator = shifted_pair(name, seed, shift)
    found = calibrator.intervals(0.9, seed)

    def covers(interval, truth):
        return float(np.mean((interval[0] <= truth) & (truth <= interval[1])))

    result = {
        "accuracy": covers(found.accuracy, model.accuracy(prior)),
        "precision": covers(found.precision, model.precision(prior)),
        "class mix": covers(found.class_mix, prior),
        "accuracy width": float(np.ptp(found.accuracy)),
    }
    if isinstance(model, Population):
        average = "binary" if model.n_classes == 2 else "macro"
        truth = f1_score(model.labels, model.rows.predicted, average=average, sample_weight=model.weights(prior))
        result["F1"] = covers(calibrator.performance(0.9, seed=seed).loc["f1", ["low", "high"]].tolist(), truth)
    if hasattr(model, "curve"):  # at the grid points nearest to 100 target rows
        at = np.searchsorted(found.grid, target.confidence[:100]).clip(max=len(found.grid) - 1)
        result["curve"] = covers(np.array(found.curve)[:, at], model.curve(found.grid[at], prior))
    return result | alarms(calibrator)


def broken_pair(failure, seed):
    """CIFAR-10 predictions with a long-tailed target that also breaks label shift."""
    cifar, rng = population("cifar10_resnet20"), np.random.default_rng(seed)
    before, after = np.ones(10), 10.0 ** -rng.permutation(np.linspace(0, 1, 10))
    known = np.arange(10)
    if failure == "unseen class":  # its column is removed, and it is a fifth of the target
        new = seed % 10
        known, before[new], after[new] = np.delete(known, new), 0, 0
        after[new] = after.sum() / 4
    (source, labels), (target, truth) = cifar.sample(5000, before, rng), cifar.sample(2000, after, rng)
    scale = {"unseen class": 1, "logits / 1.5": 1 / 1.5, "logits * 1.5": 1.5}[failure]
    source, target = (np.log(rows.probs[:, known]) for rows in (source, target))
    return Predictions.from_logits(source, known), labels, Predictions.from_logits(scale * target, known), truth


def failure(name, seed):
    source, labels, target, truth = broken_pair(name, seed)
    methods = {key: TLFCC(**arguments) for key, arguments in SOLVERS.items() if key != "paper-interpolated"}
    methods |= {
        "tlfcc, any": TLFCC(),
        "isotonic": Isotonic(),
        "BCTS + EM": EM(),
        "tlfcc, unseen=True": TLFCC(unseen=True),
    }
    chances = {k: method.fit(source, labels).adapt(target).predict_confidence(target) for k, method in methods.items()}
    found, chance = alarms(methods["tlfcc, any"]), methods["tlfcc, any"].label_chance(target, 100)
    known = np.where(np.random.default_rng([seed, 1]).random(len(truth)) < chance, truth, None)
    chances["tlfcc, 100 labels"] = (
        methods["tlfcc, any"].adapt(target, labels=known, label_chance=chance).predict_confidence(target)
    )
    chances["uncalibrated"], correct = target.confidence, target.predicted == truth
    return found | {
        f"{k}: {metric.__name__}": metric(v, correct) for k, v in chances.items() for metric in (ece, brier_score)
    }


def contrast(name, seed):
    """The logits times each factor, with no change of mix: the default's errors, and those of not adapting."""
    n_classes, n_source, n_target = SETTINGS[name]
    model, rng = ten_classes() if name.startswith("simulated") else population(name), np.random.default_rng(seed)
    source, (target, truth) = (model.sample(n, np.ones(n_classes) / n_classes, rng) for n in (n_source, n_target))
    ours, alone, right = TLFCC().fit(*source), TLFCC(shift="label").fit(*source), target.predicted == truth
    alone.adapt(class_mix=alone.source_class_mix_)
    found = {}
    for factor in FACTORS:
        rows = Predictions.from_probs((scaled := target.probs**factor) / scaled.sum(axis=1, keepdims=True))
        posterior = ours.adapt(rows)._adapted.target.posterior
        found[f"{factor}: found"] = posterior.chances @ [bool(x.prior.hypothesis.contrast) for x in posterior.modes]
        for key, calibrator in (("tlfcc", ours), ("alone", alone)):
            found[f"{factor}: {key}"] = ece(calibrator.predict_confidence(rows), right)
    return found


PARTS = {  # name: measure, settings, share of the repeats
    "label": (partial(coverage, "label"), SETTINGS, 1),
    "any": (partial(coverage, "any"), SETTINGS, 1 / 3),
    "failure": (failure, FAILURES, 1 / 6),
    "contrast": (contrast, list(SETTINGS)[1:-1], 1 / 15),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=150, help="for label; the others get a share, of at least 10")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    stored = RESULTS / "uncertainty.json"
    results = read_results(stored)["results"] if stored.exists() else {}
    results["settings"] = SETTINGS
    with ProcessPoolExecutor(args.jobs) as pool:
        for part in args.parts:
            measure, names, share = PARTS[part]
            results[part] = {}
            for name in names:
                runs = list(pool.map(partial(measure, name), range(max(10, round(args.repeats * share))), chunksize=5))
                means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
                results[part][name] = {"repeats": len(runs), **means}
                print(part, name, {key: round(value, 3) for key, value in means.items()}, flush=True)
            save("uncertainty", results, command=f"python benchmarks/uncertainty.py --repeats {args.repeats}")


if __name__ == "__main__":
    main()
