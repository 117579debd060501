"""The real error within each grade, what planned labels buy, and what each kind of cut costs.

python benchmarks/verdicts.py    reads natural/*.npz under TLFCC_DATA, and stores the results

Each file holds one model's `source` probabilities and `source_labels`, and its `target`, `target_labels` and `site`.
"""

import copy
import sys
import time
import warnings
from functools import partial

import numpy as np
from common import best_times, save

from tlfcc import TLFCC, assess
from tlfcc._data.local_data import local_path
from tools.testing import toy_rows

SETTINGS = {"labels": 500, "least_rows": 12_000, "runs": 20, "advice_runs": 3, "recall": 0.9}


def sites(folder):
    """Each site's family, name, fitted calibrators by `shift`, rows and labels."""
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as found:
            source, target = found["source"].astype(float), found["target"].astype(float)
            fitted = {shift: TLFCC(shift=shift).fit(source, found["source_labels"]) for shift in ("any", "label")}
            for i, name in enumerate(found["sites"].tolist()):
                rows = found["site"] == i
                yield path.stem, name, fitted, target[rows], found["target_labels"][rows].astype(int)


def graded(calibrator, rows, truth):
    """The grade and the check, and the errors in points."""
    verdict, mix = assess(calibrator), np.bincount(truth, minlength=rows.shape[1]) / len(truth)
    return {
        "grade": verdict.grade,
        "check": verdict.status,
        "accuracy": round(100 * abs(calibrator.accuracy_ - np.mean(rows.argmax(axis=1) == truth)), 3),
        "share": round(100 * np.abs(calibrator.class_mix_ - mix).max(), 3),
    }


def labelled(calibrator, rows, truth, chance, rng):
    """A copy that is adapted with labels drawn by these chances, and which rows had one."""
    chosen = rng.random(len(truth)) < chance
    return copy.copy(calibrator).adapt(rows, labels=np.where(chosen, truth, None), label_chance=chance), chosen


def plan_against_uniform(calibrator, rows, truth, rng):
    """For the site's rarest class in the source: the interval's width, the error, the coverage and the cases found."""
    k, n, out = int(calibrator.source_class_mix_.argmin()), SETTINGS["labels"], {}
    plans = {"planned": calibrator.label_chance(rows, n, positive=k), "uniform": np.full(len(truth), n / len(truth))}
    for name, chance in plans.items():
        runs, share = [], np.mean(truth == k)
        for _ in range(SETTINGS["runs"]):
            found, chosen = labelled(calibrator, rows, truth, chance, rng)
            low, high = (end[k] for end in found._adapted.share_intervals(0.9)[2])
            errors = 100 * np.array([high - low, abs(found.class_mix_[k] - share), low <= share <= high])
            runs.append([*errors, (truth[chosen] == k).sum()])
        out[name] = dict(zip(("width", "error", "covered", "cases"), np.mean(runs, axis=0).round(3)))
    return out


def cut_seconds():
    """Processor seconds for each kind of cut on a freshly adapted calibrator, so with its draws."""
    out = {}
    for n_classes in (2, 10, 100):
        fitted = TLFCC().fit(*toy_rows(20_000, np.ones(n_classes), 0))
        summary = fitted.summarize(toy_rows(100_000, 0.1 ** np.linspace(0, 1, n_classes), 1)[0])
        fresh = [copy.copy(fitted).adapt(summary) for _ in range(3 * 7)]

        def cut(fresh=fresh, **goal):
            fresh.pop().select(positive=1, **goal)

        goals = {"precision": 0.5, "recall": 0.9, "share": 0.05}
        out[n_classes] = best_times(
            {name: partial(cut, **{name: x}) for name, x in goals.items()}, 7, time.process_time
        )
    return out


def main():
    if (folder := local_path("natural")) is None:
        return "set TLFCC_DATA to a folder that holds natural/*.npz"
    rng, results = np.random.default_rng(0), {"any": [], "label": [], "advised": [], "plans": [], "recall": {}}
    for family, name, fitted, rows, truth in sites(folder):
        print(family, name, flush=True)
        for shift, calibrator in fitted.items():
            results[shift].append({"family": family, **graded(calibrator.adapt(rows), rows, truth)})
        if n_labels := assess(calibrator := fitted["any"]).labels_needed:
            chance = calibrator.label_chance(rows, n_labels)
            for _ in range(SETTINGS["advice_runs"]):
                found, _ = labelled(calibrator, rows, truth, chance, rng)
                results["advised"].append({"labels": n_labels, **graded(found, rows, truth)})
        if len(truth) >= SETTINGS["least_rows"]:
            results["plans"].append(
                {"family": family, "site": name, **plan_against_uniform(calibrator, rows, truth, rng)}
            )
        if family == "mammography":
            calibrator.adapt(rows, class_mix=np.bincount(truth) / len(truth))
            taken = calibrator.select(recall=SETTINGS["recall"], positive=1)(rows)
            results["recall"][name] = {"found": taken[truth == 1].mean(), "taken": taken.mean()}
    save("verdicts", {"settings": SETTINGS, **results, "seconds": cut_seconds()})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(main())
