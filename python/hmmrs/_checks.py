"""Checks on the plain arguments of public calls."""

import operator
import os
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Seed = int | np.random.Generator | np.random.RandomState | None


def whole(name: str, value: Any, least: int = 0) -> int:
    """``value`` as an int of at least ``least``."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number < 2**63:
        bound = f"at least {least}" if number < least else "under 2**63"
        raise ValueError(f"{name} must be {bound}, not {number}")
    return number


def real(name: str, value: Any) -> float:
    """``value`` as a float."""
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    """``value``, if it is among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def parameter(name: str, value: Any, shapes: dict[int, str]) -> Floats:
    """``value`` as floats, with one of the numbers of axes that ``shapes`` describes."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.ndim not in shapes or array.size == 0:
        raise ValueError(
            f"{name} must have the shape {' or '.join(shapes.values())}, not {array.shape}"
        )
    return array


def require_shape(name: str, array: Floats, *shapes: tuple[int, ...]) -> None:
    """Fail unless ``array`` has one of ``shapes``."""
    if array.shape not in shapes:
        raise ValueError(
            f"{name} must have the shape {' or '.join(map(str, shapes))}, not {array.shape}"
        )


def seed_of(seed: Seed) -> int:
    """64 bits for the core: an int as it is, a draw from a generator, or fresh entropy."""
    if type(seed) is int and 0 <= seed < 2**64:
        return seed
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if isinstance(seed, (int, np.integer)):
        if seed < 0:
            raise ValueError(f"seed must not be negative, not {seed}")
        return int(seed) % 2**64
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes(seed.bytes(8))
    raise TypeError(f"seed must be an int, a NumPy Generator or None, not {seed!r}")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """``array``, which nothing else may hold, locked against writing."""
    array.flags.writeable = False
    return array.view()


class Immutable:
    """Refuses assignment to public attributes."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            self._refuse(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse(name)

    def _refuse(self, name: str) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} is immutable: build a new one to change {name}"
        )
