"""Work on PySpark data frames. Every executor needs hmmrs and PyArrow installed."""

from ._cut import cut

__all__ = ["cut"]
