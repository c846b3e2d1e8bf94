"""Expected counts, and the settings of the step that turns them into a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, Immutable, parameter, real
from .._core import models as core
from .base import ChainBase


def as_weights(weights: ArrayLike | None) -> Floats | None:
    """One weight for each sequence. The core checks their values."""
    return None if weights is None else parameter("weights", weights, {1: "(number of sequences,)"})


@dataclass
class Update:
    """How parameters are re-estimated; ``hmmrs.fit`` describes each setting."""

    freeze: str | Iterable[str] = ()
    pseudocount: float = 0.0
    stationary: bool = False
    variance_floor: float = 1e-7
    shrinkage: float = 0.0
    # Conjugate priors, by the core's names for them.
    priors: dict[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = (
            list(self.freeze)
            if isinstance(self.freeze, Iterable) and not isinstance(self.freeze, str)
            else [self.freeze]
        )
        if not all(isinstance(name, str) for name in names):
            raise TypeError(
                f"freeze must be a parameter's name or a list of them, not {self.freeze!r}"
            )
        self.freeze, self.stationary = names, bool(self.stationary)
        for name in ("pseudocount", "variance_floor", "shrinkage"):
            setattr(self, name, real(name, getattr(self, name)))


class Counts(Immutable):
    """What a model expects of the hidden states of some data. Made by ``HMM.expected_counts``.

    The counts that one model makes of several parts of the data add up, with ``+`` or ``sum``, to
    those of the whole. They can be pickled.
    """

    _native: core.Counts
    _chain: ChainBase

    def __init__(self, native: core.Counts, chain: ChainBase) -> None:
        self.__dict__.update(_native=native, _chain=chain)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of the data under the model that counted."""
        return self._native.log_likelihood

    @property
    def n_steps(self) -> float:
        """The number of steps, each times the weight of its sequence."""
        return self._native.weight

    @property
    def start(self) -> Floats:
        """How often each state comes first: (N,)."""
        return self._native.arrays()[0]

    @property
    def transition(self) -> Any:
        """How often each move is made: (N, N)."""
        return self._chain._matrix(self._native.arrays()[1])

    @property
    def occupancy(self) -> Floats:
        """How many steps each state takes: (N,)."""
        return self._native.arrays()[2]

    def _require_moves_of(self, chain: ChainBase) -> None:
        """Counts are stored move by move, so they suit only a chain with the same zeros."""
        if chain._chain is self._chain._chain:
            return
        own, other = self._chain._chain.transition(), chain._chain.transition()
        if not (np.array_equal(own[2], other[2]) and np.array_equal(own[1], other[1])):
            raise ValueError("these counts come from a model with different states or transitions")

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        self._require_moves_of(other._chain)
        return Counts(self._native.plus(other._native), self._chain)

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"<Counts of {self.n_steps:g} steps, log-likelihood {self.log_likelihood:.6g}>"
