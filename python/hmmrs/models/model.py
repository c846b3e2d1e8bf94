"""The hidden Markov model."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Indices, Seed, seed_of, whole
from .._core import models as core
from ..emissions import Builtin, Emission, Gaussian, adopt
from ..sequences import Batch, Names, place, unbatch
from .base import (
    ChainBase,
    build_chain,
    encode_states,
    lengths_of,
    name_states,
    steps_like,
    stored_form,
    stored_names,
)
from .results import Forecast, Sample, ScoredPath
from .steps import Update, as_weights


class HMM(ChainBase, core.HMM):
    """A hidden Markov model. It is immutable, and safe to share between threads.

    ``start`` (N,) and ``transition`` (N, N) are probabilities, and ``transition`` may be a SciPy
    sparse matrix. Each row must sum to 1 within 1e-6, unless ``normalize=True`` rescales it. With
    ``states``, paths hold those names instead of indices.

    Observations ``x`` are one sequence (a list, array, column or frame, with one row a step) or a
    ``Batch``. For a batch, a number for each sequence comes back as an array, and a row for each
    step as a ``Batch``. Missing values are marginalised out. A call that conditions on a sequence
    of probability zero raises ``ImpossibleSequence``.
    """

    _native: core.Model

    def __init__(
        self,
        start: ArrayLike,
        transition: Any,
        emission: Emission,
        *,
        states: Iterable[Hashable] | None = None,
        normalize: bool = False,
    ) -> None:
        chain, emission = build_chain(start, transition, normalize), adopt(emission)
        native, sparse = core.Model(chain, emission._native), hasattr(transition, "tocsr")
        self._hold(native, core.Naming(emission, name_states(states, chain), sparse))
        # `update` would give the instance its own keys, and Python then finds methods more slowly.
        vars(self)["_chain"], vars(self)["_emission"] = chain, emission

    @classmethod
    def _around(
        cls, native: core.Model, emission: Builtin, states: Names | None, sparse: bool = False
    ) -> Self:
        """The model in ``native``, with the names of ``emission`` and ``states``."""
        model = cls.__new__(cls)
        model._hold(native, core.Naming(emission, states, sparse))
        return model

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        native, text = core.Model.from_bytes(data)
        with stored_names(text) as stored:
            emission = Builtin._load(native.emission(), stored.get("emission", {}))
            return cls._around(native, emission, *stored_form(stored, native.chain()))

    # These wait until they are needed, since most models in a loop of EM steps are never looked at.
    @cached_property
    def _chain(self) -> core.Chain:  # type: ignore[override]
        return self._native.chain()

    @cached_property
    def _emission(self) -> Builtin:
        return self._naming.emission._with(self._native.emission())

    @property
    def _states(self) -> Names | None:  # type: ignore[override]
        return self._naming.states

    @property
    def _sparse(self) -> bool:  # type: ignore[override]
        return self._naming.sparse

    @property
    def emission(self) -> Any:
        """How each state produces observations."""
        return self._emission._public()

    def _encode(self, x: Any) -> tuple[NDArray[Any], Indices | None]:
        steps, lengths = unbatch(x)
        return self._naming.emission._encode(steps, lengths), lengths

    def pair_posterior(self, x: Any) -> Any:
        """The probability of each pair of states at each step and the next: (T - 1, N, N)."""
        values, lengths = self._encode(x)
        pairs = self._native.pair_posterior(values, lengths)
        if lengths is None:
            return pairs[:-1]
        return Batch(
            np.delete(pairs, np.cumsum(lengths)[lengths > 0] - 1, axis=0),
            np.maximum(lengths - 1, 0),
        )

    def path_log_prob(self, x: Any, states: Any) -> Any:
        """The joint log-probability of ``x`` and one path of ``states``."""
        values, lengths = self._encode(x)
        path = self._encode_states(states, x, len(values), "states")
        if (path < 0).any():
            raise ValueError(f"states has no state at {place(int(path.argmin()), lengths)}")
        return self._native.path_log_prob(values, lengths, path.astype(np.intp))

    def _encode_states(self, states: Any, x: Any, steps: int, what: str) -> NDArray[np.int32]:
        return encode_states(
            steps_like(states, x, steps, what), self._states, self.n_states, unbatch(x)[1], what
        )

    def _each(self, call: Any, batch: Batch, *arguments: Any) -> list[Any]:
        """A call that takes one sequence, on each of a batch."""
        results = []
        for index, sequence in enumerate(batch):
            try:
                results.append(call(sequence, *arguments))
            except ValueError as error:
                error.args = (f"sequence {index}: {error}",)
                raise
        return results

    def best_paths(self, x: Any, k: int) -> list[Any]:
        """Up to ``k`` possible paths with their log-probabilities, best first.

        For a batch, one such list for each sequence.
        """
        if isinstance(x, Batch):
            return self._each(self.best_paths, x, k)
        found = self._native.best_paths(self._encode(x)[0], whole("k", k))
        return [ScoredPath(self._named(path), log_prob) for path, log_prob in found]

    def sample_paths(self, x: Any, n: int, seed: Seed = None) -> Any:
        """``n`` paths drawn from the posterior: (n, T). For a batch, a list of such arrays."""
        if isinstance(x, Batch):
            return self._each(self.sample_paths, x, n, np.random.default_rng(seed_of(seed)))
        return self._named(
            self._native.sample_paths(self._encode(x)[0], whole("n", n), seed_of(seed))
        )

    def forecast(self, x: Any, steps: int) -> Any:
        """A ``Forecast`` of the ``steps`` steps after ``x``. For a batch, a list of them."""
        if isinstance(x, Batch):
            return self._each(self.forecast, x, steps)
        states, means, symbols = self._native.forecast(self._encode(x)[0], whole("steps", steps))
        has_mean = self._emission._has_mean()
        means = np.where(has_mean, means.reshape(steps, len(has_mean)), np.nan)
        mean = means[:, 0] if self._emission._scalar else means
        if symbols is not None:
            symbols = symbols.reshape(steps, self.emission.probs.shape[1])
        return Forecast(states, mean if any(has_mean) else None, symbols)

    def _sample_arguments(self, n: int | Iterable[int], seed: Seed) -> tuple[int | Indices, int]:
        return lengths_of(n), seed_of(seed)

    def _decode_sample(
        self, path: Indices, values: NDArray[Any], lengths: Indices | None
    ) -> Sample:
        drawn = self._named(path), self._naming.emission._decode(values)
        return Sample._make(drawn if lengths is None else (Batch(part, lengths) for part in drawn))

    def stream(self, lag: int = 0) -> core.Stream:
        """A ``Stream`` for live data. Each answer waits for ``lag`` more steps, and uses them."""
        return core.Stream(self, whole("lag", lag))

    def _encode_chunk(self, chunk: Any, first: int) -> NDArray[Any]:
        if isinstance(chunk, Batch):
            raise TypeError("a stream takes one sequence, not a Batch")
        return self._emission._encode(chunk, first)

    def _data(self, x: Any, labels: Any, weights: ArrayLike | None) -> Any:
        """Observations, labels and weights as the core takes them."""
        values, lengths = self._encode(x)
        if labels is not None:
            labels = self._encode_states(labels, x, len(values), "labels")
        return values, lengths, labels, as_weights(weights)

    def _step_arguments(self, covariance: str | None = None, **options: Any) -> tuple[Self, Update]:
        """The model that an M-step with these options starts from, and its settings."""
        for name in options:
            if name not in Update.__dataclass_fields__:
                raise TypeError(
                    f"{name}= does not apply to a single step, so maximize does not take it"
                )
        return self._constrained(covariance), Update(**options)

    def _constrained(self, covariance: str | None) -> Self:
        """With the nearest emission that has this kind of covariance."""
        emission = self._emission
        if covariance is None or covariance == getattr(emission, "covariance", None):
            return self
        if not isinstance(emission, Gaussian):
            raise ValueError(
                f"covariance={covariance!r} does not apply to this model's "
                f"{type(self.emission).__name__}"
            )
        return self._with(core.Model(self._chain, emission._constrained(covariance)._native))

    def _stored(self) -> dict[str, Any]:
        return {**super()._stored(), "emission": self._emission._stored()}

    def _arguments(self) -> dict[str, Any]:
        return {
            "start": None,
            "transition": None,
            "emission": self.emission,
            **super()._arguments(),
        }

    def _columns(self) -> dict[str, Any]:
        return {**self._emission._columns(), **super()._columns()}
