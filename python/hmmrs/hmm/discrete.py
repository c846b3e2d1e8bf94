"""The estimators for symbols and counts."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..emissions import Categorical, Multinomial, Poisson
from ..emissions.discrete import index_count
from .base import BaseHMM


class CategoricalHMM(BaseHMM):
    """hmmlearn's estimator for a column of symbol indices: ``emissionprob_``."""

    _family = Categorical
    _parameters: ClassVar = {"e": ("emissionprob_", "probs")}
    emissionprob_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self) -> Categorical:
        return Categorical(self.emissionprob_)

    def _observe(self, values: NDArray[Any]) -> None:
        if self.n_features is None:
            is_kept = "emissionprob_" in vars(self) and "e" not in self.init_params
            self.n_features = (
                np.shape(self.emissionprob_)[-1]
                if is_kept
                else index_count(values, "hmmrs.fit and symbols")
            )

    def _observe_emission(self, emission: Categorical) -> None:
        self.n_features = emission.probs.shape[1]

    def _template_options(self) -> dict[str, Any]:
        return {"n_symbols": self.n_features}

    def _priors(self, emission: Categorical) -> dict[str, tuple[ArrayLike, tuple[int, ...]]]:
        return {"probs": (np.subtract(self.emissionprob_prior, 1.0), emission.probs.shape)}


class MultinomialHMM(BaseHMM):
    """hmmlearn's estimator for rows of counts: ``emissionprob_``."""

    _family = Multinomial
    _parameters: ClassVar = {"e": ("emissionprob_", "probs")}
    emissionprob_: Any
    n_trials: Any

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self) -> Multinomial:
        trials = set() if self.n_trials is None else set(np.unique(self.n_trials).tolist())
        return Multinomial(self.emissionprob_, int(trials.pop()) if len(trials) == 1 else None)

    def _observe(self, values: NDArray[Any]) -> None:
        super()._observe(values)
        if self.n_trials is None:
            self.n_trials = Multinomial.template(values, 1).trials

    @classmethod
    def _settings(cls, emission: Multinomial) -> dict[str, Any]:
        return {"n_trials": emission.trials}

    def _template_options(self) -> dict[str, Any]:
        return {"trials": self.n_trials if np.ndim(self.n_trials) == 0 else None}


class PoissonHMM(BaseHMM):
    """hmmlearn's estimator for independent counts: ``lambdas_``."""

    _family = Poisson
    _parameters: ClassVar = {"l": ("lambdas_", "rates")}
    lambdas_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self) -> Poisson:
        return Poisson(self.lambdas_)

    def _values(self, emission: Poisson) -> dict[str, Any]:
        return {"lambdas_": emission.rates.reshape(emission.n_states, -1)}

    def _priors(self, emission: Poisson) -> dict[str, tuple[ArrayLike, tuple[int, ...]]]:
        return {
            "rates": (self.lambdas_prior, emission.rates.shape),
            "rates_weight": (self.lambdas_weight, emission.rates.shape),
        }
