"""Shifts that nobody made: other sites, devices, years and topics. See real_families.py for the data.

python benchmarks/real_shifts.py                     every family at hand; CBPE needs benchmarks/requirements.txt
python benchmarks/real_shifts.py --ours              keeps CBPE's stored scores, where they are of the same rows
python benchmarks/real_shifts.py --rivals camelyon   reruns CBPE alone, on one family
"""

import argparse
import copy
import warnings
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import real_families
from common import read_stored, save, versions
from decision_peers import cbpe_estimates, fit_cbpe
from scipy.stats import binomtest, rankdata

from tlfcc import TLFCC
from tlfcc.baselines import BCTS, EM

SETTINGS = {"level": 0.9, "remixes": 3, "fewest_rows": 40, "labellings": 3, "labels": 100, "labelled_from": 1000}
LEVEL, UNTOLD = SETTINGS["level"], ("as found", "remixed")


class Answer(NamedTuple):
    """What a method says of a target. It leaves out what it does not estimate."""

    accuracy: float  # of the model's own predictions
    probs: np.ndarray | None = None
    mix: np.ndarray | None = None
    accuracy_ends: tuple | None = None
    mix_ends: tuple | None = None


def shares(rows):
    return np.bincount(rows.labels, minlength=rows.probs.shape[1]) / len(rows.labels)


def implied(raw, probs):
    """The answer that calibrated probabilities imply."""
    return Answer(probs[np.arange(len(raw)), raw.argmax(axis=1)].mean(), probs, probs.mean(axis=0))


def normalised(probs):
    return probs / probs.sum(axis=1, keepdims=True)


def ours(shift):
    def fit(source):
        fitted = TLFCC(shift=shift).fit(*source)

        def answer(raw, **told):
            cal = copy.copy(fitted).adapt(raw, **told)
            ends = cal.intervals(LEVEL)
            return Answer(cal.accuracy_, cal.predict_proba(raw), cal.class_mix_, ends.accuracy, ends.class_mix)

        return answer

    return fit


def not_adapted(source):
    scaling = BCTS().fit(*source)
    return lambda raw, **told: implied(raw, scaling.adapt(raw).predict_proba(raw))


def reweighted(source):
    """BCTS, with the classes reweighted to the mix that EM finds, or to the one that is given."""
    alone, em = not_adapted(source), EM().fit(*source)

    def answer(raw, class_mix=None):
        if class_mix is None:
            return implied(raw, em.adapt(raw).predict_proba(raw))
        return implied(raw, normalised(alone(raw).probs * class_mix / shares(source) + 1e-300))

    return answer


def aligned(source):
    """Each class's score goes to the same quantile of the source's, and then through BCTS.

    If the mix is given, the source is first reweighted to it, and so are the probabilities.
    """
    alone, order = not_adapted(source), source.probs.argsort(axis=0).T

    def answer(raw, class_mix=None):
        weights = np.ones(raw.shape[1]) if class_mix is None else class_mix / shares(source) + 1e-9
        ranks, moved = (rankdata(raw, axis=0) - 0.5) / len(raw), np.empty_like(raw)
        for k, rows in enumerate(order):
            mass = weights[source.labels[rows]]
            moved[:, k] = np.interp(ranks[:, k], (mass.cumsum() - mass / 2) / mass.sum(), source.probs[rows, k])
        return implied(raw, normalised(alone(normalised(moved + 1e-300)).probs * weights))

    return answer


def cbpe(source):
    estimator = fit_cbpe(source, ["accuracy"])

    def answer(raw):
        accuracy, *ends = cbpe_estimates(estimator, raw)["accuracy"]
        return Answer(accuracy, accuracy_ends=ends)

    return answer


def labels_alone(source):
    """The labelled rows' shares, with Wilson's intervals."""

    def counted(hits):
        return hits.mean(), *binomtest(hits.sum(), len(hits)).proportion_ci(LEVEL, "wilson")

    def answer(raw, labels):
        known = ~np.isnan(labels)
        accuracy, *ends = counted(raw[known].argmax(axis=1) == labels[known])
        mix, *mix_ends = np.transpose([counted(labels[known] == k) for k in range(raw.shape[1])])
        return Answer(accuracy, None, mix, ends, mix_ends)

    return answer


EVERY = (*UNTOLD, "told the mix", "100 labels")
METHODS = {  # name: the function that fits it, and its conditions
    "Not adapted": (not_adapted, EVERY),
    "tlfcc": (ours("any"), EVERY),
    "tlfcc, label shift": (ours("label"), EVERY),
    "BCTS + EM": (reweighted, EVERY[:3]),
    "Alignment": (aligned, EVERY[:3]),
    "CBPE": (cbpe, UNTOLD),
    "Labels alone": (labels_alone, EVERY[3:]),
}


def trials(family):
    """Each trial's condition, its target, and what the methods are told."""
    rng, n_classes = np.random.default_rng(0), family.source.probs.shape[1]
    for site in family.sites.values():
        size = len(site.labels)
        yield "as found", site, {}
        yield "told the mix", site, {"class_mix": shares(site)}
        for _ in range(SETTINGS["remixes"]):
            chance = rng.permutation(np.geomspace(1, 0.1, n_classes))[site.labels]
            if (kept := rng.random(size) < chance / chance.max()).sum() >= SETTINGS["fewest_rows"]:
                yield "remixed", site.take(kept), {}
        for _ in range(SETTINGS["labellings"] * (size >= SETTINGS["labelled_from"])):
            labels = np.where(rng.permutation(size) < SETTINGS["labels"], site.labels, np.nan)
            yield "100 labels", site, {"labels": labels}


def scores(answer, target, told):
    """In percent. The Brier score leaves out the rows whose labels were given."""
    accuracy, mix = np.mean(target.probs.argmax(axis=1) == target.labels), shares(target)
    found = {"accuracy error": abs(answer.accuracy - accuracy)}
    if answer.probs is not None:
        squares = np.square(answer.probs - np.eye(len(mix))[target.labels]).sum(axis=1) / 2
        found["brier"] = squares[np.isnan(told["labels"])] if "labels" in told else squares
    if answer.mix is not None:
        found["mix error"] = np.abs(answer.mix - mix).sum() / 2
    for name, truth, ends in (("accuracy", accuracy, answer.accuracy_ends), ("mix", mix, answer.mix_ends)):
        if ends is not None:
            low, high = ends
            found |= {f"{name} covered": (low - 1e-4 <= truth) & (truth <= high + 1e-4), f"{name} width": high - low}
    return {name: round(100 * float(np.mean(value)), 3) for name, value in found.items()}


def measure(family, method):
    """For each condition and figure, its value in each trial."""
    fit, conditions = METHODS[method]
    answer, found = fit(family.source), defaultdict(lambda: defaultdict(list))
    for condition, target, told in trials(family):
        if condition in conditions:
            for figure, value in scores(answer(target.probs, **told), target, told).items():
                found[condition][figure].append(value)
    return found


def describe(family):
    """The family's sizes, and a checksum by which a later run knows that it has the same rows."""
    labels = np.concatenate([family.source.labels, *(target.labels for _, target, _ in trials(family))])
    return {
        "classes": family.source.probs.shape[1],
        "source_rows": len(family.source.labels),
        "sites": {name: len(site.labels) for name, site in family.sites.items()},
        "digest": zlib.crc32(labels.astype("<i8").tobytes()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--ours", action="store_true", help="run everything but CBPE")
    only.add_argument("--rivals", action="store_true", help="run CBPE alone")
    parser.add_argument("families", nargs="*", default=real_families.names())
    args = parser.parse_args()
    if unknown := set(args.families) - set(real_families.names()):
        parser.error(f"there is no family {unknown.pop()!r}: choose from {', '.join(real_families.names())}")
    results = (read_stored("real_shifts") or {"families": {}, "scores": {}}) | {"settings": SETTINGS}
    if not args.ours:
        results["rivals"] = versions("nannyml")
    for name in args.families:
        family = real_families.load(name)
        if results["families"].get(name) != (about := describe(family)):
            results["families"][name], results["scores"][name] = about, {}
        for method in [key for key in METHODS if not (args.ours if key == "CBPE" else args.rivals)]:
            with warnings.catch_warnings(action="ignore"):
                found = results["scores"][name][method] = measure(family, method)
            means = [f"{key} {np.mean(values):.2f}" for key, values in found.get("as found", {}).items()]
            if means:
                print(f"{name}, {method}, as found: {', '.join(means)}", flush=True)
        save("real_shifts", results)


if __name__ == "__main__":
    main()
