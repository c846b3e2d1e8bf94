"""The result of a fit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import Floats, read_only
from .._display import html_table, text_table
from ..models import HMM


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, and an account of how the fit went. It prints as a summary."""

    #: The fitted model.
    model: HMM
    #: The log-likelihood of the starting model, then after each iteration.
    history: Floats
    #: False if the fit ran out of iterations.
    converged: bool
    #: How many steps each state is expected to take.
    occupancy: Floats
    #: The indices of states that explain next to nothing, and so kept their parameters.
    unused_states: list[int]
    #: The indices of states that shrank onto a few values. There are none unless every start had
    #: some.
    collapsed_states: list[int]
    #: The number of free parameters.
    n_parameters: int
    #: The number of steps, each times the weight of its sequence.
    n_steps: float
    #: How many starts were tried.
    restarts: int

    @classmethod
    def _of(cls, fields: dict[str, Any], like: HMM) -> Fit:
        arrays = {name: read_only(np.array(fields[name])) for name in ("history", "occupancy")}
        return cls(**{**fields, **arrays, "model": like._with(fields["model"])})

    @property
    def log_likelihood(self) -> float:
        """That of ``model``. With labels, it is that of the data and the labels together."""
        return float(self.history[-1])

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self.model.n_states

    @property
    def n_iter(self) -> int:
        """The number of iterations behind ``model``."""
        return len(self.history) - 1

    @property
    def aic(self) -> float:
        """Akaike's information criterion; lower is better."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        return self.n_parameters * math.log(self.n_steps) - 2 * self.log_likelihood

    def _notes(self) -> list[str]:
        notes = [] if self.converged else ["not converged"]
        for what, states in [("unused", self.unused_states), ("collapsed", self.collapsed_states)]:
            if states:
                notes.append(f"{what} state{'s' * (len(states) > 1)} {', '.join(map(str, states))}")
        return notes

    def _headline(self) -> list[str]:
        ending = "converged" if self.converged else "stopped"
        best = f", best of {self.restarts} starts" if self.restarts > 1 else ""
        return [
            f"{type(self.model.emission).__name__} HMM with {self.n_states} states, fitted to "
            f"{self.n_steps:.10g} steps: {ending} after {self.n_iter} iterations{best}",
            f"log-likelihood {self.log_likelihood:.3f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}, "
            f"{self.n_parameters} parameters",
            *(f"warning: {note}" for note in self._notes()),
        ]

    def _table(self) -> tuple[list[str], list[list[Any]]]:
        return self.model._table(share=[f"{share:.1%}" for share in self.occupancy / self.n_steps])

    def _repr_html_(self) -> str:
        return html_table("; ".join(self._headline()), *self._table())

    def __repr__(self) -> str:
        return "\n".join([*self._headline(), text_table(*self._table())])
