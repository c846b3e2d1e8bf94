"""What every emission has, and what the built-in ones share."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Floats, Indices, read_only
from .._core import models as core
from .._described import Described
from ..sequences import Lengths, as_numbers
from ..sequences.arrays import widen_gaps


class Emission:
    """The base of all emissions. Subclass it to write a family of your own.

    A subclass sets ``n_states`` (and ``n_features``, unless it is 1) and defines ``log_density``.
    It may add ``sample``; ``statistics`` and ``maximize``, to be fitted; and ``template``, to be
    fitted without ``init=``. Treat an instance as immutable.

    Observations arrive in blocks of floats, shaped (T,) for one feature and otherwise (T, D).
    Steps that are missing altogether are left out; a partly missing one has NaN.
    """

    n_states: int
    n_features: int = 1
    #: The number of free parameters, for AIC and BIC.
    n_parameters: int = 0

    def log_density(self, x: Any) -> ArrayLike:
        """Each state's log-density at each step: (T, N)."""
        raise self._lacks("log_density", "used")

    def sample(self, states: Indices, rng: np.random.Generator) -> ArrayLike:
        """One observation for each of ``states``."""
        raise self._lacks("sample", "sampled")

    def statistics(self, x: Floats, weights: Floats) -> ArrayLike:
        """Sums over a block, of a fixed shape, given each state's (T, N) weight at each step."""
        raise self._lacks("statistics", "fitted")

    def maximize(self, statistics: Floats) -> Emission:
        """A new emission that best explains the total of ``statistics`` over all blocks."""
        raise self._lacks("maximize", "fitted")

    def state_means(self) -> ArrayLike | None:
        """Each state's mean, for forecasts and for putting fitted states in order."""
        return None

    def reorder(self, order: list[int]) -> Emission:
        """The same emission with ``order[i]`` as its state ``i``, to put fitted states in order."""
        raise self._lacks("reorder", "reordered")

    @classmethod
    def template(cls, x: Any, n_states: int) -> Emission:
        """Any emission with ``n_states`` states that suits the data ``x``, whatever its values.

        Keyword arguments that a subclass adds become options of ``fit``.
        """
        raise TypeError(
            f"{cls.__name__} has no template method, so it can be fitted only from init="
        )

    def _lacks(self, method: str, verb: str) -> TypeError:
        return TypeError(f"{type(self).__name__} has no {method} method, so it cannot be {verb}")


class Builtin(Described, Emission):
    """An emission that lives in the core. This side adds names, and shapes for one feature."""

    _families: ClassVar[dict[str, type[Builtin]]] = {}
    _family: ClassVar[str]
    # Whether observations are whole numbers.
    _whole: bool = False
    # Whether a step is a plain number, so that arrays have no axis of features.
    _scalar: bool = True
    _native: core.Emission
    _cached_spec: tuple[dict[str, Floats], dict[str, str]] | None = None

    def __init_subclass__(cls, family: str | None = None) -> None:
        if family is not None:
            cls._family, Builtin._families[family] = family, cls

    def _build(self, arrays: dict[str, Floats], scalar: bool, **options: object) -> None:
        texts = {name: str(value).lower() for name, value in options.items() if value is not None}
        self._native, self._scalar = core.Emission(self._family, arrays, texts), scalar

    @property
    def n_states(self) -> int:  # type: ignore[override]
        """The number of states."""
        return self._native.states

    @property
    def n_features(self) -> int:  # type: ignore[override]
        """The number of values in one observation."""
        return self._native.features

    @property
    def n_parameters(self) -> int:  # type: ignore[override]
        """The number of free parameters."""
        return self._native.free_parameters

    def log_density(self, x: Any) -> Floats:
        """Each state's log-density at each step of one sequence: (T, N)."""
        return self._native.log_density(self._encode(x, None))

    def _spec(self) -> tuple[dict[str, Floats], dict[str, str]]:
        if self._cached_spec is None:
            _, arrays, options = self._native.spec()
            self._cached_spec = {name: read_only(array) for name, array in arrays.items()}, options
        return self._cached_spec

    def _array(self, name: str, scalar_axes: int | None = None) -> Floats:
        """A parameter; for a scalar emission, with only its first ``scalar_axes`` axes."""
        array = self._spec()[0][name]
        return array.reshape(array.shape[:scalar_axes]) if self._scalar else array

    def _columns(self) -> dict[str, Any]:
        """The parameters that have a row for each state, for tables."""
        return {
            name: value
            for name, value in self._arguments().items()
            if isinstance(value, np.ndarray)
        }

    def _public(self) -> Emission:
        """What the user sees."""
        return self

    def _with(self, native: core.Emission) -> Self:
        """The same names around other parameters."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _native=native, _cached_spec=None)
        return twin

    def _stored(self) -> dict[str, Any]:
        """What a file keeps beside the numbers."""
        return {"scalar": self._scalar}

    def _restore(self, stored: dict[str, Any]) -> None:
        self._scalar = bool(stored.get("scalar", True)) and self.n_features == 1

    @staticmethod
    def _load(native: core.Emission, stored: dict[str, Any]) -> Builtin:
        emission = object.__new__(Builtin._families[native.spec()[0]])
        emission._native = native
        emission._restore(stored)
        return emission

    def _encode(self, x: Any, lengths: Lengths) -> NDArray[Any]:
        """Observations as the numbers that the core reads."""
        values = as_numbers(x, lengths)
        return values if self._scalar else widen_gaps(values, self.n_features)

    def _decode(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sampled numbers as observations."""
        return values

    def _reads_numbers(self) -> bool:
        """Whether ``_encode`` leaves numbers as they are."""
        return True

    def _alphabet(self) -> core.Alphabet | None:
        """The symbols, if a step is one of them."""
        return None

    def _has_mean(self) -> list[bool]:
        """Whether each feature has a mean."""
        return [True] * self.n_features


def feature_shape(x: Any) -> tuple[int, ...]:
    """The shape of one step of numeric data: () or (D,)."""
    shape = (x if isinstance(x, np.ndarray) else as_numbers(x)).shape[1:]
    if len(shape) > 1 or shape == (0,):
        raise ValueError(
            f"a step must be a number or a row of numbers, not of shape {shape}; several "
            "sequences go in a Batch"
        )
    return shape
