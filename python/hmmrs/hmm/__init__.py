"""hmmlearn's estimators on hmmrs: ``from hmmrs import hmm`` replaces ``from hmmlearn import hmm``.

It needs scikit-learn. ``docs/hmmlearn.md`` lists what differs.
"""

from typing import Any

from ..models import HMM
from .base import DECODER_ALGORITHMS, BaseHMM
from .continuous import COVARIANCE_TYPES, GMMHMM, GaussianHMM
from .discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from .monitor import ConvergenceMonitor

__all__ = [
    "COVARIANCE_TYPES",
    "DECODER_ALGORITHMS",
    "GMMHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
    "from_hmm",
    "to_hmm",
]

_ESTIMATORS: list[type[BaseHMM]] = [GaussianHMM, GMMHMM, CategoricalHMM, MultinomialHMM, PoissonHMM]


def to_hmm(estimator: Any) -> HMM:
    """The model in a fitted estimator, from this module or from hmmlearn itself."""
    if isinstance(estimator, BaseHMM):
        return estimator.to_hmm()
    names = [cls.__name__ for cls in type(estimator).__mro__]
    for cls in _ESTIMATORS:
        if cls.__name__ in names:
            twin = cls()
            twin.__dict__.update(vars(estimator))
            return twin.to_hmm()
    raise TypeError(
        f"estimator must be one of {', '.join(cls.__name__ for cls in _ESTIMATORS)}, not {names[0]}"
    )


def from_hmm(model: HMM) -> Any:
    """The estimator that holds ``model``. Fitting it goes on from these parameters."""
    for cls in _ESTIMATORS:
        if isinstance(getattr(model, "emission", None), cls._family):
            return cls.from_hmm(model)
    raise TypeError(
        f"hmmlearn has no estimator for {type(getattr(model, 'emission', model)).__name__}"
    )
