"""Time and memory of fit + adapt + predict, beside scikit-learn's isotonic regression and QuaPy's BCTS + EM.

pip install quapy==0.2.3
python benchmarks/speed.py                               every case; stores the results
python benchmarks/speed.py --only "vectors 25,000 x 100" prints, and stores nothing
"""

import argparse
import importlib.util
import time
import warnings
from functools import partial

import numpy as np
from common import best_times, peak_megabytes, save
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.isotonic import IsotonicRegression
from threadpoolctl import threadpool_limits

from tlfcc import TLFCC, CalibrationWarning, Predictions, published
from tlfcc._inputs.classes import match_source
from tlfcc._model.tables import count_rows, count_source
from tlfcc.metrics import brier_score
from tools.testing import toy_rows

# (input, rows per domain, classes, peer).
CASES = [
    ("top", 100_000, 10, "isotonic"),
    ("top", 1_000_000, 10, "isotonic"),
    ("top", 10_000_000, 10, "isotonic"),
    ("top", 1_000_000, 20_000, None),
    ("vectors", 100_000, 10, "QuaPy"),
    ("vectors", 25_000, 100, "QuaPy"),
    ("vectors", 10_000, 1_000, "QuaPy"),
    ("vectors", 1_000_000, 10, None),
    ("vectors", 250_000, 100, None),
]
SLOW = 10  # seconds: a call that takes longer is timed once, and its memory is not traced
QUERIED = ("imdb", "cifar10_resnet20", "cifar100_resnet20", "imagenet_densenet161")


def top_labels(n_rows, mix, seed):
    """(confidence, predicted) and labels of an overconfident model whose mistakes go to nearby classes."""
    rng = np.random.default_rng(seed)
    labels, confidence = rng.choice(len(mix), n_rows, p=mix / mix.sum()), rng.beta(6, 0.7, n_rows)
    mistake = (labels + rng.integers(1, 6, n_rows)) % len(mix)
    return (confidence, np.where(rng.random(n_rows) < confidence**2, labels, mistake)), labels


def vectors(n_rows, mix, seed):
    """(probabilities,) and labels of an overconfident model."""
    probs, labels = toy_rows(n_rows, mix, seed, temperature=1.5)
    return (probs,), labels


def checked(arrays):
    return Predictions(*arrays) if len(arrays) == 2 else Predictions.from_probs(*arrays)


def ours(source, labels, target, shift="any"):
    rows = checked(target)
    return TLFCC(shift=shift).fit(checked(source), labels).adapt(rows).predict_confidence(rows)


def count_tables(source, labels, target):
    """The door checks and both domains' tables, with nothing solved or predicted."""
    classes, rows, codes = match_source(checked(source), labels)
    target_rows = classes.align(checked(target))
    source_table = count_source(rows.confidence, rows.predicted, codes, len(classes))
    return source_table, count_rows(target_rows.confidence, target_rows.predicted, len(classes))


def one_pass(source, labels, target):
    """The least that any method could do: read every input once."""
    return [array.sum() for array in (*source, labels, *target)]


def isotonic(source, labels, target):
    confidence, predicted = source
    return IsotonicRegression(out_of_bounds="clip").fit(confidence, predicted == labels).predict(target[0])


class Precomputed(ClassifierMixin, BaseEstimator):
    """A classifier whose inputs are already its probabilities, so that QuaPy pays for no model."""

    def fit(self, probs, labels):
        self.classes_ = np.arange(probs.shape[1])
        return self

    def predict_proba(self, probs):
        return probs


def quapy(source, labels, target):
    from quapy.method.aggregative import EMQ

    model = Precomputed().fit(*source, labels)
    quantifier = EMQ(model, fit_classifier=False, val_split=(*source, labels), calib="bcts").fit(*source, labels)
    return quantifier.predict_proba(*target)[np.arange(len(target[0])), target[0].argmax(axis=1)]


def run_case(kind, n_rows, n_classes, peer, repeats, clock):
    draw = top_labels if kind == "top" else vectors
    source, labels = draw(n_rows, np.ones(n_classes), seed=0)
    target, truth = draw(n_rows, np.geomspace(1, 0.1, n_classes), seed=1)
    correct = checked(target).predicted == truth
    methods = {"tlfcc": ours, "label": partial(ours, shift="label")}
    methods |= {peer: {"isotonic": isotonic, "QuaPy": quapy}[peer]} if peer else {}
    floors = {"one pass": one_pass} | ({"count tables": count_tables} if peer == "isotonic" else {})
    calls = {name: partial(function, source, labels, target) for name, function in (methods | floors).items()}
    if peer == "QuaPy":
        importlib.import_module("quapy.method.aggregative")  # here, so that it counts toward no peak
    brier, seconds = {}, {}
    for name, call in calls.items():
        start, output = clock(), call()
        seconds[name] = clock() - start
        if name in methods:
            brier[name] = brier_score(output, correct)
    quick = {name: call for name, call in calls.items() if seconds[name] < SLOW}
    seconds |= {name: min(best, seconds[name]) for name, best in best_times(quick, repeats - 1, clock).items()}
    peak = {name: peak_megabytes(quick[name]) for name in ("tlfcc", peer) if name in quick}
    return {
        "input": kind,
        "rows": n_rows,
        "classes": n_classes,
        "peer": peer,
        "input_megabytes": sum(array.nbytes for array in (*source, labels, *target)) / 1e6,
        "seconds": seconds,
        "peak_megabytes": peak,
        "brier": brier,
    }


def queries(name, repeats, clock):
    """Seconds for what follows `adapt`, on halves of a published set. Each call pays for the posterior's draws."""
    rows, labels, _ = published.load(name)
    order = np.random.default_rng(0).permutation(len(labels))
    source, target = order[::2], order[1::2]

    def adapted():
        return TLFCC().fit(rows[source], labels[source]).adapt(rows[target])

    fresh, frozen, one = [adapted() for _ in range(2 * repeats)], adapted(), rows[:1]
    frozen.performance()  # so that no import is timed
    calls = {
        "fit + adapt": adapted,
        "intervals": lambda: fresh.pop().intervals(),
        "performance + select": lambda: ((calibrator := fresh.pop()).performance(), calibrator.select(0.9)),
        "1,000 single rows": lambda: [frozen.predict_confidence(one) for _ in range(1000)],
    }
    return best_times(calls, repeats, clock)


def main():
    cases = {f"{case[0]} {case[1]:,} x {case[2]:,}": case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=list(cases), metavar="CASE", help="\n".join(cases))
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each method; the best counts")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    args = parser.parse_args()
    chosen = args.only or list(cases)
    if any(cases[name][3] == "QuaPy" for name in chosen) and not importlib.util.find_spec("quapy"):
        parser.error("this benchmark needs QuaPy: pip install quapy==0.2.3")
    warnings.simplefilter("ignore", CalibrationWarning)
    clock, results = time.process_time if args.cpu else time.perf_counter, []
    for name in chosen:
        with threadpool_limits(1):
            result = run_case(*cases[name], args.repeats, clock)
        results.append(result)
        own = result["seconds"]["tlfcc"]
        times = ", ".join(f"{key} {value:.3g} s ({value / own:.2g}x)" for key, value in result["seconds"].items())
        print(f"{name}: {times}; peak MB {result['peak_megabytes']}", flush=True)
    if not args.only:
        settings = {"repeats": args.repeats, "slow": SLOW, "clock": "CPU" if args.cpu else "wall-clock"}
        command = f"python benchmarks/speed.py --repeats {args.repeats}" + " --cpu" * args.cpu
        with threadpool_limits(1):
            after = {name: queries(name, args.repeats, clock) for name in QUERIED}
        save("speed", {"settings": settings, "cases": results, "queries": after}, ["quapy", "abstention"], command)


if __name__ == "__main__":
    main()
