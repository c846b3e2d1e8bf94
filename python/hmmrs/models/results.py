"""The named results of a model's calls."""

from typing import Any, NamedTuple

from .._checks import Floats


class ScoredPath(NamedTuple):
    """A path of states, and its joint log-probability with the observations.

    For a batch, these are a ``Batch`` and an array.
    """

    states: Any
    log_prob: Any


class Sample(NamedTuple):
    """Drawn states and observations: two arrays, or two batches."""

    states: Any
    observations: Any


# They hold arrays, and the core makes them without setting up a tuple's hash.
ScoredPath.__hash__ = Sample.__hash__ = None  # type: ignore[assignment, method-assign]


class Forecast(NamedTuple):
    """One row for each step ahead, starting with the next."""

    #: Each state's probability: (steps, N).
    states: Floats
    #: The expected observation, (steps,) or (steps, D); ``None`` if it has no mean.
    mean: Floats | None
    #: Each symbol's probability, (steps, M); ``None`` unless the emission is categorical.
    symbols: Floats | None
