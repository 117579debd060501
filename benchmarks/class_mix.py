"""The class mix and its intervals, against QuaPy's KDEy and its bootstrap.

python benchmarks/class_mix.py          reruns tlfcc, and any rival that has no stored result
python benchmarks/class_mix.py --all    reruns everything; needs benchmarks/requirements.txt
"""

import argparse
import warnings
from functools import partial

import numpy as np
from common import read_stored, save, versions
from peers import StructuredScalingEM, kdey, kdey_bootstrap
from tqdm import tqdm

from tlfcc import TLFCC, published
from tlfcc._data.shifts import stratified
from tlfcc.baselines import EM

SETS = ("imdb", "agnews_gpt2", "pathmnist_resnet50", "cifar10_resnet20")
SETTINGS = {"runs": 30, "source_rows": 1000, "target_rows": 500, "level": 0.9}


def draw(labels, rng):
    """Source rows, other rows as a target, and the mix that the target's classes were drawn from."""
    rest, source = stratified(labels, SETTINGS["source_rows"] / len(labels), rng)
    mix = rng.dirichlet(np.ones(labels.max() + 1))
    pools = [rest[labels[rest] == k] for k in range(len(mix))]
    counts = rng.multinomial(SETTINGS["target_rows"], mix)
    return source, np.concatenate([rng.choice(p, n, replace=n > len(p)) for p, n in zip(pools, counts)]), mix


def ours(shift, source, labels, target, rng):
    fitted = TLFCC(shift=shift).fit(source, labels).adapt(target)
    return fitted.class_mix_, fitted.intervals(SETTINGS["level"]).class_mix


def baseline(build, source, labels, target, rng):
    return build().fit(source, labels).adapt(target).class_mix_, None


def quapy(draws, source, labels, target, rng):
    estimates = kdey_bootstrap(source, labels, target, *draws, rng)
    ends = np.quantile(estimates, [(1 - SETTINGS["level"]) / 2, (1 + SETTINGS["level"]) / 2], axis=0)
    return kdey(source, labels, target)(np.arange(len(target))), ends


METHODS = {
    "TLFCC label": partial(ours, "label"),
    "TLFCC auto": partial(ours, "any"),
    "KDEy, target resampled": partial(quapy, (1, 200)),
    "KDEy, both resampled": partial(quapy, (25, 4)),
    "BCTS + EM": partial(baseline, EM),
    "SMS + EM": partial(baseline, StructuredScalingEM),
}


def errors(estimate, ends, mix):
    """In percent: the total variation and, as means over classes, coverage, width and the interval score."""
    found = {"error": np.abs(estimate - mix).sum() / 2}
    if ends is not None:
        low, high = ends
        miss = np.maximum(low - mix, 0) + np.maximum(mix - high, 0)
        found |= {"coverage": miss == 0, "width": high - low, "score": high - low + 2 * miss / (1 - SETTINGS["level"])}
    return {name: round(100 * float(np.mean(value)), 3) for name, value in found.items()}


def measure(method, probs, labels):
    """Each of the errors in each run."""
    runs = []
    for seed in range(SETTINGS["runs"]):
        source, target, mix = draw(labels, rng := np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore"):
            runs.append(errors(*method(probs[source], labels[source], probs[target], rng), mix))
    return {name: [run[name] for run in runs] for name in runs[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--all", action="store_true", help="rerun the rivals too")
    args = parser.parse_args()
    results = read_stored("class_mix")
    if args.all or not results or results["settings"] != SETTINGS:
        results = {"settings": SETTINGS, "rivals": versions("quapy", "probmetrics"), "errors": {}}
    for name in tqdm(SETS, disable=None):
        predictions, labels = published.load(name)[:2]
        found = results["errors"].setdefault(name, {})
        for key, method in METHODS.items():
            if method.func is ours or key not in found:
                found[key] = measure(method, np.asarray(predictions.probs, dtype=float), labels)
        save("class_mix", results, command="python benchmarks/class_mix.py --all")


if __name__ == "__main__":
    main()
