"""The settings of an E-step and of an M-step."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from .._checks import Floats, parameter, real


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
