"""Runs a user's own ``Emission`` subclass inside the core."""

from typing import Any

import numpy as np

from .._checks import Floats, Indices, whole
from .._core import models as core
from .base import Builtin, Emission


class _Bridge:
    """What the core calls. It leaves out missing steps and checks the shape of each answer."""

    def __init__(self, emission: Emission) -> None:
        if not isinstance(emission, Emission):
            raise TypeError(
                "emission must be an hmmrs emission, such as Categorical(probs), not "
                f"{emission!r:.60}"
            )
        if not hasattr(emission, "n_states"):
            raise TypeError(f"{type(emission).__name__} must set n_states")
        self.emission = emission
        sizes = [
            whole(name, getattr(emission, name))
            for name in ("n_states", "n_features", "n_parameters")
        ]
        self.states, self.features, _ = sizes
        self.traits = (*sizes, type(emission).reorder is not Emission.reorder)

    def _present(self, x: Floats) -> tuple[Any, Floats]:
        present = ~np.isnan(x).all(axis=1)
        return present, x[present, 0] if self.features == 1 else x[present]

    def _checked(self, method: str, answer: Any, *shapes: tuple[int, ...]) -> Floats:
        array = np.asarray(answer, dtype=np.float64)
        if array.shape not in shapes:
            raise ValueError(
                f"{type(self.emission).__name__}.{method} returned the shape {array.shape}, not "
                f"{shapes[0]}"
            )
        return array

    def _rows(self, method: str, answer: Any, count: int) -> Floats:
        shapes = [(count,)] * (self.features == 1) + [(count, self.features)]
        return self._checked(method, answer, *shapes).reshape(count, self.features)

    def log_density(self, x: Floats) -> Floats:
        present, block = self._present(x)
        logs = np.zeros((len(x), self.states))
        if len(block):
            logs[present] = self._checked(
                "log_density", self.emission.log_density(block), (len(block), self.states)
            )
        return logs

    def sample(self, states: Indices, seed: int) -> Floats:
        return self._rows(
            "sample", self.emission.sample(states, np.random.default_rng(seed)), len(states)
        )

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        present, block = self._present(x)
        if not len(block):
            return np.empty(0)
        return np.asarray(self.emission.statistics(block, weights[present]), dtype=np.float64)

    def maximize(self, sums: Floats) -> _Bridge:
        # The core keeps the sums flat. A block without weight shows their shape.
        step = np.ones((1,) if self.features == 1 else (1, self.features))
        with np.errstate(all="ignore"):
            shape = np.shape(self.emission.statistics(step, np.zeros((1, self.states))))
        return _Bridge(self.emission.maximize(sums.reshape(shape))) if len(sums) else self

    def mean(self, state: int) -> Floats:
        means = self.emission.state_means()
        if means is None:
            return np.full(self.features, np.nan)
        return np.asarray(self._rows("state_means", means, self.states)[state])

    def reorder(self, order: list[int]) -> _Bridge:
        return _Bridge(self.emission.reorder(order))


class _Custom(Builtin):
    """Gives a user's emission the private side of a built-in one."""

    def __init__(self, emission: Emission) -> None:
        self._native = core.Emission.custom(_Bridge(emission))
        self._scalar = self.n_features == 1

    def _public(self) -> Emission:
        emission: Emission = self._native.bridge().emission
        return emission

    def _columns(self) -> dict[str, Any]:
        return {}

    def _has_mean(self) -> list[bool]:
        return [self._public().state_means() is not None] * self.n_features


def adopt(emission: Emission) -> Builtin:
    """Any emission, as one that has a counterpart in the core."""
    return emission if isinstance(emission, Builtin) else _Custom(emission)
