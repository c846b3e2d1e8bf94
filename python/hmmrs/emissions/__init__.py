"""Emission families: how each state produces observations."""

from .base import Builtin, Emission
from .continuous import Autoregressive, Gaussian, GaussianMixture, StudentT
from .custom import adopt
from .discrete import Categorical, Multinomial, Poisson
from .independent import Independent

__all__ = [
    "Autoregressive",
    "Builtin",
    "Categorical",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "Independent",
    "Multinomial",
    "Poisson",
    "StudentT",
    "adopt",
]
