"""Names for symbols or states, and the indices that the core uses for them."""

import contextlib
from collections.abc import Hashable, Iterable, KeysView, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.models import Alphabet
from .arrays import Lengths, as_array, is_missing, place

_MOST_NAMES = 2**24


def _items(x: Any) -> list[Any] | str:
    """The steps of a sequence of names, as Python objects or as one text."""
    if isinstance(x, str) or (
        isinstance(x, list) and not (x and isinstance(x[0], list | np.ndarray))
    ):
        return x
    values = as_array(x)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim == 2:
        return list(map(tuple, values.tolist()))
    if values.ndim != 1:
        raise ValueError(f"a sequence of names must have the shape (T,), not {values.shape}")
    if values.dtype == "<U1":
        return values.tobytes().decode("utf-32-le", "surrogatepass")
    return list(values.tolist())


def _plain(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else name


class Names:
    """Distinct hashable names. ``parameter`` is what the user calls them."""

    def __init__(self, parameter: str, names: Iterable[Hashable], count: int | None = None) -> None:
        if not isinstance(names, Iterable) or (
            isinstance(names, Set) and not isinstance(names, KeysView)
        ):
            raise TypeError(f"{parameter} must be a list of names in order, not {names!r:.60}")
        self.parameter = parameter
        self.names = tuple(map(_plain, names))
        if count is not None and len(self.names) != count:
            raise ValueError(f"{parameter} has {len(self.names)} names, but the model has {count}")
        if len(self.names) > _MOST_NAMES:
            raise ValueError(f"{parameter} has {len(self.names)} names; the limit is {_MOST_NAMES}")
        codes: dict[Hashable, int] = {}
        for index, name in enumerate(self.names):
            if not isinstance(name, Hashable) or is_missing(name):
                raise ValueError(f"{parameter}[{index}] is {name!r}, which cannot be a name")
            if codes.setdefault(name, index) != index:
                raise ValueError(f"{parameter}[{index}] repeats {name!r}")
        self.alphabet = Alphabet(codes)
        self.array: NDArray[Any] = np.fromiter(self.names, object, len(self.names))
        if set(map(type, self.names)) in ({str}, {int}, {float}, {bool}):
            typed = np.array(self.names)
            self.array = typed if tuple(typed.tolist()) == self.names else self.array

    @classmethod
    def found_in(cls, parameter: str, x: Any, count: int | None = None) -> Names:
        """The distinct values of a sequence, sorted if they can be. There must be ``count``."""
        if not isinstance(x, str) and (shape := as_array(x).shape)[1:] not in ((), (1,)):
            raise ValueError(
                f"there must be one value at each step, not the shape {shape}; several sequences "
                f"go in a Batch, and names that are tuples need {parameter}="
            )
        try:
            found = [name for name in dict.fromkeys(_items(x)) if not is_missing(name)]
        except TypeError as error:
            raise TypeError(
                f"{parameter} must be hashable ({error}); several sequences go in a Batch"
            ) from None
        with contextlib.suppress(TypeError):
            found = sorted(found)
        if count not in (None, len(found)):
            raise ValueError(
                f"the data has {len(found)} {parameter}, not {count}; list them all with "
                f"{parameter}="
            )
        return cls(parameter, found)

    def encode(self, x: Any, lengths: Lengths, skip_unknown: bool = False) -> NDArray[Any]:
        """The index of each step's name, or NaN where it is missing."""
        items = _items(x)
        codes, complete = self.alphabet.encode(items)
        if not complete and not skip_unknown:
            for step in np.flatnonzero(np.isnan(codes)).tolist():
                if not is_missing(items[step]):
                    shown = ", ".join(map(repr, self.names[:8])) + ", ..." * (len(self.names) > 8)
                    advice = '; unknown="missing" would skip it' * (self.parameter == "symbols")
                    raise ValueError(
                        f"{items[step]!r:.60} at {place(step, lengths)} is not one of the "
                        f"{self.parameter} ({shown}){advice}"
                    )
        return codes

    def stored(self) -> list[Any]:
        """The names as JSON holds them."""

        def store(name: Any) -> Any:
            if type(name) is tuple:
                return list(map(store, name))
            if name is None or type(name) in (str, int, float, bool):
                return name
            raise ValueError(
                f"a model file holds only text, numbers and tuples as {self.parameter}, not "
                f"{name!r}; use pickle for this model"
            )

        return list(map(store, self.names))


def restored(stored: Any) -> Any:
    """The inverse of ``Names.stored``."""
    return tuple(map(restored, stored)) if isinstance(stored, list) else stored
