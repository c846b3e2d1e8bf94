"""Emissions of symbols and counts."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Floats, one_of, parameter, whole
from .._core.models import Alphabet
from ..sequences import Lengths, Names, as_numbers
from ..sequences.names import restored
from .base import Builtin, feature_shape

# Past this, numbers in the data are surely identifiers, not indices.
_MOST_INDICES = 1_000_000


def are_indices(x: Any) -> bool:
    """Whether a sequence holds only numbers and gaps, and so needs no names."""
    try:
        return not isinstance(x, str) and as_numbers(x).shape[1:] in ((), (1,))
    except TypeError, ValueError:
        return False


def index_count(x: Any, option: str) -> int:
    """One more than the largest index in a sequence of numbers. The core checks the others."""
    values = as_numbers(x)
    if (least := np.fmin.reduce(values, axis=None, initial=0)) < 0:
        step = int(np.argmax(values.ravel() == least))
        raise ValueError(
            f"the data holds {least} at position {step}, which is no index; name the values with "
            f"{option}="
        )
    largest = np.fmax.reduce(values, axis=None, initial=0)
    if np.isfinite(largest) and largest >= _MOST_INDICES:
        raise ValueError(
            f"the data holds {largest}, which is too large for an index; name the values with "
            f"{option}="
        )
    return int(largest) + 1 if np.isfinite(largest) else 1


class Categorical(Builtin, family="categorical"):
    """Each state emits one of M symbols, with the probabilities in its row of ``probs`` (N, M).

    Without ``symbols``, observations are the indices 0 to M - 1. With them, observations are always
    symbols, and a ``str`` is a sequence of characters. An unknown symbol is an error, unless
    ``unknown="missing"``. ``normalize=True`` rescales each row to sum to one.
    """

    _whole = True

    def __init__(
        self,
        probs: ArrayLike,
        symbols: Iterable[Hashable] | None = None,
        *,
        unknown: str = "error",
        normalize: bool = False,
    ) -> None:
        probs = parameter("probs", probs, {2: "(N, M)"})
        self._build({"probs": probs}, True, normalize=bool(normalize))
        self._name(probs.shape[1], symbols, unknown)

    def _name(self, count: int, symbols: Iterable[Hashable] | None, unknown: str) -> None:
        self._unknown = one_of("unknown", unknown, "error", "missing")
        self._count = count
        self._symbols = None if symbols is None else Names("symbols", symbols, self._count)

    @property
    def probs(self) -> Floats:
        """Each state's probability of each symbol: (N, M)."""
        return self._array("probs")

    @property
    def symbols(self) -> tuple[Hashable, ...] | None:
        """The names of the symbols, if they have any."""
        return None if self._symbols is None else self._symbols.names

    @property
    def unknown(self) -> str:
        """What an unknown symbol is: ``"error"`` or ``"missing"``."""
        return self._unknown

    @classmethod
    def template(
        cls,
        x: Any,
        n_states: int,
        *,
        symbols: Iterable[Hashable] | None = None,
        n_symbols: int | None = None,
        unknown: str = "error",
    ) -> Self:
        """Numbers in ``x`` are indices, below ``n_symbols`` if given; anything else is a symbol."""
        if symbols is not None:
            symbols = Names("symbols", symbols).names
        elif not are_indices(x):
            symbols = Names.found_in("symbols", x).names
        if symbols is not None:
            n_symbols = len(symbols)
        count = (
            index_count(x, "symbols")
            if n_symbols is None
            else whole("the number of symbols", n_symbols, 1)
        )
        return cls(np.full((n_states, count), 1 / count), symbols, unknown=unknown)

    def _arguments(self) -> dict[str, Any]:
        named = {} if self._symbols is None else {"symbols": self.symbols}
        return {
            "probs": self.probs,
            **named,
            **({} if self._unknown == "error" else {"unknown": self._unknown}),
        }

    def _columns(self) -> dict[str, Any]:
        if self._count > 8:
            return super()._columns()
        return {
            f"P({name})": column
            for name, column in zip(self.symbols or range(self._count), self.probs.T, strict=True)
        }

    def _stored(self) -> dict[str, Any]:
        return {"symbols": self._symbols and self._symbols.stored(), "unknown": self._unknown}

    def _restore(self, stored: dict[str, Any]) -> None:
        self._name(
            self.probs.shape[1], restored(stored.get("symbols")), stored.get("unknown", "error")
        )

    def _encode(self, x: Any, lengths: Lengths) -> NDArray[Any]:
        if self._symbols is not None:
            return self._symbols.encode(x, lengths, self._unknown == "missing")
        values = as_numbers(x, lengths)
        if self._unknown == "missing":
            return np.where((values < 0) | (values >= self._count), np.nan, values)
        return values

    def _decode(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self._symbols is None else self._symbols.array[values]

    def _reads_numbers(self) -> bool:
        return self._symbols is None and self._unknown == "error"

    def _alphabet(self) -> Alphabet | None:
        return None if self._symbols is None else self._symbols.alphabet

    def _has_mean(self) -> list[bool]:
        return [False]


class Poisson(Builtin, family="poisson"):
    """Each state emits counts at its ``rates``: (N,), or (N, D) for D independent counts."""

    _whole = True

    def __init__(self, rates: ArrayLike) -> None:
        rates = parameter("rates", rates, {1: "(N,)", 2: "(N, D)"})
        self._build({"rates": rates}, rates.ndim == 1)

    @property
    def rates(self) -> Floats:
        """Each state's mean count: (N,) or (N, D)."""
        return self._array("rates", 1)

    @classmethod
    def template(cls, x: Any, n_states: int) -> Self:
        """It has no options."""
        return cls(np.ones((n_states, *feature_shape(x))))

    def _arguments(self) -> dict[str, Any]:
        return {"rates": self.rates}


class Multinomial(Builtin, family="multinomial"):
    """Each state spreads a step's trials over M outcomes, by its row of ``probs`` (N, M).

    A step is a row of M counts, and its number of trials is their total. ``trials`` is needed only
    to sample, and for steps with some counts missing. ``normalize=True`` rescales each row.
    """

    _whole = True

    def __init__(
        self, probs: ArrayLike, trials: int | None = None, *, normalize: bool = False
    ) -> None:
        trials = None if trials is None else whole("trials", trials)
        self._build(
            {"probs": parameter("probs", probs, {2: "(N, M)"})},
            False,
            trials=trials,
            normalize=bool(normalize),
        )

    @property
    def probs(self) -> Floats:
        """Each state's probability of each outcome: (N, M)."""
        return self._array("probs")

    @property
    def trials(self) -> int | None:
        """The number of trials in a sampled or partly missing step."""
        text = self._spec()[1].get("trials")
        return None if text is None else int(text)

    @classmethod
    def template(cls, x: Any, n_states: int, *, trials: int | None = None) -> Self:
        """``trials`` defaults to the total of the complete steps, if they all have the same."""
        counts = as_numbers(x)
        if counts.ndim != 2 or counts.shape[1] < 2:
            raise ValueError(
                f"Multinomial takes a row of counts at each step, not the shape {counts.shape}; "
                "for symbols, use Categorical"
            )
        with np.errstate(all="ignore"):
            totals = counts.sum(axis=1, dtype=float)
        least, most = np.fmin.reduce(totals, initial=np.inf), np.fmax.reduce(totals, initial=0)
        if trials is None and least == most < 2**32:
            trials = int(most)
        return cls(np.full((n_states, counts.shape[1]), 1 / counts.shape[1]), trials)

    def _arguments(self) -> dict[str, Any]:
        return {"probs": self.probs, "trials": self.trials}

    def _restore(self, stored: dict[str, Any]) -> None:
        self._scalar = False
