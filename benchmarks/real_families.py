"""The families of real_shifts.py: one model's predictions on its labelled source, and on other sites.

A family is read from natural/NAME.npz under TLFCC_DATA. Failing that, a published one is read from its authors' files,
which are downloaded at a fixed commit unless they are in predictions/NAME/ under TLFCC_DATA.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tlfcc import published
from tlfcc._data.download import cache_dir, download
from tlfcc._data.local_data import local_path

UPA = "biomedia-mira/upa/6e1160081196cb0a6f69b897f81e3103a51f8bdf"
NANNYML = "NannyML/nannyml/4c86ee350dc541cb244f965cf555b4b2a004ae99"
CONFORMAL_LLM = "bhaweshiitk/ConformalLLM/5419c301b7aeb5c76684e0de0e401ac0258ea0ff"
AGES = ((16, 21), (22, 34), (35, 54), (55, 69))


class Sample(NamedTuple):
    probs: np.ndarray  # (n, K)
    labels: np.ndarray  # (n,)

    def take(self, rows):
        return Sample(self.probs[rows], self.labels[rows])


class Family(NamedTuple):
    source: Sample
    sites: dict[str, Sample]


def sample(scores, labels):
    """From vectors, or from the scores of class 1."""
    scores = np.asarray(scores, dtype=float)
    return Sample(np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores, np.asarray(labels, dtype=int))


def upstream(family, address):
    """The path of a file on GitHub. We have no checksum for these, so only the commit pins them."""
    name = f"predictions/{family}/{Path(address).name}"
    if (path := local_path(name)) is None:
        download(f"https://raw.githubusercontent.com/{address}", path := cache_dir() / name, None)
    return path


def mammography():
    found = {name: published.mammography(name) for name in ("A", "A_after_update", "B", "C")}
    sites = {name: sample(rows.probs, labels) for name, (rows, labels, _) in found.items()}
    return Family(sites.pop("A"), sites)


def camelyon():
    parts = ("id_val", "val", "test")
    tables = {part: pd.read_csv(upstream("camelyon", f"{UPA}/camelyon/{part}_outputs.csv")) for part in parts}
    sites = {part: sample(table["pred1"], table["label"]) for part, table in tables.items()}
    return Family(sites.pop("id_val"), sites)


def employment():
    source, later, truth = (
        pd.read_parquet(upstream("employment", f"{NANNYML}/nannyml/datasets/data/employment_MA_{part}.pq"))
        for part in ("reference", "analysis", "analysis_target")
    )
    rows = sample(later["predicted_probability"], truth["employed"])
    sites = {str(year): rows.take(later["year"] == year) for year in sorted(set(later["year"]))}
    sites |= {f"ages {low} to {high}": rows.take(later["AGEP"].between(low, high)) for low, high in AGES}
    return Family(sample(source["predicted_probability"], source["employed"]), sites)


def exam_subjects():
    """Every second subject joins the source. A question's scores are averaged over the prompts."""
    with np.load(upstream("exam_subjects", f"{CONFORMAL_LLM}/llm_probs_gpt.zip")) as archive:
        members = {Path(name).name: name for name in archive if not Path(name).name.startswith(".")}
        names = sorted(name.removesuffix("_scores") for name in members if name.endswith("_scores"))
        found = {
            n: sample(archive[members[f"{n}_scores"]].mean(axis=0), archive[members[f"{n}_targets"]]) for n in names
        }
    source = Sample(*map(np.concatenate, zip(*(found.pop(name) for name in names[::2]))))
    return Family(source, found)


PUBLISHED = {reader.__name__: reader for reader in (mammography, camelyon, employment, exam_subjects)}


def packed(path):
    with np.load(path) as found:
        target, site = sample(found["target"], found["target_labels"]), found["site"]
        sites = {str(name): target.take(site == number) for number, name in enumerate(found["sites"])}
        return Family(sample(found["source"], found["source_labels"]), sites)


def names():
    folder = local_path("natural")
    return list(dict.fromkeys([*PUBLISHED, *sorted(path.stem for path in (folder.glob("*.npz") if folder else ()))]))


def load(name):
    path = local_path(f"natural/{name}.npz")
    return packed(path) if path else PUBLISHED[name]()
