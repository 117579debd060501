"""Published calibration and label-shift methods, with the same interface as `TLFCC`."""

from tlfcc.baselines._lascal import LaSCal
from tlfcc.baselines._reweighting import BBSE, EM, MRR, PCS, RLLS
from tlfcc.baselines._scaling import BCTS, Isotonic, TemperatureScaling

__all__ = ["BBSE", "BCTS", "EM", "MRR", "PCS", "RLLS", "Isotonic", "LaSCal", "TemperatureScaling"]
