"""Confidence calibration under label shift, with no target labels."""

from tlfcc._model.assumption import AssumptionCheck
from tlfcc._review.audit import Audit, audit
from tlfcc._review.backtest import backtest
from tlfcc._base.warning import CalibrationWarning
from tlfcc._calibrator.calibrator import TLFCC
from tlfcc._calibrator.loading import load
from tlfcc._model.intervals import Intervals
from tlfcc._inputs.predictions import Predictions
from tlfcc._review.findings import assess
from tlfcc._review.verdict import Verdict
from tlfcc._review.report import write_report
from tlfcc._calibrator.monitor import Monitor
from tlfcc._calibrator.multilabel import MultiLabel
from tlfcc._calibrator.segments import Segments
from tlfcc._calibrator.summary import Summary
from tlfcc._calibrator.selection import Rule
from tlfcc._base.portable import _blank as _blank
from tlfcc._stored.legacy import register_old_paths as _register_old_paths

__version__ = "0.2.0"
__all__ = [
    "TLFCC",
    "AssumptionCheck",
    "Audit",
    "CalibrationWarning",
    "Intervals",
    "Monitor",
    "MultiLabel",
    "Predictions",
    "Rule",
    "Segments",
    "Summary",
    "Verdict",
    "assess",
    "audit",
    "backtest",
    "load",
    "write_report",
]

_register_old_paths({name: globals()[name] for name in __all__})
