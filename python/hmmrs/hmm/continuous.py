"""The estimators for real numbers."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, one_of
from ..emissions import Gaussian, GaussianMixture
from .base import BaseHMM

COVARIANCE_TYPES = frozenset(("spherical", "diag", "full", "tied"))

# hmmlearn's default adds this to every entry of a scatter matrix, whatever the data's units.
_UNIT_BOUND_PRIOR = 1e-2


def _compact(covariances: Floats, kind: str, rank: int) -> Floats:
    """What is shared, given once, as hmmlearn stores it. ``rank`` axes come before the features."""
    if covariances.ndim == rank:
        covariances = covariances.reshape(
            covariances.shape + (1,) * (2 if kind in ("full", "tied") else 1)
        )
    if kind in ("tied", "spherical"):
        return np.asarray(covariances.take(0, axis=rank - 1 if kind == "tied" else -1))
    return covariances


class GaussianHMM(BaseHMM):
    """hmmlearn's estimator with Gaussian emissions: ``means_`` and ``covars_``."""

    _family = Gaussian
    _parameters: ClassVar = {"m": ("means_", "means"), "c": ("_covars_", "covariances")}
    means_: Any

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 1e-3,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = _UNIT_BOUND_PRIOR,
        covars_weight: float = 1,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def covars_(self) -> Floats:
        """Each state's full matrix. It is set in the shape of ``covariance_type``."""
        if "_covars_" not in vars(self):
            raise AttributeError("this GaussianHMM has no covars_ yet")
        values, kind = self._covars_, self.covariance_type
        if kind == "tied":
            return np.repeat(values[None], self.n_components, axis=0)
        if kind == "full":
            return values
        features = np.shape(self.means_)[1] if "means_" in vars(self) else self.n_features
        return values.reshape(len(values), -1, 1) * np.eye(features)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        kind, values = (
            one_of("covariance_type", self.covariance_type, *sorted(COVARIANCE_TYPES)),
            np.array(covars, float),
        )
        # What the getter returned can be set again.
        if values.ndim == 3 and kind != "full":
            values = values[0] if kind == "tied" else np.diagonal(values, axis1=1, axis2=2).copy()
        rank = {"full": 3, "tied": 2, "diag": 2}.get(kind, max(values.ndim, 1))
        if values.ndim != rank or (kind != "tied" and len(values) != self.n_components):
            raise ValueError(
                f"covars_ cannot have the shape {values.shape} for {self.n_components} {kind} "
                "components"
            )
        self._covars_: Floats = values
        self._gaussian(
            np.zeros(
                (self.n_components, values[0].size if kind == "spherical" else values.shape[-1])
            )
        )

    def _gaussian(self, means: ArrayLike) -> Gaussian:
        values = self._covars_
        if self.covariance_type == "spherical":
            values = values.reshape(len(values), -1)[:, 0]
        return Gaussian(means, values, covariance=self.covariance_type)

    def _emission(self) -> Gaussian:
        if np.ndim(self.means_) != 2:
            raise ValueError(
                "means_ must have the shape (n_components, n_features), not "
                f"{np.shape(self.means_)}"
            )
        return self._gaussian(self.means_)

    def _values(self, emission: Gaussian) -> dict[str, Any]:
        return {
            "means_": emission.means.reshape(emission.n_states, -1),
            "_covars_": _compact(emission.covariances, emission.covariance, 1),
        }

    @classmethod
    def _settings(cls, emission: Gaussian) -> dict[str, Any]:
        return {"covariance_type": emission.covariance}

    def _template_options(self) -> dict[str, Any]:
        return {"covariance": self.covariance_type}

    def _priors(self, emission: Gaussian) -> dict[str, tuple[ArrayLike, tuple[int, ...]]]:
        means, covariances = emission.means.shape, emission.covariances.shape
        is_default = np.ndim(self.covars_prior) == 0 and self.covars_prior == _UNIT_BOUND_PRIOR
        spent = emission.n_features if len(covariances) == 3 else 1
        return {
            "means": (self.means_prior, means),
            "means_weight": (self.means_weight, means),
            "scatter": (0 if is_default else self.covars_prior, covariances),
            "scatter_weight": (max(self.covars_weight - spent, 0), ()),
        }


class GMMHMM(BaseHMM):
    """hmmlearn's estimator with Gaussian mixture emissions: ``weights_``, ``means_`` and
    ``covars_``.
    """

    _family = GaussianMixture
    _parameters: ClassVar = {
        "m": ("means_", "means"),
        "c": ("covars_", "covariances"),
        "w": ("weights_", "weights"),
    }
    weights_: Any
    means_: Any
    covars_: Any

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 1e-3,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self) -> GaussianMixture:
        return GaussianMixture(
            self.weights_, self.means_, self.covars_, covariance=self.covariance_type
        )

    def _values(self, emission: GaussianMixture) -> dict[str, Any]:
        means = emission.means.reshape(*emission.weights.shape, -1)
        return {
            "weights_": emission.weights,
            "means_": means,
            "covars_": _compact(emission.covariances, emission.covariance, 2),
        }

    @classmethod
    def _settings(cls, emission: GaussianMixture) -> dict[str, Any]:
        return {"covariance_type": emission.covariance, "n_mix": emission.weights.shape[1]}

    def _template_options(self) -> dict[str, Any]:
        return {"covariance": self.covariance_type, "components": self.n_mix}

    def _priors(self, emission: GaussianMixture) -> dict[str, tuple[ArrayLike, tuple[int, ...]]]:
        kind, size, shape = self.covariance_type, emission.n_features, emission.covariances.shape

        def spread(value: ArrayLike | None, rank: int, convert: Any = lambda value: value) -> Any:
            """A prior in the shape of the covariances, from hmmlearn's shape with ``rank`` axes."""
            if value is None:
                return 0
            compact = np.broadcast_to(
                convert(np.asarray(value, float)),
                _compact(emission.covariances, kind, 2).shape[:rank],
            )
            compact = compact[:, None] if kind == "tied" else compact
            return compact.reshape(compact.shape + (1,) * (len(shape) - compact.ndim))

        # Matrices have an inverse Wishart prior, and variances an inverse gamma one.
        if kind in ("full", "tied"):
            tied = kind == "tied"
            scatter = spread(self.covars_prior, 4)
            weight = spread(
                self.covars_weight, 2 - tied, lambda nu: nu + size + 1 + (self.n_mix if tied else 1)
            )
        else:
            shared = size if kind == "spherical" else 1
            scatter = spread(self.covars_weight, 3, lambda beta: 2 * beta / shared)
            weight = spread(self.covars_prior, 3, lambda alpha: 1 + 2 * (alpha + 1) / shared)
        return {
            "weights": (np.subtract(self.weights_prior, 1.0), emission.weights.shape),
            "means": (self.means_prior, emission.means.shape),
            "means_weight": (np.asarray(self.means_weight)[..., None], emission.means.shape),
            "scatter": (scatter, shape),
            "scatter_weight": (weight, shape),
        }
