"""Confidence calibration under label shift, with no target labels."""

from tlfcc._assumption import AssumptionCheck
from tlfcc._audit import Audit, audit
from tlfcc._backtest import backtest
from tlfcc._basics import CalibrationWarning
from tlfcc._calibrator import TLFCC, load
from tlfcc._intervals import Intervals
from tlfcc._predictions import Predictions
from tlfcc._report import write_report
from tlfcc._summary import Summary

__all__ = [
    "TLFCC",
    "AssumptionCheck",
    "Audit",
    "CalibrationWarning",
    "Intervals",
    "Predictions",
    "Summary",
    "audit",
    "backtest",
    "load",
    "write_report",
]
