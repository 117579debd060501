"""The rivals of decisions.py, each as its documentation has it: pip install -r benchmarks/requirements.txt"""

import os

import numpy as np
import pandas as pd
from decision_trials import SETTINGS
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.isotonic import IsotonicRegression

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or NannyML reports each call to its makers
LEVEL = SETTINGS["level"]


def frame(probs, **more):
    return pd.DataFrame(probs).add_prefix("p").assign(predicted=probs.argmax(axis=1), **more)


def fit_cbpe(source, names):
    """NannyML's estimator of the named metrics, which takes a target as one chunk."""
    from nannyml import CBPE

    columns = {k: f"p{k}" for k in range(source.probs.shape[1])}
    return CBPE(
        metrics=names,
        y_pred="predicted",
        y_pred_proba="p1" if len(columns) == 2 else columns,
        y_true="label",
        problem_type="classification_binary" if len(columns) == 2 else "classification_multiclass",
        chunk_number=1,
    ).fit(frame(source.probs, label=source.labels))


def cbpe_estimates(estimator, probs):
    """Each metric's estimate and ends. NannyML's band of three sampling errors is narrowed to the level."""
    row = estimator.estimate(frame(probs)).filter(period="analysis").to_df().iloc[-1]
    steps, names = ndtri((1 + LEVEL) / 2) * np.array([0, -1, 1]), [metric.name for metric in estimator.metrics]
    return {name: (row[name, "value"] + steps * row[name, "sampling_error"]).clip(0, 1) for name in names}


def cbpe(trial):
    return cbpe_estimates(fit_cbpe(trial.source, ["accuracy", "recall", "f1", "roc_auc"]), trial.target)


def mapie_cut(trial, asked):
    """MAPIE's Learn Then Test. Its grid of 100 thresholds is put on the confidences' ranks, as they crowd near 1."""
    from mapie.risk_control import BinaryClassificationController

    source = trial.source
    ordered = np.sort(source.probs.max(axis=1))

    def ranks(probs):
        rank = np.searchsorted(ordered, probs.max(axis=1)) / len(ordered)
        return np.column_stack([1 - rank, rank])

    controller = BinaryClassificationController(ranks, "precision", float(asked), LEVEL)
    controller.calibrate(source.probs, (source.probs.argmax(axis=1) == source.labels).astype(int))
    if controller.best_predict_param is None:
        return np.zeros(len(trial.probs), dtype=bool)
    return controller.predict(trial.probs).astype(bool)


class Outputs(ClassifierMixin, BaseEstimator):
    """A classifier whose inputs are its probabilities."""

    def fit(self, X, y=None):
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        return X / X.sum(axis=1, keepdims=True)

    def predict(self, X):
        return X.argmax(axis=1)


def mapie_sets(trial, by_class=False):
    """MAPIE's split conformal sets with the LAC score. By class, each class is conformalized on its own rows."""
    from mapie.classification import SplitConformalClassifier

    probs, labels = trial.source.probs, trial.source.labels

    def from_rows(rows):
        model = SplitConformalClassifier(Outputs().fit(probs), SETTINGS["coverage"], "lac", prefit=True)
        return model.conformalize(probs[rows], labels[rows]).predict_set(trial.probs)[1][:, :, 0]

    if by_class:
        return np.column_stack([from_rows(labels == k)[:, k] for k in range(probs.shape[1])])
    return from_rows(slice(None))


def ppi(trial, known):
    """ppi_py's power-tuned mean of being right. It predicts that by the confidence, calibrated on the source."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    source, labelled = trial.source, ~np.isnan(known)
    curve = IsotonicRegression(out_of_bounds="clip")
    curve.fit(source.probs.max(axis=1), source.probs.argmax(axis=1) == source.labels)
    guess = curve.predict(trial.target.max(axis=1))
    data = 1.0 * (trial.target.argmax(axis=1) == known)[labelled], guess[labelled], guess[~labelled]
    return np.ravel([ppi_mean_pointestimate(*data), *ppi_mean_ci(*data, alpha=1 - LEVEL)]).clip(0, 1)
