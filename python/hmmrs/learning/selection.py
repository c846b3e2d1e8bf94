"""Choosing the number of states."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import one_of, whole
from .._display import html_table, text_table
from ..sequences import Batch, as_array, unbatch
from .fitting import fit
from .result import Fit
from .settings import skipping_unknown


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Fits with different numbers of states, and the best of them. It prints as a table."""

    #: The fit for each number of states.
    fits: dict[int, Fit]
    #: ``"bic"``, ``"aic"`` or ``"held-out"``.
    criterion: str
    #: The criterion for each number of states. Higher is better only for held-out log-likelihood.
    scores: dict[int, float]

    @property
    def best(self) -> Fit:
        """The fit with the best score. A collapsed fit can win only if all are collapsed."""
        sign = -1 if self.criterion == "held-out" else 1
        return min(
            self.fits.values(),
            key=lambda each: (bool(each.collapsed_states), sign * self.scores[each.n_states]),
        )

    def __post_init__(self) -> None:
        pick = max if self.criterion == "held-out" else min
        leader = pick(self.scores, key=self.scores.__getitem__)
        if self.scores[leader] != self.scores[self.best.n_states]:
            warnings.warn(
                f"{leader} states score better than {self.best.n_states}, but only because a state "
                "collapsed onto a few values; if the data really holds such a state, use "
                f"fits[{leader}]",
                stacklevel=4,
            )

    def _table(self) -> tuple[list[str], list[list[Any]]]:
        held_out, best = self.criterion == "held-out", self.best
        rows = []
        for count, each in self.fits.items():
            figures = [each.log_likelihood, each.aic, each.bic] + [self.scores[count]] * held_out
            notes = [f"best by {self.criterion}"] * (each is best) + each._notes()
            rows.append(
                [
                    count,
                    each.n_parameters,
                    *(f"{figure:.3f}" for figure in figures),
                    ", ".join(notes),
                ]
            )
        return [
            "states",
            "parameters",
            "log-likelihood",
            "AIC",
            "BIC",
            *["held-out"] * held_out,
            "",
        ], rows

    def _repr_html_(self) -> str:
        return html_table("Choosing the number of states", *self._table())

    def __repr__(self) -> str:
        return text_table(*self._table())


def _hold_out(x: Any, share: float) -> tuple[Any, Any]:
    """The last sequences of a batch, or the last steps of one sequence."""
    if not 0 < share < 1:
        raise ValueError(f"held_out must be data, or a share between 0 and 1, not {share}")
    whole_sequences = isinstance(x, Batch) and len(x) > 1
    items = x if whole_sequences else as_array(unbatch(x)[0])
    kept = min(max(round(len(items) * (1 - share)), 1), len(items) - 1)
    return items[:kept], items[kept:]


def select(
    x: Any,
    n_states: Iterable[int],
    family: Any,
    *,
    criterion: str | None = None,
    held_out: Any = None,
    **options: Any,
) -> Selection:
    """Fit a model for each of ``n_states``, and compare them.

    Args:
        x: The observations.
        n_states: The numbers of states to try, such as ``range(1, 6)``.
        family: As in ``fit``, which also takes the other ``options``.
        criterion: ``"bic"`` (default), ``"aic"``, or ``"held-out"`` log-likelihood.
        held_out: Data to score on; or the share of ``x`` to set aside from its end (default 0.2),
            which the fits then do not see. Giving it selects by held-out log-likelihood.
    """
    criterion = one_of(
        "criterion",
        criterion or ("bic" if held_out is None else "held-out"),
        "bic",
        "aic",
        "held-out",
    )
    if not isinstance(n_states, Iterable):
        raise TypeError(f"n_states must be several numbers, such as range(1, 6), not {n_states!r}")
    counts = sorted({whole("n_states", count, 1) for count in n_states})
    if not counts:
        raise ValueError("n_states is empty")
    x = list(x) if isinstance(x, Iterator) else x
    if criterion != "held-out":
        if held_out is not None:
            raise ValueError(f"held_out= does not go with criterion={criterion!r}")
        fits = {count: fit(x, count, family, **options) for count in counts}
        return Selection(
            fits, criterion, {count: getattr(each, criterion) for count, each in fits.items()}
        )
    if held_out is None or isinstance(held_out, float):
        if options.get("weights") is not None or options.get("labels") is not None:
            raise ValueError("with weights or labels, pass the held-out data itself as held_out=")
        x, held_out = _hold_out(x, 0.2 if held_out is None else held_out)
    # One symbol or move that the fits never saw would make every score -inf.
    family, options = skipping_unknown(family, {"pseudocount": 0.01, **options})
    fits = {count: fit(x, count, family, **options) for count in counts}
    scores = {
        count: float(np.sum(each.model.log_likelihood(held_out))) for count, each in fits.items()
    }
    return Selection(fits, criterion, scores)
