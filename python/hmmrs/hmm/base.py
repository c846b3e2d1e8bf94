"""What all the estimators share. Each call builds an ``HMM`` from the attributes, and asks it."""

import copy
import logging
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from .._checks import Floats, Indices, one_of, whole
from ..emissions import Builtin, Categorical
from ..learning.fitting import starting_model
from ..models import HMM, MarkovChain
from ..sequences import Batch, as_numbers, unbatch
from .monitor import ConvergenceMonitor

DECODER_ALGORITHMS = frozenset(("viterbi", "map"))

# The search for a start runs each restart for at most this many iterations.
_SEARCH_ITERATIONS = 16

_log = logging.getLogger(__package__)


class BaseHMM(BaseEstimator):  # type: ignore[misc]
    """A mutable estimator with hmmlearn's attributes and methods."""

    _family: ClassVar[type[Builtin]]
    # For each letter of `params` beyond "s" and "t": the attribute, and the emission's name for it.
    # The first is the one that tells the states apart.
    _parameters: ClassVar[dict[str, tuple[str, str]]]

    n_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: str
    random_state: Any
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str
    n_features: Any
    startprob_: Any
    transmat_: Any

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments untouched, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)

    def _sequences(self, X: ArrayLike, lengths: ArrayLike | None) -> Any:
        values = as_numbers(X)
        if values.ndim == 1 or (self._family is Categorical and len(values) == 1):
            values = values.reshape(-1, 1)
        return values if lengths is None else Batch(values, np.atleast_1d(lengths))

    def _emission(self) -> Builtin:
        """The emission that the attributes describe."""
        raise NotImplementedError

    def _values(self, emission: Any) -> dict[str, Any]:
        """The attributes that describe ``emission``."""
        return {attribute: getattr(emission, name) for attribute, name in self._parameters.values()}

    @classmethod
    def _settings(cls, emission: Any) -> dict[str, Any]:
        """The constructor's arguments that ``emission`` implies."""
        return {}

    def _template_options(self) -> dict[str, Any]:
        return {}

    def _priors(self, emission: Any) -> dict[str, tuple[ArrayLike, tuple[int, ...]]]:
        """The core's priors, each with the shape that it broadcasts to."""
        return {}

    def _observe(self, values: NDArray[Any]) -> None:
        """Notes the shape of the data to be fitted."""
        self.n_features = values.shape[1]

    def _attributes(self) -> dict[str, tuple[str, str]]:
        return {"s": ("startprob_", "start"), "t": ("transmat_", "transition"), **self._parameters}

    def __sklearn_is_fitted__(self) -> bool:
        return all(attribute in vars(self) for attribute, _ in self._attributes().values())

    def to_hmm(self) -> HMM:
        """The ``HMM`` that the attributes describe."""
        if not self.__sklearn_is_fitted__():
            unset = [
                name.lstrip("_")
                for name, _ in self._attributes().values()
                if name not in vars(self)
            ]
            raise NotFittedError(
                f"this {type(self).__name__} has no {', '.join(unset)}: call fit, or set them"
            )
        try:
            model = HMM(self.startprob_, self.transmat_, self._emission())
        except ValueError:
            twin = self._rounded()
            model = HMM(twin.startprob_, twin.transmat_, twin._emission())
        if model.n_states != self.n_components:
            raise ValueError(
                f"startprob_ has {model.n_states} states, but n_components is {self.n_components}"
            )
        return model

    def _rounded(self) -> Self:
        """A copy with its rows rescaled. hmmlearn lets them be 1e-5 off, as typed numbers are."""
        twin = copy.copy(self)
        for name in sorted(
            {"startprob_", "transmat_", "emissionprob_", "weights_"} & vars(self).keys()
        ):
            rows = np.asarray(getattr(self, name), float)
            sums = rows.sum(axis=-1, keepdims=True)
            if not np.allclose(sums, 1):
                raise ValueError(f"each row of {name} must sum to 1, not {sums.ravel()}") from None
            setattr(twin, name, rows / sums)
        return twin

    def _compute_log_likelihood(self, X: ArrayLike) -> Floats:
        """Private in hmmlearn, but its only way to the emission scores, so scripts call it."""
        return self.to_hmm()._emission.log_density(self._sequences(X, None))

    @classmethod
    def from_hmm(cls, model: HMM) -> Self:
        """An estimator that holds ``model``. Fitting it goes on from these parameters."""
        if not isinstance(model.emission, cls._family):
            raise TypeError(
                f"{cls.__name__} holds a {cls._family.__name__}, not a "
                f"{type(model.emission).__name__}"
            )
        estimator = cls(
            n_components=model.n_states, init_params="", **cls._settings(model.emission)
        )
        estimator._take(model, "".join(estimator._attributes()))
        estimator._observe_emission(model.emission)
        return estimator

    def _observe_emission(self, emission: Any) -> None:
        self.n_features = emission.n_features

    def _take(self, model: HMM, letters: str) -> None:
        """Copies the parameters that ``letters`` name from ``model``."""
        transition = model.transition.toarray() if model._sparse else model.transition
        values = {
            "startprob_": model.start,
            "transmat_": transition,
            **self._values(model.emission),
        }
        for letter, (attribute, _) in self._attributes().items():
            if letter in letters:
                setattr(self, attribute, np.array(values[attribute]))

    def _initialize(self, data: Any) -> None:
        letters = ""
        for letter, (attribute, _) in self._attributes().items():
            if letter in self.init_params and attribute in vars(self):
                _log.warning(
                    "%s is set, but will be overwritten, since init_params has %r",
                    attribute.lstrip("_"),
                    letter,
                )
            letters += letter * (letter in self.init_params or attribute not in vars(self))
        count = whole("n_components", self.n_components, 1)
        if next(iter(self._parameters)) in letters:
            left_right = "t" not in letters and not np.tril(self.transmat_, -1).any()
            self._take(
                self._search(data if left_right else unbatch(data)[0], count, left_right), letters
            )
        elif set(letters) - set("st"):
            # The states are the user's, so what they lack comes from the data as a whole.
            pooled = self._search(unbatch(data)[0], 1, False).emission
            arguments = {
                name: np.repeat(value, count, axis=0) if np.ndim(value) else value
                for name, value in pooled._arguments().items()
            }
            self._take(HMM(np.eye(count)[0], np.eye(count), type(pooled)(**arguments)), letters)
        if "s" in letters:
            self.startprob_ = np.full(count, 1 / count)
        if "t" in letters and next(iter(self._parameters)) not in letters:
            self.transmat_ = np.full((count, count), 1 / count)

    def _search(self, data: Any, count: int, left_right: bool) -> HMM:
        return starting_model(
            data,
            count,
            self._family,
            seed=check_random_state(self.random_state),
            max_iter=min(self.n_iter, _SEARCH_ITERATIONS),
            topology="left-right" if left_right else "ergodic",
            **self._template_options(),
        )

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Initialise what ``init_params`` names, then run up to ``n_iter`` iterations on
        ``params``.
        """
        one_of("implementation", self.implementation, "log", "scaling")
        data, n_iter = self._sequences(X, lengths), whole("n_iter", self.n_iter)
        self._observe(unbatch(data)[0])
        self._initialize(data)
        model, count = self.to_hmm(), self.n_components
        shaped = {
            "start": (np.asarray(self.startprob_prior) - 1.0, (count,)),
            "transition": (np.asarray(self.transmat_prior) - 1.0, (count, count)),
            **self._priors(model.emission),
        }
        priors = {
            name: np.broadcast_to(np.asarray(value, float), shape)
            for name, (value, shape) in shaped.items()
            if np.any(value)
        }
        freeze = [
            name for letter, (_, name) in self._attributes().items() if letter not in self.params
        ]
        monitor = self.monitor_
        monitor.tol, monitor.n_iter, monitor.verbose = self.tol, n_iter, self.verbose
        monitor._reset()
        for _ in range(n_iter):
            counts = model.expected_counts(data)
            model = model.maximize(counts, freeze=freeze, priors=priors)
            monitor.report(counts.log_likelihood)
            if monitor.converged:
                break
        self._take(model, self.params)
        return self

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences."""
        total = self.to_hmm().log_likelihood(self._sequences(X, lengths))
        return float(total if lengths is None else total.sum())

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and each state's posterior probability at each step."""
        model = self.to_hmm()
        posterior, log_likelihood = model._native.posterior(
            *model._encode(self._sequences(X, lengths))
        )
        return log_likelihood, posterior

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Each state's posterior probability at each step."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, Indices]:
        """The best path and its log-probability.

        With ``"map"``, each step's most probable state, and the expected number that are right.
        """
        if one_of("algorithm", algorithm or self.algorithm, "viterbi", "map") == "map":
            posterior = self.predict_proba(X, lengths)
            return float(posterior.max(axis=1).sum()), posterior.argmax(axis=1)
        path, log_prob = self.to_hmm().viterbi(self._sequences(X, lengths))
        return float(log_prob if lengths is None else log_prob.sum()), unbatch(path)[0]

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Indices:
        """The states that ``decode`` finds."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], Indices]:
        """Observations and their states, starting in ``currstate`` if that is given."""
        model = self.to_hmm()
        if currstate is not None:
            if whole("currstate", currstate) >= model.n_states:
                raise ValueError(f"currstate is {currstate}, but there are {model.n_states} states")
            model = HMM(np.eye(1, model.n_states, currstate)[0], model.transition, model.emission)
        states, X = model.sample(
            n_samples,
            check_random_state(self.random_state if random_state is None else random_state),
        )
        return X.reshape(len(X), model.emission.n_features), states

    def get_stationary_distribution(self) -> Floats:
        """The distribution over states that a move leaves unchanged."""
        if "transmat_" not in vars(self):
            raise NotFittedError(
                f"this {type(self).__name__} has no transmat_: call fit, or set it"
            )
        return MarkovChain(np.eye(1, len(self.transmat_))[0], self.transmat_).stationary()

    def _n_parameters(self) -> int:
        return int(self.n_components**2 - 1 + self.to_hmm().emission.n_parameters)

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return 2 * self._n_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return float(
            self._n_parameters() * np.log(len(self._sequences(X, None)))
            - 2 * self.score(X, lengths)
        )
