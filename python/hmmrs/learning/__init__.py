"""Learning models from data."""

from .fitting import fit
from .result import Fit
from .selection import Selection, select

__all__ = ["Fit", "Selection", "fit", "select"]
