"""Store one of each thing in the current format, with the answers that it gives.

Run `python tools/fixtures.py` once for each new format. It refuses to replace a folder that exists.
"""

import gzip
import json
import pickle
import warnings

import numpy as np

from tlfcc import TLFCC, Monitor, MultiLabel, Predictions, Rule, Segments, Summary
from tlfcc._base.documents import VERSION
from tools.cells import ROOT

FIXTURES = ROOT / "nbs/fixtures"
DATA = dict(np.load(FIXTURES / "v2/rows.npz"))
ESTIMATES = ["accuracy_", "precision_", "class_mix_", "unseen_share_", "calibration_error_", "mean_confidence_"]
SEGMENTS = ["own", "few", "none"]

CASES = {  # name: the kind of rows, the parameters, and what is known of the target
    "vectors": ("vectors", {}, {}),
    "vectors_labels": ("vectors", {"unseen": True}, {"labels": True}),
    "rounded": ("rounded", {"shift": "label"}, {}),
    "large_margins": ("large", {}, {}),
    "top": ("top", {}, {"class_mix": [0.6, 0.3, 0.1]}),
    "binary": ("binary", {"threshold": 0.3}, {"labels": True}),
    "paper": ("top", {"solver": "paper"}, {}),
}


def rows_of(kind, part):
    """Simulated rows in one form, and their labels. The target's scores have moved."""
    family = "binary" if kind == "binary" else "vectors"
    probs, labels = DATA[f"{family}_{part}"].astype(float), DATA[f"{family}_{part}_labels"]
    if kind == "binary":
        return probs if part == "source" else probs**0.8, labels
    logits = np.log(probs.clip(1e-30)) + [0, part != "source", 0]
    rows = Predictions.from_logits(logits * (500 if kind == "large" else 1))
    if kind == "top":
        return Predictions(rows.confidence, rows.predicted), labels
    return rows.probs.round(2) if kind == "rounded" and part != "source" else rows, labels


def tags_of(scores):
    """Two tags: a binary score's class, and its other class in the rows taken backwards."""
    return np.column_stack([scores, 1 - scores[::-1]])


def holders():
    """A monitor with late labels and a new model, segments with many, few and no source rows, and tags."""
    (source, known), (rows, labels) = rows_of("binary", "source"), rows_of("binary", "target")
    monitor = Monitor(TLFCC().fit(source, known), reach=2)
    for month, batch in enumerate(np.split(rows, 3), 1):
        monitor.update(batch, name=f"2025-0{month}")
        monitor.add_labels(f"2025-0{month}", batch[:40], np.split(labels, 3)[month - 1][:40])
    monitor.switch(TLFCC(threshold=0.3).fit(source, known)).update(rows[:300], name="2025-04")
    by = np.where(np.arange(len(source)) < 40, "few", np.where(np.arange(len(source)) % 2, "own", "rest"))
    segments = Segments(TLFCC()).fit(np.where(by == "own", source**3, source), known, by=by)
    segments.adapt(rows, by=np.resize(SEGMENTS, len(rows)))
    tags = MultiLabel(TLFCC()).fit(tags_of(source), tags_of(known)).adapt(tags_of(rows))
    return {f"{type(thing).__name__.lower()}.json": ("binary", thing) for thing in (monitor, segments, tags)}


def make():
    """Each thing by its file's name, with the kind of rows that it reads."""
    things = {}
    for name, (kind, params, known) in CASES.items():
        rows, labels = rows_of(kind, "target")
        labels = np.where(np.arange(len(labels)) % 10, None, labels) if "labels" in known else None
        calibrator = TLFCC(**params).fit(*rows_of(kind, "source"))
        things[f"{name}.json"] = kind, calibrator.adapt(rows, class_mix=known.get("class_mix"), labels=labels)
        if name == "vectors_labels":
            things["summary.json"] = things["summary.pkl.gz"] = kind, calibrator.summarize().update(rows, labels=labels)
    binary = things["binary.json"][1]
    return (
        things
        | holders()
        | {
            "calibrator.pkl.gz": things["top.json"],
            "rule.pkl.gz": ("binary", binary.select(recall=0.8, positive=1)),
        }
    )


def answers(thing, kind):
    """What a stored thing must always give, as flat lists of numbers."""
    rows = rows_of(kind, "target")[0][:12]
    if isinstance(thing, Summary):
        found = {"rows": thing.n_rows, "labels": thing._counts.labelled.weight.sum()}
    elif isinstance(thing, Monitor):
        found = dict(thing.history[["rows", "labels", "model", "accuracy", "initial_accuracy", "share_1", "low_1"]])
    elif isinstance(thing, Segments):
        found = {"proba": thing.predict_proba(rows, by=SEGMENTS * 4), "mix": [thing[x].class_mix_ for x in thing]}
    elif isinstance(thing, MultiLabel):
        found = {"proba": thing.predict_proba(tags_of(rows)), "mix": [thing[tag].class_mix_ for tag in thing]}
    elif isinstance(thing, Rule):
        found = {"taken": thing(rows), "score": thing.score(rows), "cut": [thing.threshold, thing.score_threshold]}
        found |= {name: list(getattr(thing, name)) for name in ("precision", "recall", "share", "missed")}
    else:
        found = {name: getattr(thing, name) for name in [*ESTIMATES, "source_class_mix_", "n_target_"]}
        found |= {"confidence": thing.predict_confidence(rows), "curve": thing.curve(np.linspace(0.4, 1, 7))}
        found["check"] = thing.check_assumption().p_value
        if kind != "top":
            found["proba"] = thing.predict_proba(rows)
    return {name: np.ravel(values).astype(float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    things, expected = make(), {}
    (folder := FIXTURES / f"v{VERSION}").mkdir()
    for file, (form, stored) in things.items():
        if file.endswith(".json"):
            stored.save(folder / file)
        else:
            (folder / file).write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
        expected[file] = {"kind": form, "answers": answers(stored, form)}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")
