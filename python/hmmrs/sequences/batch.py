"""Several sequences in one array."""

import operator
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._checks import Immutable, Indices, read_only
from .arrays import as_array, is_missing, library_of


class Batch(Immutable):
    """Several sequences, each of which starts afresh.

    ``Batch([x1, x2])`` joins sequences. ``Batch(values, lengths=[...])`` cuts one array into
    sequences without copying it. ``Batch(frame, by="id")`` groups the rows of a pandas or Polars
    frame by a column, which it leaves out; groups come in order of their first row.

    A batch has a length, and can be indexed, sliced and iterated over.
    """

    def __init__(
        self, values: Any, lengths: Iterable[int] | None = None, *, by: Hashable | None = None
    ) -> None:
        self._keys: tuple[Any, ...] | None = None
        # Each step's row in the frame, if grouping changed their order.
        self._rows: Indices | None = None
        if by is not None:
            if lengths is not None:
                raise ValueError("give lengths or by, not both")
            self._values, counts, self._keys, self._rows = _group(values, by)
        elif lengths is not None:
            self._values, counts = as_array(values), as_lengths("lengths", lengths)
        else:
            self._values, counts = _join(values)
        if self._values.ndim == 0:
            raise ValueError("values must have one row for each step, not be a single number")
        if counts.sum() != len(self._values):
            raise ValueError(
                f"lengths add up to {counts.sum()}, but there are {len(self._values)} steps"
            )
        self._lengths = read_only(counts)

    @property
    def values(self) -> NDArray[Any]:
        """The steps of all sequences, end to end."""
        return self._values

    @property
    def lengths(self) -> Indices:
        """The number of steps in each sequence."""
        return self._lengths

    @property
    def keys(self) -> tuple[Any, ...] | None:
        """With ``by=``, each sequence's value in that column."""
        return self._keys

    def in_row_order(self) -> NDArray[Any]:
        """``values``, in the order of the frame's rows, to put a result back as a column."""
        return self._values if self._rows is None else self._values[np.argsort(self._rows)]

    def _with(self, values: NDArray[Any]) -> Batch:
        """The same lengths and keys around other steps."""
        twin = Batch.__new__(Batch)
        vars(twin).update(vars(self), _values=values)
        return twin

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *np.cumsum(self._lengths).tolist()]

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> Batch: ...
    def __getitem__(self, index: Any) -> NDArray[Any] | Batch:
        if isinstance(index, int | np.integer):
            if not -len(self) <= index < len(self):
                raise IndexError(f"sequence {index} is out of range for a batch of {len(self)}")
            return self._values[
                self._bounds[index % len(self)] : self._bounds[index % len(self) + 1]
            ]
        chosen = np.arange(len(self))[index].tolist()
        part = Batch(
            np.concatenate([self._values[:0], *(self[at] for at in chosen)]), self._lengths[chosen]
        )
        part._keys = self._keys and tuple(self._keys[at] for at in chosen)
        return part

    @property
    def shape(self) -> tuple[int]:
        """``(len(batch),)``, which lets scikit-learn split a batch by sequence."""
        return (len(self),)

    def __repr__(self) -> str:
        each = f" of shape {self._values.shape[1:]}" if self._values.ndim > 1 else ""
        return (
            f"<Batch of {len(self)} sequences, {len(self._values)} steps{each}, "
            f"{self._values.dtype}>"
        )


def unbatch(x: Any) -> tuple[Any, Indices | None]:
    """The steps of ``x``, and their lengths if it is a batch."""
    return (x._values, x._lengths) if isinstance(x, Batch) else (x, None)


def are_sequences(items: Any) -> bool:
    """Whether ``items`` is a list of lists, arrays or columns."""
    return (
        isinstance(items, list | tuple)
        and bool(items)
        and all(isinstance(item, list | np.ndarray) or hasattr(item, "to_numpy") for item in items)
    )


def as_lengths(name: str, lengths: Any) -> Indices:
    """A new array of lengths, checked."""
    lengths = list(lengths) if isinstance(lengths, Iterator) else lengths
    counts = as_array(lengths)
    if counts.ndim == 1 and counts.dtype.kind in "fO":
        # NumPy's own integers in a list, and those of a nullable column, arrive so.
        with suppress(TypeError, OverflowError):
            counts = np.array([operator.index(length) for length in lengths], np.int64)
    if counts.ndim != 1 or (counts.dtype.kind not in "iu" and len(counts)):
        raise TypeError(f"{name} must be a list of whole numbers, not {lengths!r:.60}")
    if len(counts) and not 0 <= counts.min() <= counts.max() < 2**48:
        at = int(np.flatnonzero((counts < 0) | (counts.astype(float) >= 2**48))[0])
        raise ValueError(f"{name}[{at}] is {counts[at]}, but a length must be from 0 to 2**48")
    return counts.astype(np.intp)


def _join(sequences: Any) -> tuple[NDArray[Any], Indices]:
    if isinstance(sequences, Batch):
        return sequences.values, sequences.lengths.copy()
    if (
        isinstance(sequences, str)
        or hasattr(sequences, "columns")
        or not isinstance(sequences, Iterable)
    ):
        raise TypeError(
            "Batch takes a list of sequences, or one array with lengths=, or a frame with by="
        )
    if type(sequences) is np.ndarray and sequences.ndim > 1:
        count, steps, *rest = sequences.shape
        return sequences.reshape(count * steps, *rest), np.full(count, steps, np.intp)
    arrays = []
    for index, sequence in enumerate(sequences):
        try:
            arrays.append(as_array(sequence))
            len(arrays[-1])
        except TypeError:
            raise TypeError(
                f"sequence {index} of the batch is {sequence!r:.60}, not a sequence"
            ) from None
    full = {index: array for index, array in enumerate(arrays) if len(array)}
    shapes = {array.shape[1:]: index for index, array in reversed(full.items())}
    if len(shapes) > 1:
        (first, a), (second, b) = sorted((index, shape) for shape, index in shapes.items())[:2]
        raise ValueError(
            f"the steps of sequence {second} have the shape {b}, but those of sequence {first} {a}"
        )
    kinds = {array.dtype.kind for array in full.values()}
    # NumPy would turn numbers that are joined to text into text.
    dtype = object if len(kinds) > 1 and not kinds <= set("biuf") else None
    values = np.concatenate(list(full.values()) or arrays[:1] or [np.empty(0)], dtype=dtype)
    return values, np.fromiter(map(len, arrays), np.intp, len(arrays))


def _group(
    frame: Any, by: Hashable
) -> tuple[NDArray[Any], Indices, tuple[Any, ...], Indices | None]:
    if library_of(frame) not in ("pandas", "polars") or not hasattr(frame, "columns"):
        raise TypeError(f"by= needs a pandas or Polars DataFrame, not {type(frame).__name__}")
    if not isinstance(by, Hashable) or by not in list(frame.columns):
        raise ValueError(f"by={by!r} is not one of the frame's columns, {list(frame.columns)}")
    ids = as_array(frame[by])
    values = as_array(frame[[name for name in frame.columns if name != by]])
    if ids.dtype == object:
        ids = np.fromiter((None if is_missing(name) else name for name in ids), object, len(ids))
    # Equal ids usually come in runs, so only the first of each run is looked at.
    firsts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]])[: len(ids)])
    numbers: dict[Any, int] = {}
    names = list(ids[firsts]) if ids.dtype.kind in "mM" else ids[firsts].tolist()
    groups = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
    keys = tuple(numbers)
    if any(map(is_missing, keys)):
        row = next(int(first) for first in firsts if is_missing(ids[first]))
        raise ValueError(
            f"column {by!r} is missing in row {row}, so that row belongs to no sequence"
        )
    owners = np.repeat(groups, np.diff(firsts, append=len(ids)))
    rows = np.argsort(owners, kind="stable") if len(keys) < len(firsts) else None
    values = values if rows is None else values[rows]
    values = values[:, 0] if values.shape[1] == 1 else values
    return values, np.bincount(owners, minlength=len(keys)), keys, rows
