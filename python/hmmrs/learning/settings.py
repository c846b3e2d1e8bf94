"""A fit's arguments, checked and sorted into what the core takes."""

import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._checks import Seed, one_of, real, seed_of, whole
from .._core import models as core
from ..emissions import Builtin, Categorical, Emission, Independent, adopt
from ..emissions.discrete import are_indices, index_count
from ..models import HMM
from ..models.base import steps_like
from ..models.steps import Update
from ..sequences import Names, as_array, unbatch


@dataclass
class Loop:
    """The settings of the EM loop and of the search for a start."""

    restarts: int | None
    max_iter: int
    tol: float
    seed: int
    left_right: bool
    update: Update
    progress: Callable[[int, float], None] | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Loop:
        """Takes its own settings out of ``options``, leaving those of the family."""
        seed: Seed = options.pop("seed", 0)
        restarts = options.pop("restarts", None)
        return cls(
            restarts=None if restarts is None else whole("restarts", restarts, 1),
            max_iter=whole("max_iter", options.pop("max_iter", 2000)),
            tol=real("tol", options.pop("tol", 1e-8)),
            seed=seed_of(seed),
            left_right=one_of(
                "topology", options.pop("topology", "ergodic"), "ergodic", "left-right"
            )
            == "left-right",
            update=Update(
                **{
                    field.name: options.pop(field.name)
                    for field in fields(Update)
                    if field.name in options
                }
            ),
        )

    @contextmanager
    def reporting(self, progress: bool | None) -> Iterator[None]:
        """Shows progress once the fit has taken a moment: by default on a terminal or in a
        notebook.
        """
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        bars: list[Any] = []

        def report(iterations: int, log_likelihood: float) -> None:
            if not bars:
                from tqdm.auto import tqdm

                bars.append(
                    tqdm(desc="fitting", unit=" iterations", leave=False, initial=iterations)
                )
            bars[0].update(iterations - bars[0].n)
            bars[0].set_postfix_str(f"log-likelihood {log_likelihood:.8g}")

        self.progress = report if progress else None
        try:
            yield
        finally:
            for bar in bars:
                bar.close()


def emission_template(x: Any, n_states: int, family: Any, options: dict[str, Any]) -> Builtin:
    """An emission of the family and shape to fit to the steps ``x``."""
    if isinstance(family, list | tuple):
        family, options = Independent, {"families": family, **options}
    if isinstance(family, Emission):
        if options or family.n_states != n_states:
            raise ValueError(
                f"an emission given as family fixes its own shape, with {family.n_states} states "
                "and no further options"
            )
        return adopt(family)
    if not (isinstance(family, type) and issubclass(family, Emission)):
        raise TypeError(
            "family must be an emission class, such as hmmrs.Gaussian, or a list of them, not "
            f"{family!r:.60}"
        )
    try:
        if options:
            inspect.signature(family.template).bind(x, n_states, **options)
    except TypeError as error:
        raise TypeError(f"fitting {family.__name__} {error}") from None
    steps = x if isinstance(x, str) else as_array(x)
    if np.ndim(steps) and len(steps) == 0:
        raise ValueError("there is nothing to fit: the data is empty")
    return adopt(family.template(steps, n_states, **options))


def skipping_unknown(family: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The family and its options, for a model that will meet symbols that it was not fitted to."""
    if isinstance(family, list | tuple):
        return [
            (entry, 1, {"unknown": "missing"}) if entry is Categorical else entry
            for entry in family
        ], options
    return family, {"unknown": "missing", **options} if family is Categorical else options


def model_template(
    x: Any,
    n_states: int | None,
    family: Any,
    labels: Any,
    states: Iterable[Hashable] | None,
    options: dict[str, Any],
) -> HMM:
    """A model with the right names and shape, whose values do not matter."""
    steps = unbatch(x)[0]
    names = None if states is None else Names("states", states, n_states)
    if labels is not None and names is None:
        labels = steps_like(labels, x, len(steps), "labels")
        if not are_indices(labels):
            names = Names.found_in("states", labels, n_states)
        elif n_states is None:
            n_states = index_count(labels, "states")
    if names is not None:
        n_states = len(names.names)
    elif n_states is None and isinstance(family, Emission):
        n_states = family.n_states
    if n_states is None or family is None:
        raise TypeError(
            "fit needs n_states and a family, as in fit(x, 3, Gaussian), or a model as init="
        )
    count = whole("n_states", n_states, 1)
    if count > 1_000_000:
        raise ValueError(f"n_states is {count}; the limit is 1000000")
    emission = emission_template(steps, count, family, options)
    stay = core.Chain(
        np.ones(count),
        np.ones(count),
        (np.arange(count + 1), np.arange(count, dtype=np.uint32)),
        True,
    )
    return HMM._around(core.Model(stay, emission._native), emission, names)


def given_model(
    init: Any, n_states: int | None, family: Any, states: Any, loop: Loop, options: dict[str, Any]
) -> HMM:
    """``init``, once nothing else in the call contradicts it."""
    if not isinstance(init, HMM):
        raise TypeError(f"init must be an HMM, not {init!r:.60}")
    if n_states not in (None, init.n_states):
        raise ValueError(f"n_states is {n_states}, but init has {init.n_states}")
    if isinstance(family, type) and not isinstance(init.emission, family):
        raise ValueError(
            f"family is {family.__name__}, but init has {type(init.emission).__name__}"
        )
    model = init._constrained(options.pop("covariance", None))
    fixed = {
        "restarts": loop.restarts not in (None, 1),
        "topology": loop.left_right,
        "states": states is not None,
    }
    for name in [*options, *(name for name, given in fixed.items() if given)]:
        raise TypeError(f"{name}= does not go with init=, which is used exactly as it is")
    return model
