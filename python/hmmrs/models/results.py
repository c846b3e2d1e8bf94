"""The named results of a model's calls."""

from typing import Any, NamedTuple

from .._checks import Floats


class ScoredPath(NamedTuple):
    """A path of states, and its joint log-probability with the observations.

    For a batch, these are a ``Batch`` and an array.
    """

    states: Any
    log_prob: Any

    # It holds arrays, and the core makes it without setting up a tuple's hash.
    __hash__ = None  # type: ignore[assignment]


class Sample(NamedTuple):
    """Drawn states and observations: two arrays, or two batches."""

    states: Any
    observations: Any

    # As for ScoredPath.
    __hash__ = None  # type: ignore[assignment]


class Forecast(NamedTuple):
    """One row for each step ahead, starting with the next."""

    #: Each state's probability: (steps, N).
    states: Floats
    #: The expected observation, (steps,) or (steps, D); ``None`` if it has no mean.
    mean: Floats | None
    #: Each symbol's probability, (steps, M); ``None`` unless the emission is categorical.
    symbols: Floats | None
