"""Emissions of real numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, one_of, parameter, require_shape, whole
from .base import Builtin, feature_shape

_KINDS = ("full", "diag", "spherical", "tied")


def _covariances(
    means: Floats, rank: int, given: ArrayLike, kind: str | None
) -> tuple[Floats, str]:
    """Covariances in the core's shape, and their kind. ``rank`` axes of ``means`` come before the
    features.
    """
    given = parameter("covariances", given, dict.fromkeys(range(5), "that suits means"))
    lead, features = means.shape[:rank], means.shape[rank:]
    if kind is None:
        require_shape("covariances", given, *dict.fromkeys([lead + features, lead + features * 2]))
        kind = "diag" if features and given.ndim == means.ndim else "full"
    one_of("covariance", kind, *_KINDS)
    shape = lead + features * (2 if kind in ("full", "tied") else 1)
    # What is shared may be given once.
    once = {"spherical": lead, "tied": lead[:-1] + features * 2}.get(kind, shape)
    require_shape("covariances", given, *dict.fromkeys([shape, once]))
    if given.shape != shape:
        given = np.broadcast_to(
            np.expand_dims(given, -1 if kind == "spherical" else rank - 1), shape
        )
    return given, kind


def _unit_covariances(lead: tuple[int, ...], features: tuple[int, ...], kind: str) -> Floats:
    if features and one_of("covariance", kind, *_KINDS) in ("full", "tied"):
        return np.broadcast_to(np.eye(features[0]), lead + features * 2)
    return np.ones(lead + features)


class Gaussian(Builtin, family="gaussian"):
    """Each state emits from a normal distribution.

    ``means`` (N,) goes with variances (N,). ``means`` (N, D) goes with diagonal (N, D) or full
    (N, D, D) ``covariances``. ``covariance="tied"`` or ``"spherical"`` is a constraint that fitting
    keeps; the shared values may then be given once, as (D, D) or (N,).
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, *, covariance: str | None = None
    ) -> None:
        means = parameter("means", means, {1: "(N,)", 2: "(N, D)"})
        covariances, kind = _covariances(means, 1, covariances, covariance)
        self._build({"means": means, "covariances": covariances}, means.ndim == 1, covariance=kind)

    @property
    def means(self) -> Floats:
        """Each state's mean: (N,) or (N, D)."""
        return self._array("means", 1)

    @property
    def covariances(self) -> Floats:
        """Each state's variance (N,), variances (N, D), or matrix (N, D, D)."""
        return self._array("covariances", 1)

    @property
    def covariance(self) -> str:
        """The kind of covariance: ``"full"``, ``"diag"``, ``"spherical"`` or ``"tied"``."""
        return self._spec()[1]["covariance"]

    @classmethod
    def template(cls, x: Any, n_states: int, *, covariance: str = "full") -> Self:
        """``covariance`` is ``"full"``, ``"diag"``, ``"spherical"`` or ``"tied"``."""
        features = feature_shape(x)
        return cls(
            np.zeros((n_states, *features)),
            _unit_covariances((n_states,), features, covariance),
            covariance=covariance,
        )

    def _constrained(self, kind: str) -> Self:
        """The nearest Gaussian with this kind of covariance."""
        if one_of("covariance", kind, *_KINDS) == self.covariance:
            return self
        values = self.covariances
        if values.ndim == 2 and kind in ("full", "tied"):
            values = values[:, :, None] * np.eye(self.n_features)
        elif values.ndim == 3 and kind in ("diag", "spherical"):
            values = np.diagonal(values, axis1=1, axis2=2)
        if kind == "tied" or (kind == "spherical" and values.ndim == 2):
            values = values.mean(axis=int(kind == "spherical"))
        return type(self)(self.means, values, covariance=kind)

    def _arguments(self) -> dict[str, Any]:
        implied = "diag" if self.covariances.ndim == 2 else "full"
        kind = {} if self.covariance == implied else {"covariance": self.covariance}
        return {"means": self.means, "covariances": self.covariances, **kind}

    def _columns(self) -> dict[str, Any]:
        variances = (
            self.covariances
            if self.covariances.ndim < 3
            else np.diagonal(self.covariances, axis1=1, axis2=2)
        )
        return {"mean": self.means, "s.d.": np.sqrt(variances)}


class GaussianMixture(Builtin, family="gaussian-mixture"):
    """Each state picks one of K normal components, by its row of ``weights`` (N, K).

    ``means`` (N, K) goes with variances (N, K). ``means`` (N, K, D) goes with diagonal (N, K, D) or
    full (N, K, D, D) ``covariances``. With ``covariance="tied"``, a state's components share one
    matrix. ``normalize=True`` rescales each row of weights.
    """

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        covariance: str | None = None,
        normalize: bool = False,
    ) -> None:
        weights = parameter("weights", weights, {2: "(N, K)"})
        means = parameter("means", means, {2: "(N, K)", 3: "(N, K, D)"})
        require_shape("means", means, weights.shape + means.shape[2:])
        covariances, kind = _covariances(means, 2, covariances, covariance)
        arrays = {"weights": weights, "means": means, "covariances": covariances}
        self._build(arrays, means.ndim == 2, covariance=kind, normalize=bool(normalize))

    @property
    def weights(self) -> Floats:
        """Each state's probability of each component: (N, K)."""
        return self._array("weights")

    @property
    def means(self) -> Floats:
        """Each component's mean: (N, K) or (N, K, D)."""
        return self._array("means", 2)

    @property
    def covariances(self) -> Floats:
        """Each component's variance (N, K), variances (N, K, D), or matrix (N, K, D, D)."""
        return self._array("covariances", 2)

    @property
    def covariance(self) -> str:
        """The kind of covariance: ``"full"``, ``"diag"``, ``"spherical"`` or ``"tied"``."""
        return self._spec()[1]["covariance"]

    @classmethod
    def template(
        cls, x: Any, n_states: int, *, components: int = 2, covariance: str = "full"
    ) -> Self:
        """Each state has ``components`` components, with this kind of ``covariance``."""
        lead, features = (n_states, whole("components", components, 1)), feature_shape(x)
        return cls(
            np.full(lead, 1 / components),
            np.zeros(lead + features),
            _unit_covariances(lead, features, covariance),
            covariance=covariance,
        )

    def _arguments(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "means": self.means,
            "covariances": self.covariances,
            "covariance": self.covariance,
        }


class StudentT(Builtin, family="student-t"):
    """Each state emits ``mean + scale * t``, where t has ``dof`` degrees of freedom. All
    are (N,).
    """

    def __init__(self, means: ArrayLike, scales: ArrayLike, dofs: ArrayLike) -> None:
        given = {"means": means, "scales": scales, "dofs": dofs}
        self._build(
            {name: parameter(name, value, {1: "(N,)"}) for name, value in given.items()}, True
        )

    @property
    def means(self) -> Floats:
        """Each state's centre: (N,)."""
        return self._array("means")

    @property
    def scales(self) -> Floats:
        """Each state's scale, which is less than its standard deviation: (N,)."""
        return self._array("scales")

    @property
    def dofs(self) -> Floats:
        """Each state's degrees of freedom: (N,)."""
        return self._array("dofs")

    @classmethod
    def template(cls, x: Any, n_states: int) -> Self:
        """It has no options."""
        return cls(np.zeros(n_states), np.ones(n_states), np.ones(n_states))

    def _arguments(self) -> dict[str, Any]:
        return {"means": self.means, "scales": self.scales, "dofs": self.dofs}


class Autoregressive(Builtin, family="autoregressive"):
    """In each state, ``x[t] = intercept + Σ coefficients[lag] @ x[t - 1 - lag] + normal noise``.

    For one feature, ``intercepts`` and the noise's ``covariances`` are (N,) and ``coefficients`` is
    (N, P). For D features they are (N, D), (N, D, D) and (N, P, D, D).

    A step is scored only if it and the P steps before it are all present, so the first P steps of a
    sequence carry no evidence. Sampling starts from zeros.
    """

    def __init__(
        self, intercepts: ArrayLike, coefficients: ArrayLike, covariances: ArrayLike
    ) -> None:
        intercepts = parameter("intercepts", intercepts, {1: "(N,)", 2: "(N, D)"})
        coefficients = parameter("coefficients", coefficients, {2: "(N, P)", 4: "(N, P, D, D)"})
        covariances = parameter("covariances", covariances, {1: "(N,)", 3: "(N, D, D)"})
        matrix = intercepts.shape[1:] * 2
        require_shape(
            "coefficients", coefficients, (len(intercepts), coefficients.shape[1], *matrix)
        )
        require_shape("covariances", covariances, (len(intercepts), *matrix))
        self._build(
            {"intercepts": intercepts, "coefficients": coefficients, "covariances": covariances},
            intercepts.ndim == 1,
        )

    @property
    def intercepts(self) -> Floats:
        """Each state's constant term: (N,) or (N, D)."""
        return self._array("intercepts", 1)

    @property
    def coefficients(self) -> Floats:
        """Each state's weight on each earlier step, the latest first: (N, P) or (N, P, D, D)."""
        return self._array("coefficients", 2)

    @property
    def covariances(self) -> Floats:
        """Each state's noise variance (N,) or matrix (N, D, D)."""
        return self._array("covariances", 1)

    @property
    def order(self) -> int:
        """How many earlier steps a step depends on."""
        return int(self.coefficients.shape[1])

    @classmethod
    def template(cls, x: Any, n_states: int, *, order: int = 1) -> Self:
        """Each step depends on the ``order`` steps before it."""
        features = feature_shape(x)
        if whole("order", order, 1) >= len(x):
            raise ValueError(f"order is {order}, but there are only {len(x)} steps")
        return cls(
            np.zeros((n_states, *features)),
            np.zeros((n_states, order, *features * 2)),
            _unit_covariances((n_states,), features, "full"),
        )

    def _arguments(self) -> dict[str, Any]:
        return {
            "intercepts": self.intercepts,
            "coefficients": self.coefficients,
            "covariances": self.covariances,
        }
