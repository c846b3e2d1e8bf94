"""A Markov chain whose states are seen directly."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, Seed, real, seed_of, whole
from .._core import models as core
from ..emissions.discrete import are_indices, index_count
from ..sequences import Batch, Names, as_numbers, unbatch
from ..sequences.batch import are_sequences
from .base import ChainBase, build_chain, lengths_of, name_states, stored_form, stored_names
from .steps import as_weights


class MarkovChain(ChainBase):
    """A chain with ``start`` (N,) and ``transition`` (N, N) probabilities. It is immutable.

    With ``states``, sequences hold those names; otherwise indices. Each row must sum to 1 within
    1e-6, unless ``normalize=True`` rescales it. ``transition`` may be a SciPy sparse matrix.
    """

    def __init__(
        self,
        start: ArrayLike,
        transition: Any,
        *,
        states: Iterable[Hashable] | None = None,
        normalize: bool = False,
    ) -> None:
        self._native = self._chain = build_chain(start, transition, normalize)
        self._states, self._sparse = name_states(states, self._chain), hasattr(transition, "tocsr")

    @classmethod
    def _around(cls, native: core.Chain, states: Names | None, sparse: bool = False) -> Self:
        chain = cls.__new__(cls)
        chain._native = chain._chain = native
        chain._states, chain._sparse = states, sparse
        return chain

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        native, text = core.Chain.from_bytes(data)
        with stored_names(text) as stored:
            return cls._around(native, *stored_form(stored, native))

    @classmethod
    def fit(
        cls,
        sequences: Any,
        n_states: int | None = None,
        *,
        states: Iterable[Hashable] | None = None,
        weights: ArrayLike | None = None,
        pseudocount: float = 0.0,
    ) -> Self:
        """Count the starts and moves in a ``Batch``, a list of sequences, or one sequence.

        Numbers are indices, below ``n_states`` if given. Anything else is a name; ``states`` fixes
        their order, which is otherwise sorted. A list of ``str`` is one sequence of names, so put
        texts in a ``Batch``. A state that is never left stays where it is.
        """
        is_table = isinstance(sequences, np.ndarray) and sequences.shape[1:] not in ((), (1,))
        has_tuples = (
            states is None and isinstance(sequences, list) and set(map(type, sequences)) == {tuple}
        )
        if is_table or has_tuples or are_sequences(sequences):
            sequences = Batch(sequences)
        x, lengths = unbatch(sequences)
        names = None if states is None else Names("states", states, n_states)
        if names is None and not are_indices(x):
            names = Names.found_in("states", x, n_states)
        if names is None:
            values = as_numbers(x, lengths)
            count = (
                index_count(values, "states")
                if n_states is None
                else whole("n_states", n_states, 1)
            )
        else:
            values, count = names.encode(x, lengths), len(names.names)
        data = values, lengths, None, as_weights(weights)
        return cls._around(core.Chain.fit(count, data, real("pseudocount", pseudocount)), names)

    def distribution(self, n: int) -> Floats:
        """The state probabilities after ``n`` moves, so that 0 gives ``start``."""
        return self._chain.distribution(whole("n", n))

    def log_likelihood(self, states: Any) -> Any:
        """The log-probability of a sequence of states; for a ``Batch``, an array of them.

        Missing states are marginalised out.
        """
        x, lengths = unbatch(states)
        values = as_numbers(x, lengths) if self._states is None else self._states.encode(x, lengths)
        return self._chain.log_likelihood(values, lengths)

    def sample(self, n: int | Iterable[int], seed: Seed = None) -> Any:
        """Draw ``n`` states; for a list of lengths, a ``Batch``."""
        lengths = lengths_of(n)
        path = self._named(self._chain.sample(lengths, seed_of(seed)))
        return path if isinstance(lengths, int) else Batch(path, lengths)
