"""Work on PySpark data frames. Every executor needs hmmrs and PyArrow installed."""

from ._cut import cut
from ._fit import fit

__all__ = ["cut", "fit"]
