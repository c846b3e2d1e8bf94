"""Lists, arrays, columns and frames as NumPy arrays."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import Indices
from .._core.models import numbers_to_array

# The lengths of a batch's sequences; or, for one sequence, the position of its first step if known.
type Lengths = Indices | int | None

# The number types that the core reads as they are.
READABLE = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def place(step: int, lengths: Lengths) -> str:
    """Where a step is, in words."""
    if not isinstance(lengths, np.ndarray):
        return f"position {step + (lengths or 0)}"
    sequence = int(np.searchsorted(np.cumsum(lengths), step, side="right"))
    return f"position {step - lengths[:sequence].sum()} of sequence {sequence}"


def is_missing(value: Any) -> bool:
    """Whether ``value`` is ``None``, NaN, ``pd.NA`` or masked."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or value is np.ma.masked or type(value).__name__ == "NAType"


def library_of(x: Any) -> str:
    """The package that defines the class of ``x``, or the nearest one that we know."""
    homes = [cls.__module__.partition(".")[0] for cls in type(x).__mro__]
    return next((home for home in homes if home in ("pandas", "polars")), homes[0])


def as_array(x: Any) -> NDArray[Any]:
    """``x`` as an array with one row a step, without a copy if it holds plain numbers.

    Numbers with gaps come back as floats with NaN, and anything mixed as objects.
    """
    if type(x) is np.ndarray:
        return x
    if isinstance(x, list):
        return _from_list(x)
    if isinstance(x, str):
        return np.frombuffer(x.encode("utf-32-le", "surrogatepass"), "<U1")
    if isinstance(x, bytes | bytearray):
        return np.frombuffer(x, np.uint8)
    if isinstance(x, np.ma.MaskedArray):
        plain = np.array(x.data, dtype=float if x.dtype.kind in "biuf" else object)
        plain[np.ma.getmaskarray(x)] = np.nan
        return plain
    if library_of(x) == "pandas" and hasattr(x, "to_numpy"):
        dtypes = list(x.dtypes) if x.ndim == 2 else [x.dtype]
        uniform = len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype)
        if not uniform and all(dtype.kind in "biuf" for dtype in dtypes):
            return np.asarray(x.to_numpy(dtype=float, na_value=np.nan))
        return np.asarray(x.to_numpy())
    if library_of(x) == "polars" and hasattr(x, "columns"):
        if not all(dtype.is_numeric() for dtype in x.dtypes):
            return np.column_stack([column.to_numpy().astype(object) for column in x])
        return np.asarray(x.to_numpy())
    if hasattr(x, "__array__") and not np.isscalar(x):
        return np.asarray(x)
    if isinstance(x, Iterable) and not isinstance(x, Mapping | Set):
        return _from_list(list(x))
    raise TypeError(
        f"a sequence of observations must be a list, array, column or frame, not {x!r:.60}"
    )


def _from_list(items: list[Any]) -> NDArray[Any]:
    numbers = numbers_to_array(items)
    if numbers is not None:
        return numbers
    if (
        set(map(type, items)) == {np.ndarray}
        and len({(row.shape, row.dtype) for row in items}) == 1
    ):
        return np.array(items)
    if isinstance(items[0], list | tuple | np.ndarray) and np.shape(items[0])[:1]:
        rows = [row if isinstance(row, list | tuple | np.ndarray) else [row] for row in items]
        # A step that is missing altogether may be written as a single None.
        rows = [
            [None] * len(rows[0]) if is_missing(item) else row
            for item, row in zip(items, rows, strict=True)
        ]
        if len(set(map(len, rows))) == 1:
            cells = [cell for row in rows for cell in row]
            return np.fromiter(cells, object, len(cells)).reshape(len(rows), len(rows[0]))
    if is_missing(items[0]) and len(
        row := next((item for item in items if isinstance(item, list | tuple | np.ndarray)), ())
    ):
        return _from_list([[None] * len(row), *items[1:]])
    return np.fromiter(items, object, len(items))


def widen_gaps(values: NDArray[Any], features: int) -> NDArray[Any]:
    """Rows of ``features`` NaN, if ``values`` holds nothing but single missing values."""
    if values.ndim == 1 and features > 1 and all(map(is_missing, values)):
        return np.full((len(values), features), np.nan)
    return values


def as_numbers(x: Any, lengths: Lengths = None) -> NDArray[Any]:
    """``x`` as an array of a number type that the core reads, with NaN for each missing value."""
    values = x if type(x) is np.ndarray else as_array(x)
    if not 1 <= values.ndim <= 2:
        raise ValueError(
            f"observations must have the shape (T,) or (T, D), not {values.shape}; several "
            "sequences go in a Batch"
        )
    if values.dtype in READABLE:
        return values
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    cells = values.ravel().tolist() if values.dtype.kind in "OUS" else list(values.ravel())
    numbers = numbers_to_array(cells)
    if numbers is None or numbers.size != values.size:
        width = values.shape[1] if values.ndim == 2 else 1
        numbers = np.array([_number(cell, at // width, lengths) for at, cell in enumerate(cells)])
    return numbers.reshape(values.shape)


def _number(value: Any, step: int, lengths: Lengths) -> float:
    if is_missing(value):
        return np.nan
    where = f"observation {value!r:.60} at {place(step, lengths)}"
    if isinstance(value, str | bytes):
        raise TypeError(f"{where} is text, not a number; a Categorical takes text with symbols=")
    if isinstance(value, list | tuple | np.ndarray) and np.shape(np.asarray(value, dtype=object)):
        raise ValueError(
            f"{where} does not match the other steps in size; several sequences go in a Batch"
        )
    try:
        if isinstance(value, complex | np.complexfloating | np.datetime64 | np.timedelta64):
            raise TypeError
        return float(value)
    except TypeError:
        raise TypeError(f"{where} is not a real number") from None
    except OverflowError:
        raise ValueError(f"{where} is too large") from None
