"""Users' sequences, in whatever container, as arrays that the core can read."""

from .arrays import Lengths, as_array, as_numbers, is_missing, place
from .batch import Batch, unbatch
from .names import Names

__all__ = [
    "Batch",
    "Lengths",
    "Names",
    "as_array",
    "as_numbers",
    "is_missing",
    "place",
    "unbatch",
]
