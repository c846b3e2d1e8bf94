"""What a Markov chain and a hidden Markov model share: start, transitions and state names."""

import json
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._checks import Floats, Indices, parameter, read_only, whole
from .._core import models as core
from .._described import Described
from .._display import MOST_ROWS, html_table
from ..sequences import Batch, Lengths, Names, as_array, as_numbers, place
from ..sequences.batch import are_sequences, as_lengths
from ..sequences.names import restored

# A fitted matrix with more states than this is handed out sparse if it is mostly zeros and SciPy is
# there.
_MOST_DENSE_STATES = 2048


def build_chain(start: ArrayLike, transition: Any, normalize: bool) -> core.Chain:
    """The core's chain, from a dense or SciPy sparse matrix."""
    start = parameter("start", start, {1: "(N,)"})
    pattern = None
    if hasattr(transition, "tocsr"):
        matrix = transition.tocsr().astype(np.float64)
        matrix.sum_duplicates()
        shape, values = matrix.shape, matrix.data
        pattern = matrix.indptr.astype(np.intp), matrix.indices.astype(np.uint32)
    else:
        values = parameter("transition", transition, {2: "(N, N)"})
        shape = values.shape
    if shape != (len(start),) * 2:
        raise ValueError(f"transition has the shape {shape}, but start has {len(start)} states")
    return core.Chain(start, values, pattern, bool(normalize))


def lengths_of(n: Any) -> int | Indices:
    """The length of one sequence to sample, or those of a batch."""
    if type(n) is int and 0 <= n < 2**63:
        return n
    if isinstance(n, Iterable) and getattr(n, "ndim", 1) != 0:
        return as_lengths("n", n)
    return whole("n", n)


def encode_states(
    states: Any, names: Names | None, count: int, lengths: Lengths, what: str
) -> NDArray[np.int32]:
    """The index of each of ``states``, or -1 where it is missing."""
    if names is not None:
        return np.asarray(np.nan_to_num(names.encode(states, lengths), nan=-1), np.int32)
    values = as_numbers(states, lengths)
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{what} must have one state for each step, not the shape {values.shape}")
    values = values.ravel()
    wrong = (values < 0) | (values >= count)
    if values.dtype.kind == "f":
        wrong |= values > np.floor(values)
        values = np.where(np.isnan(values), -1, values)
    if wrong.any():
        step = int(wrong.argmax())
        raise ValueError(
            f"{what} has {values[step]} at {place(step, lengths)}, but the states are 0 to "
            f"{count - 1}"
        )
    return values.astype(np.int32)


def steps_like(states: Any, x: Any, steps: int, what: str) -> Any:
    """One state for each of the ``steps`` of ``x``, end to end.

    For a batch, ``states`` may be a batch, a list of sequences or a flat sequence.
    """
    if not hasattr(states, "__len__"):
        raise TypeError(f"{what} must be a sequence of states, not {states!r:.60}")
    if (
        isinstance(x, Batch)
        and len(states) == len(x)
        and (len(x) != steps or are_sequences(states))
    ):
        parts = zip(states, x.lengths, strict=True)
        states = Batch([[None] * length if part is None else part for part, length in parts])
    if isinstance(states, Batch):
        if not isinstance(x, Batch) or not np.array_equal(states.lengths, x.lengths):
            raise ValueError(f"{what} must have sequences of the same lengths as the observations")
        return states.values
    if len(states) != steps:
        raise ValueError(f"{what} has {len(states)} entries for {steps} steps")
    if isinstance(x, Batch) and x._rows is not None:
        if not hasattr(states, "to_numpy"):
            raise ValueError(
                f"grouping reordered the frame's rows, so flat {what} could be in either order; "
                "pass a column of the frame, or a Batch"
            )
        return as_array(states)[x._rows]
    return states


@contextmanager
def stored_names(text: str) -> Iterator[dict[str, Any]]:
    """The names in a model file. Anything amiss while using them means that the file is damaged."""
    try:
        yield json.loads(text or "{}")
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"the model file is damaged: its names do not fit ({error})") from None


def name_states(states: Iterable[Hashable] | None, chain: core.Chain) -> Names | None:
    """A name for each state of ``chain``, if any are given."""
    return None if states is None else Names("states", states, chain.states)


def stored_form(stored: dict[str, Any], chain: core.Chain) -> tuple[Names | None, bool]:
    """From a file's names: those of the states, and whether the transitions are shown sparse."""
    return name_states(restored(stored.get("states")), chain), bool(stored.get("sparse"))


class ChainBase(Described):
    """The hidden or visible chain of a model."""

    _chain: core.Chain
    _native: core.Chain | core.Model
    _states: Names | None
    _sparse: bool

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self._chain.states

    @property
    def states(self) -> tuple[Hashable, ...] | None:
        """The names of the states, if they have any."""
        return None if self._states is None else self._states.names

    @cached_property
    def start(self) -> Floats:
        """The probability of each first state: (N,)."""
        return read_only(self._chain.start())

    @cached_property
    def transition(self) -> Any:
        """The probability of each move, from row to column: (N, N). Sparse if it was given so."""
        return self._matrix(self._chain.transition()[0])

    def _matrix(self, values: Floats) -> Any:
        """A matrix with ``values`` at the moves that this chain can make."""
        _, columns, offsets = self._chain.transition()
        size = self.n_states
        is_huge = size > _MOST_DENSE_STATES and len(values) < size * size / 8
        if self._sparse or (is_huge and find_spec("scipy")):
            from scipy.sparse import csr_array

            matrix = csr_array((values, columns.astype(np.intp), offsets), shape=(size, size))
            for array in (matrix.data, matrix.indices, matrix.indptr):
                array.flags.writeable = False
            return matrix
        dense = np.zeros((size, size))
        dense[np.repeat(np.arange(size), np.diff(offsets)), columns] = values
        return read_only(dense)

    def stationary(self) -> Floats:
        """The distribution over states that a move leaves unchanged: (N,).

        Raises ``ValueError`` if there is more than one.
        """
        return self._chain.stationary()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, atomically. ``hmmrs.load`` reads it back."""
        _core.write_model(path, self._native.to_bytes(json.dumps(self._stored())))

    def _stored(self) -> dict[str, Any]:
        return {"states": self._states and self._states.stored(), "sparse": self._sparse}

    def _named(self, path: Indices) -> NDArray[Any]:
        return path if self._states is None else self._states.array[path]

    def _arguments(self) -> dict[str, Any]:
        named = {} if self._states is None else {"states": self.states}
        return {"start": self.start, "transition": self.transition, **named}

    def _columns(self) -> dict[str, Any]:
        """What a table shows of each state."""
        names, columns = self.states or range(self.n_states), {"start": self.start.round(6)}
        if self.n_states > 8:
            return {**columns, "stay": self.transition.diagonal()}
        rows = self.transition.toarray() if self._sparse else self.transition
        return {
            **columns,
            **{f"to {name}": column.round(6) for name, column in zip(names, rows.T, strict=True)},
        }

    def _table(self, **more: Any) -> tuple[list[str], list[list[Any]]]:
        columns = {"state": self.states or range(self.n_states), **more, **self._columns()}
        rows = [
            [column[state] for column in columns.values()]
            for state in range(min(self.n_states, MOST_ROWS))
        ]
        return list(columns), rows + [["..."] * len(columns)] * (self.n_states > MOST_ROWS)

    def _repr_html_(self) -> str:
        return html_table(f"{type(self).__name__} with {self.n_states} states", *self._table())
