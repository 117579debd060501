"""Confidence calibration under label shift, with no target labels."""

from tlfcc._basics import CalibrationWarning
from tlfcc._predictions import Predictions

__all__ = ["CalibrationWarning", "Predictions"]
