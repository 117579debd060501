"""Every solver and baseline, on published predictions and on classifiers trained here.

python benchmarks/accuracy.py            reruns tlfcc's own solvers, and any other method that has no stored result
python benchmarks/accuracy.py --all      retrains the classifiers and reruns everything; needs requirements.txt
python benchmarks/accuracy.py --methods "TLFCC auto" --sets imdb "digits, forest"
"""

import argparse
import shutil
import warnings
from functools import cache, partial

import numpy as np
from common import read_stored, save, versions
from peers import StructuredScalingEM
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from tlfcc import TLFCC, Predictions, published
from tlfcc._base.atomic import atomic_path
from tlfcc._data.download import cache_dir
from tlfcc._data.shifts import hold_out, stratified
from tlfcc._review.comparison import peers, readings, score, solvers, standard_trials

CACHE = cache_dir() / "accuracy"
OURS = ("TLFCC label", "TLFCC auto", "TLFCC joint", "TLFCC pooled")  # Algorithm 1's scores are kept like a baseline's
SEEDS = range(5)
TRAIN_SHARE = 0.3
SKEW = 10  # in a skewed training set, the last class keeps a tenth of its rows
DATA = {"dry_bean": None, "german_credit": None, "digits": None, "mnist": "test", "usps": "train"}  # official parts
MODELS = {
    "boosted trees": lambda: HistGradientBoostingClassifier(random_state=0),
    "forest": lambda: RandomForestClassifier(random_state=0),
    "naive Bayes": GaussianNB,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
}
SKEWED = ("boosted trees", "logistic")


@cache
def features(data):
    """Training inputs and labels, then the other rows'. Images are reduced to 40 principal components."""
    if data == "digits":
        inputs, labels = load_digits(return_X_y=True)
    else:
        from tlfcc.train._datasets import load_dataset

        loaded = load_dataset(data, DATA[data])
        inputs, labels = np.asarray(loaded.inputs, dtype=float), np.asarray(loaded.labels)
    rest, first = stratified(labels, TRAIN_SHARE, np.random.default_rng(0))
    if inputs.ndim > 2:
        inputs = inputs.reshape(len(inputs), -1)
        inputs = PCA(40, random_state=0).fit(inputs[first]).transform(inputs)
    return inputs[first], labels[first], inputs[rest], labels[rest]


def train(data, model, skewed):
    """A classifier's probabilities on the rows that it was not trained on, and their labels."""
    inputs, labels, rest, rest_labels = features(data)
    if skewed:
        counts = np.bincount(labels)
        kept = hold_out(labels, np.ceil(counts * np.geomspace(1, 1 / SKEW, len(counts))), np.random.default_rng(0))[1]
        inputs, labels = inputs[kept], labels[kept]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MODELS[model]().fit(inputs, labels).predict_proba(rest), rest_labels


def trained(data, model, skewed):
    """`train`'s result, from the cache if it is there."""
    path = CACHE / f"{data}-{'skewed-' * skewed}{model.replace(' ', '-')}.npz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        probs, labels = train(data, model, skewed)
        with atomic_path(path) as temporary:
            np.savez(temporary, probs=probs, labels=labels)
    with np.load(path) as stored:
        return Predictions.from_probs(stored["probs"]), stored["labels"]


def methods(whole_vectors, n_classes):
    """Every method that takes this kind of input."""
    rivals = peers(whole_vectors, n_classes) | ({"SMS + EM": StructuredScalingEM()} if whole_vectors else {})
    return {"TLFCC label": TLFCC(shift="label")} | solvers() | readings() | rivals


def all_sets():
    """For each set's name: its origin, and a function that gives its predictions and labels."""
    sets = {name: ("published", partial(published.load, name)) for name in published.names()}
    for data in DATA:
        sets |= {f"{data}, {model}": ("trained", partial(trained, data, model, False)) for model in MODELS}
        sets |= {f"{data}, skewed {model}": ("trained", partial(trained, data, model, True)) for model in SKEWED}
    return sets


def measure(method, predictions, labels, trials, vectors):
    """For each metric, in percent: its mean for each shift, and for each seed."""
    runs = [[score(method, predictions, labels, trial, vectors) for trial in shifts.values()] for shifts in trials]
    tables = {metric: 100 * np.array([[run[metric] for run in row] for row in runs]) for metric in runs[0][0]}
    return {metric: {"shifts": t.mean(0).round(3), "seeds": t.mean(1).round(3)} for metric, t in tables.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--all", action="store_true", help="rerun the baselines too")
    parser.add_argument("--methods", nargs="+", choices=list(methods(True, 2)), metavar="NAME")
    parser.add_argument("--sets", nargs="+", choices=list(all_sets()), metavar="NAME")
    args = parser.parse_args()
    if args.all:
        shutil.rmtree(CACHE, ignore_errors=True)
    results = read_stored("accuracy") or {"sets": {}, "errors": {}}
    for name in tqdm(args.sets or all_sets(), disable=None):
        origin, load = all_sets()[name]
        predictions, labels = load()[:2]
        whole, n_classes = predictions.probs is not None, int(labels.max()) + 1
        trials = [dict(standard_trials(labels, np.random.default_rng(seed))) for seed in SEEDS]
        results["settings"] = {"seeds": list(SEEDS), "shifts": list(trials[0]), "train_share": TRAIN_SHARE}
        results["sets"][name] = {
            "origin": origin,
            "whole_vectors": whole,
            "rows": len(labels),
            "classes": n_classes,
            "accuracy": round(100 * (predictions.predicted == labels).mean(), 2),
        }
        errors = results["errors"].setdefault(name, {})
        raw = measure(methods(whole, n_classes)["uncalibrated"], predictions, labels, trials, False)["brier"]["seeds"]
        if "uncalibrated" in errors and not np.allclose(raw, errors["uncalibrated"]["brier"]["seeds"], 0, 0.002):
            print(f"{name}: the stored scores are of other predictions, so every method is rerun")
            errors.clear()
        for label, method in methods(whole, n_classes).items():
            if label not in errors or (label in args.methods if args.methods else args.all or label in OURS):
                if label == "SMS + EM":
                    results["rivals"] = versions("probmetrics")
                vectors = whole and getattr(method, "solver", "auto") == "auto"  # the other solvers give none
                errors[label] = measure(method, predictions, labels, trials, vectors)
        save("accuracy", results, command="python benchmarks/accuracy.py --all")


if __name__ == "__main__":
    main()
