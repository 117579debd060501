"""Measure what each statistical constant is worth, by setting it to other values.

    python benchmarks/constants.py [NAME ...] [--runs 1]

Every value of a constant meets the same samples: draws from published sets as in uncertainty.py, or the first sites
of the families in real_shifts.py. The calibrator is the default, with shift="any".
"""

import argparse
import copy
from functools import cache
from itertools import islice
from unittest import mock

import numpy as np
import real_families
import real_shifts
from common import read_stored, save
from sklearn.metrics import roc_auc_score
from uncertainty import population

from tlfcc import TLFCC, Predictions
from tlfcc._model import constants

SETS = ("imdb", "mhist_resnet50", "agnews_gpt2", "pathmnist_resnet50", "cifar10_resnet20", "20news")
SEVERAL, FAMILIES = SETS[2:5], real_families.names()


def long_tail(n_classes, rng):
    prior = 10.0 ** -rng.permutation(np.linspace(0, 1, n_classes))
    return prior / prior.sum()


def unchanged(rows):
    return rows


def adapted(name, rng, n_source, n_target, form=unchanged, later=unchanged):
    model = population(name)
    prior = long_tail(model.n_classes, rng)
    source, labels = model.sample(n_source, np.ones(model.n_classes), rng)
    return model, prior, TLFCC().fit(form(source), labels).adapt(later(form(model.sample(n_target, prior, rng)[0])))


def brier(n_source, n_target, form=unchanged, later=unchanged):
    def measure(name, rng):
        model, prior, calibrator = adapted(name, rng, n_source, n_target, form, later)
        errors = calibrator.predict_confidence(later(form(model.rows))) - (model.rows.predicted == model.labels)
        return model.weights(prior) @ errors**2

    return measure


def top_labels(rows):
    return Predictions(rows.confidence, rows.predicted)


def softer(rows):
    scaled = rows.probs ** (1 / 1.5)
    return Predictions.from_probs(scaled / scaled.sum(axis=1, keepdims=True))


def share_error(share):
    """One class is struck from the outputs and the source, and has this share of the target."""

    def measure(name, rng):
        model = population(name)
        new, before, after = rng.integers(model.n_classes), np.ones(model.n_classes), long_tail(model.n_classes, rng)
        known, before[new], after[new] = np.delete(np.arange(model.n_classes), new), 0, 0
        after = after / after.sum() * (1 - share) + share * (before == 0)
        (source, labels), (target, _) = model.sample(2000, before, rng), model.sample(2000, after, rng)
        source, target = (Predictions.from_logits(np.log(x.probs[:, known] + 1e-300), known) for x in (source, target))
        return abs(TLFCC(unseen=True).fit(source, labels).adapt(target).unseen_share_ - share)

    return measure


def drawn(measure, sets):
    def figure(runs):
        return np.mean([measure(s, np.random.default_rng([i, run])) for i, s in enumerate(sets) for run in range(runs)])

    return figure


@cache
def fitted(name):
    family = real_families.load(name)
    return family, TLFCC().fit(*family.source), real_shifts.not_adapted(family.source)


def real(condition, families=FAMILIES):
    """The Brier score over that of not adapting, in each family's first trials. The source's map is not refitted."""

    def ratios(name, runs):
        family, calibrator, alone = fitted(name)
        for _, target, told in islice((t for t in real_shifts.trials(family) if t[0] == condition), runs):
            probs = copy.copy(calibrator).adapt(target.probs, **told).predict_proba(target.probs)
            answers = real_shifts.implied(target.probs, probs), alone(target.probs)
            yield np.divide(*(real_shifts.scores(answer, target, told)["brier"] + 0.1 for answer in answers))

    return lambda runs: np.exp(np.mean([np.log(ratio) for name in families for ratio in ratios(name, runs)]))


def labelled_error(runs):
    """The error in the accuracy with 100 labels, in each family's first trials."""
    errors = []
    for family, calibrator, _ in map(fitted, FAMILIES):
        for _, target, told in islice((t for t in real_shifts.trials(family) if t[0] == "100 labels"), runs):
            accuracy = copy.copy(calibrator).adapt(target.probs, **told).accuracy_
            errors.append(abs(accuracy - np.mean(target.probs.argmax(axis=1) == target.labels)))
    return np.mean(errors)


def labelled_area_error(runs):
    """The error in the AUC with 100 labels, in the first trials of each family of three classes or more."""
    errors = []
    for family, calibrator, _ in map(fitted, VECTORS):
        for _, target, told in islice((t for t in real_shifts.trials(family) if t[0] == "100 labels"), runs):
            if len(np.unique(target.labels)) == target.probs.shape[1]:
                table = copy.copy(calibrator).adapt(target.probs, **told).performance()
                truth = np.mean([roc_auc_score(target.labels == k, score) for k, score in enumerate(target.probs.T)])
                errors.append(abs(table.loc["roc_auc", "estimate"] - truth))
    return np.mean(errors)


def precision_error(name, rng):
    model, prior, calibrator = adapted(name, rng, 300, 1000)
    return np.abs(calibrator.precision_ - model.precision(prior)).mean()


BINARY, VECTORS = ([name for name in FAMILIES if (fitted(name)[0].source.probs.shape[1] == 2) == two] for two in (1, 0))
FIGURES = {
    "Brier ratio, as found": real("as found"),
    "Brier ratio, remixed": real("remixed"),
    "Brier ratio, two classes": real("as found", BINARY),
    "Brier ratio, more classes": real("as found", VECTORS),
    "Brier ratio, 100 labels": real("100 labels"),
    "Brier, label shift": drawn(brier(300, 1000), SETS),
    "Brier, label shift, top labels": drawn(brier(300, 1000, top_labels), SETS),
    "Brier, logits over 1.5": drawn(brier(3000, 2000, later=softer), SETS),
    "Accuracy error, 100 labels": labelled_error,
    "AUC error, 100 labels": labelled_area_error,
    "Precision error, label shift": drawn(precision_error, SETS),
    "Share error, 10% new": drawn(share_error(0.1), SEVERAL),
    "Share error, none new": drawn(share_error(0), SEVERAL),
}
FOUND, REMIXED, TWO, MORE, LABELLED, SHIFTED, TOP, SOFTER, ACCURACY, AREA, PRECISION, *NEW = FIGURES
TRIALS = {  # constant: figures, the factor by which it is divided and multiplied, and the columns of a table to scale
    "MIXES": ([REMIXED, SHIFTED], 3, [1]),
    "CHANGES, chances": ([FOUND, SHIFTED], 3, [0]),
    "CHANGES, scales": ([FOUND, REMIXED], 2, [1, 2, 3, 4, 5, 6]),
    "VARIANTS, rise in the slope": ([FOUND], 3, [3]),
    "MEANING_SCALES": ([LABELLED], 3, None),
    "SOFTENING": ([FOUND], 3, None),
    "STRETCH": ([TWO], 3, None),
    "CONTRAST_SPREAD": ([SOFTER, SHIFTED], 3, None),
    "STRAY_ROWS": ([SOFTER, SHIFTED], 10, None),
    "CLASS_MOVE": ([MORE], 3, None),
    "INFLOW": ([MORE], 3, None),
    "CLASS_TILT": ([MORE], 3, None),
    "MODEL_ROWS": ([ACCURACY], 10, None),
    "OVERRULED_ROWS": ([ACCURACY], 10, None),
    "RANK_ROWS": ([AREA], 10, None),
    "RANK_SHAPE": ([AREA], 4, None),
    "NEW_CLASSES, share": (NEW, 3, [1]),
    "NEW_SCALES": (NEW, 3, None),
    "CELL_ROWS": ([PRECISION], 4, None),
    "GROUP_ROWS": ([PRECISION], 4, None),
    "CURVE_SCALES": ([TOP], 4, None),
    "TOUCH_UP_SCALES": ([SHIFTED], 4, None),
    "LINK_SCALES": ([SHIFTED], 4, None),
    "MATRIX_SCALES": ([SHIFTED], 4, None),
    "SCALE_WEIGHT": ([SHIFTED], 10, None),
}


def scaled(value, factor, columns):
    if columns:
        return tuple(tuple(x * factor if i in columns else x for i, x in enumerate(row)) for row in value)
    if isinstance(value, tuple):
        return tuple(x * factor for x in value)
    return max(1, round(value * factor)) if isinstance(value, int) and value > 1 else value * factor


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(TRIALS))
    parser.add_argument("--runs", type=int, default=1, help="for each set or family")
    args = parser.parse_args()
    results, plain = {k: v for k, v in (read_stored("constants") or {}).items() if k in TRIALS}, {}
    for title in args.names:
        figures, factor, columns = TRIALS[title]
        value = getattr(constants, name := title.split(",")[0])
        plain |= {key: FIGURES[key](args.runs) for key in figures if key not in plain}
        rows = {key: [plain[key]] for key in figures}
        for other in (1 / factor, factor):
            with mock.patch.object(constants, name, scaled(value, other, columns)):
                for key in figures:
                    rows[key].append(FIGURES[key](args.runs))
        results[title] = {"value": value, "factor": factor, "runs": args.runs, "figures": rows}
        print(title, {key: np.round(100 * np.array(row), 2).tolist() for key, row in rows.items()}, flush=True)
        save("constants", results, command=f"python benchmarks/constants.py --runs {args.runs}")


if __name__ == "__main__":
    main()
