"""Baum-Welch."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from numpy.typing import ArrayLike

from .._core import models as core
from ..models import HMM
from .result import Fit
from .settings import Loop, given_model, model_template


def fit(
    x: Any,
    n_states: int | None = None,
    family: Any = None,
    *,
    init: HMM | None = None,
    labels: Any = None,
    states: Iterable[Hashable] | None = None,
    weights: ArrayLike | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Fit:
    """Fit a hidden Markov model to one sequence or a ``Batch``, by Baum-Welch with restarts.

    Args:
        x: The observations. Missing values are marginalised out.
        n_states: The number of states.
        family: An emission class, such as ``Gaussian``; or a list of them, one for each column.
        init: Start from exactly this model, once, instead of from guesses. Its zeros stay zero.
        labels: The known state of each step, or ``None`` where it is not known.
        states: Names for the states.
        weights: How many times each sequence of a batch counts.
        progress: Whether a long fit shows progress; by default on a terminal or in a notebook.

    Keyword Args:
        seed: Seeds the guesses: an int (default 0), a NumPy ``Generator``, or ``None``.
        restarts: How many guesses to try; by default from 12 to 48, more for small data.
        max_iter: The most iterations of a run (default 2000).
        tol: Stop when an iteration gains less log-likelihood than this a step (default 1e-8).
        topology: ``"ergodic"`` (default), or ``"left-right"``: start in the first state, then
            stay or move to the next.
        stationary: Tie ``start`` to the stationary distribution of ``transition``.
        freeze: With ``init``, what to keep: ``"start"``, ``"transition"``, ``"emission"``, or an
            emission's parameters by name.
        pseudocount: Added to the count of every probability that is not zero.
        shrinkage: Pull each Gaussian covariance towards the pooled variances, as this many steps
            would.
        variance_floor: The least variance, relative to the square of a small typical change from
            step to step (default 1e-7).

    Any other keyword goes to the family's ``template``: ``covariance``, ``symbols``,
    ``components``, ``order`` and so on.

    Returns:
        The model and an account of the fit. Without ``init``, labels or a left-right topology, the
        states are in rising order of their means.
    """
    x = list(x) if isinstance(x, Iterator) else x
    loop = Loop.taken_from(options)
    if init is None:
        model = model_template(x, n_states, family, labels, states, options)
    else:
        model = given_model(init, n_states, family, states, loop, options)
    start = model._emission._native if init is None else model._native
    with loop.reporting(progress):
        return Fit._of(core.fit(model._data(x, labels, weights), start, loop), model)


def starting_model(
    x: Any,
    n_states: int | None,
    family: Any,
    *,
    weights: ArrayLike | None = None,
    states: Iterable[Hashable] | None = None,
    **options: Any,
) -> HMM:
    """The best of ``fit``'s restarts, smoothed a little so that another loop can go on from it."""
    loop = Loop.taken_from(options)
    model = model_template(x, n_states, family, None, states, options)
    return model._with(
        core.starting_model(model._data(x, None, weights), model._emission._native, loop)
    )
