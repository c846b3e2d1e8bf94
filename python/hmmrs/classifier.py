"""Classifying whole sequences, with one hidden Markov model for each class."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ._checks import Floats, Seed, seed_of, whole
from ._core import ImpossibleSequence
from .emissions import Gaussian
from .learning import fit
from .learning.settings import emission_template, skipping_unknown
from .sequences import Batch


class SequenceClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of sequences, given as a list or a ``Batch``.

    The options are those of ``hmmrs.fit``. Three defaults differ, since a class's model must also
    explain sequences that it has not seen: a ``pseudocount``, some ``shrinkage``, and a looser
    ``tol``. Options of a family go to it if given, and unknown symbols are skipped.

    After fitting, ``classes_`` holds the classes, ``models_`` their models, and ``class_prior_``
    their shares of the training sequences.
    """

    def __init__(
        self,
        n_states: int = 3,
        family: Any = Gaussian,
        seed: Seed = None,
        *,
        covariance: str | None = None,
        components: int | None = None,
        order: int | None = None,
        trials: int | None = None,
        symbols: Iterable[Hashable] | None = None,
        n_symbols: int | None = None,
        topology: str = "ergodic",
        stationary: bool = False,
        restarts: int | None = None,
        max_iter: int = 200,
        tol: float = 1e-5,
        pseudocount: float = 0.1,
        shrinkage: float = 3.0,
        variance_floor: float = 1e-7,
        progress: bool | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(
        self, sequences: Any, labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit one model to the sequences of each class."""
        batch, labels = Batch(sequences), np.asarray(labels)
        weights = np.ones(len(batch)) if sample_weight is None else np.asarray(sample_weight, float)
        for name, values in [("labels", labels), ("sample_weight", weights)]:
            if values.shape != (len(batch),):
                raise ValueError(
                    f"{name} has the shape {values.shape}, but there are {len(batch)} sequences"
                )
        options = self.get_params(deep=False)
        count, family, seed = (
            whole("n_states", options.pop("n_states"), 1),
            options.pop("family"),
            seed_of(options.pop("seed")),
        )
        shape = {
            name: options.pop(name)
            for name in ("covariance", "components", "order", "trials", "symbols", "n_symbols")
        }
        shape = {name: value for name, value in shape.items() if value is not None}
        family, shape = skipping_unknown(family, shape)
        # One template for all classes, so that they agree on the symbols.
        template = emission_template(batch.values, count, family, shape)._public()
        classes, members = np.unique(labels, return_inverse=True)
        models = []
        for index, label in enumerate(classes.tolist()):
            chosen = members == index
            try:
                models.append(
                    fit(
                        batch[chosen],
                        count,
                        template,
                        weights=weights[chosen],
                        seed=seed,
                        **options,
                    ).model
                )
            except ValueError as error:
                raise ValueError(f"among the sequences of class {label!r}: {error}") from None
        self.classes_, self.models_ = classes, models
        self.class_prior_ = np.bincount(members, weights) / weights.sum()
        return self

    def log_likelihoods(self, sequences: Any) -> Floats:
        """Each sequence's log-likelihood under each class's model: (sequences, classes)."""
        check_is_fitted(self)
        encoded = self.models_[0]._encode(Batch(sequences))
        return np.column_stack([model._native.log_likelihood(*encoded) for model in self.models_])

    def predict_log_proba(self, sequences: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        joint = self.log_likelihoods(sequences) + np.log(self.class_prior_)
        best = joint.max(axis=1, keepdims=True)
        if np.isneginf(best).any():
            raise ImpossibleSequence(
                f"sequence {best.argmin()} is impossible under the model of every class"
            )
        return np.asarray(joint - best - np.logaddexp.reduce(joint - best, axis=1, keepdims=True))

    def predict_proba(self, sequences: Any) -> Floats:
        """Each sequence's probability of each class: (sequences, classes)."""
        return np.exp(self.predict_log_proba(sequences))

    def predict(self, sequences: Any) -> NDArray[Any]:
        """Each sequence's most probable class."""
        best = self.predict_log_proba(sequences).argmax(axis=1)
        return np.asarray(self.classes_[best])
