"""Pictures of models and fits. It needs Matplotlib.

Each function draws on ``ax``, or on new axes, and returns them. Wherever a model goes, a ``Fit``
does too. A state has the same colour in every picture, and a pandas index becomes the time axis.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle, FancyArrowPatch, Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .emissions import Categorical, Gaussian, GaussianMixture, Independent, Poisson, StudentT
from .learning import Fit, Selection
from .models import HMM, MarkovChain
from .sequences import Batch, as_numbers, unbatch
from .sequences.arrays import library_of

__all__ = ["densities", "graph", "probabilities", "selection", "states"]

_MOST_GRAPH_STATES = 30
# Probabilities over more steps than this are averaged in stretches, which looks the same.
_MOST_POINTS = 20_000


def _model(model: HMM | Fit) -> HMM:
    model = model.model if isinstance(model, Fit) else model
    if not isinstance(model, HMM):
        raise TypeError(f"the first argument must be an HMM or a Fit, not {type(model).__name__}")
    return model


def _axes(ax: Axes | None, width: float = 9, height: float = 3.2) -> Axes:
    return ax or plt.subplots(figsize=(width, height), layout="constrained")[1]


def _text(name: Any) -> str:
    """A user's name, shown as it is rather than as mathematics or as a hidden label."""
    text = str(name).replace("$", r"\$")
    return " " + text if text.startswith("_") else text


def _labels(model: HMM | MarkovChain) -> list[str]:
    return [
        _text(name)
        for name in model.states or (f"state {index}" for index in range(model.n_states))
    ]


def _time(ax: Axes, x: Any, steps: int) -> NDArray[Any]:
    """Each step's place on the horizontal axis, which this labels."""
    if isinstance(x, Batch):
        raise TypeError("a picture over time shows one sequence; index the Batch to choose it")
    index = x.index if library_of(x) == "pandas" else None
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()  # type: ignore[union-attr]
    if index is None or index.dtype.kind not in "iufM":
        ax.set_xlabel("step")
        if index is not None:
            ax.xaxis.set_major_formatter(
                lambda at, _: _text(index[int(at)]) if 0 <= at < steps and at % 1 == 0 else ""
            )
        return np.arange(steps)
    ax.set_xlabel(_text(index.name or ""))
    return np.asarray(index.tz_localize(None) if index.dtype.kind == "M" else index)


def _legend(ax: Axes, handles: list[Any]) -> None:
    if len(handles) <= 12:
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def states(model: HMM | Fit, x: Any, ax: Axes | None = None, *, y: Any = None) -> Axes:
    """One series, shaded by its most probable path. ``y`` is drawn instead of ``x`` if given."""
    model, ax = _model(model), _axes(ax)
    values = model._encode(x)[0]
    time, shown = _time(ax, x, len(values)), x if y is None else y
    series = values if y is None else as_numbers(y)
    if len(series) != len(values) or not len(values):
        raise ValueError(f"there are {len(series)} values to draw for {len(values)} steps")
    path = model._native.viterbi(values, None)[0]
    lines = ax.plot(time, series, linewidth=0.7, color="0.15")
    names = list(getattr(shown, "columns", range(len(lines))))
    for index, (line, name) in enumerate(zip(lines, names, strict=True)):
        line.set(
            label=_text(name),
            color=str(0.6 * index / len(lines)),
            linestyle=["-", "--", ":", "-."][index % 4],
        )
    if y is None and getattr(model.emission, "symbols", None):
        ax.set_yticks(range(len(model.emission.symbols)), list(map(_text, model.emission.symbols)))
    ax.set_ylabel(_text(getattr(shown, "name", None) or "") if len(lines) == 1 else "")
    places = np.asarray(lines[0].get_xydata(), np.float64)[:, 0]
    edges = np.concatenate([places[:1], (places[1:] + places[:-1]) / 2, places[-1:]])
    cuts = np.concatenate([[0], np.flatnonzero(np.diff(path)) + 1, [len(path)]])
    corners = np.stack([edges[cuts[:-1]]] * 2 + [edges[cuts[1:]]] * 2, axis=1)
    boxes = np.stack([corners, np.broadcast_to([0, 1, 1, 0], corners.shape)], axis=2)
    colours = [f"C{state}" for state in path[cuts[:-1]]]
    shading = PolyCollection(
        list(boxes),
        facecolors=colours,
        alpha=0.3,
        linewidths=0,
        transform=ax.get_xaxis_transform(),
        zorder=0,
    )
    ax.add_collection(shading, autolim=False)
    ax.margins(x=0)
    keys = [
        Patch(facecolor=f"C{state}", alpha=0.3, label=label)
        for state, label in enumerate(_labels(model))
    ]
    _legend(ax, [*keys, *(lines if len(lines) > 1 else [])])
    return ax


def probabilities(
    model: HMM | Fit, x: Any, ax: Axes | None = None, *, filtered: bool = False
) -> Axes:
    """Each state's probability over time, stacked: given everything or, if ``filtered``,
    the past.
    """
    model, ax = _model(model), _axes(ax)
    time = _time(ax, x, len(x))
    shares = model.filter(x) if filtered else model.posterior(x)
    firsts = np.arange(0, len(shares), len(shares) // _MOST_POINTS + 1)
    shares = np.add.reduceat(shares, firsts) / np.diff(firsts, append=len(shares))[:, None]
    colours = [f"C{state}" for state in range(model.n_states)]
    _legend(
        ax,
        list(
            ax.stackplot(
                time[firsts],
                shares.T,
                labels=_labels(model),
                colors=colours,
                alpha=0.75,
                linewidth=0,
            )
        ),
    )
    ax.set(ylim=(0, 1), ylabel="probability")
    ax.margins(x=0)
    return ax


def graph(model: HMM | Fit | MarkovChain, ax: Axes | None = None, *, least: float = 0.001) -> Axes:
    """The states on a circle, with an arrow for each move of probability ``least`` or more."""
    chain = model if isinstance(model, MarkovChain) else _model(model)
    count = chain.n_states
    if count > _MOST_GRAPH_STATES:
        raise ValueError(
            f"a graph of {count} states cannot be read; the limit is {_MOST_GRAPH_STATES}"
        )
    ax = _axes(ax, 5, 5)
    # Points are complex numbers, so that turning is multiplying.
    centres = -np.exp(-2j * np.pi * np.arange(count) / count)
    radius = min(0.27, 1.1 / count)
    for state, (centre, label) in enumerate(zip(centres, _labels(chain), strict=True)):
        ax.add_patch(
            Circle((centre.real, centre.imag), radius, color=f"C{state}", alpha=0.45, linewidth=0)
        )
        ax.text(
            centre.real,
            centre.imag,
            label,
            ha="center",
            va="center",
            fontsize=min(10, 60 / count + 3),
        )
    matrix = (
        chain.transition.toarray() if hasattr(chain.transition, "toarray") else chain.transition
    )
    for source, target in np.argwhere(matrix >= max(least, 1e-300)):
        start, end = centres[source], centres[target]
        if source == target:
            start, end, bend = (
                start * (1 + radius * np.exp(0.6j)),
                end * (1 + radius * np.exp(-0.6j)),
                -1.7,
            )
        else:
            ahead = radius * (end - start) / abs(end - start)
            start, end, bend = start + ahead * np.exp(0.3j), end - ahead * np.exp(-0.3j), -0.14
        share = matrix[source, target]
        ax.add_patch(
            FancyArrowPatch(
                (start.real, start.imag),
                (end.real, end.imag),
                arrowstyle="-|>",
                mutation_scale=13,
                connectionstyle=f"arc3,rad={bend}",
                linewidth=0.7 + 1.8 * share,
                color=f"C{source}",
            )
        )
        along = 0.5 if source == target else 0.35
        at = start + (end - start) * (along - 2j * bend * along * (1 - along))
        at += 0.13 * centres[source] if source == target else 0
        ax.text(
            at.real,
            at.imag,
            f"{share:.3g}",
            ha="center",
            va="center",
            fontsize=8,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
        )
    ax.set(xlim=(-1.8, 1.8), ylim=(-0.7, 0.7) if count < 3 else (-1.7, 1.7), aspect="equal")
    ax.set_axis_off()
    return ax


def densities(
    model: HMM | Fit, x: Any, ax: Axes | None = None, *, feature: int = 0, bins: int = 60
) -> Axes:
    """A histogram of one feature, under each state's density times that state's share of
    the steps.
    """
    model = _model(model)
    emission, values = model._emission, model._encode(x)[0]
    if not 0 <= feature < emission.n_features:
        raise ValueError(f"feature must be from 0 to {emission.n_features - 1}, not {feature}")
    seen = values.reshape(len(values), emission.n_features)[:, feature].astype(float)
    seen, shares = (
        seen[~np.isnan(seen)],
        unbatch(model.posterior(x))[0].sum(axis=0) / max(len(values), 1),
    )
    if not len(seen):
        raise ValueError("there are no values to draw")
    part, column = emission, feature
    while isinstance(part, Independent):
        ends = np.cumsum(part._widths)
        index = int(np.searchsorted(ends, column, side="right"))
        part, column = part._parts[index], column - (int(ends[index - 1]) if index else 0)
    if (
        not isinstance(part, Categorical | Gaussian | GaussianMixture | Poisson | StudentT)
        and part._public() is part
    ):
        raise TypeError(f"{type(part).__name__} has no density of one feature on its own")
    ax = _axes(ax, 7, 3.6)
    if part._whole:
        step = max(int(np.ptp(seen)) // bins, 1)
        grid = np.arange(seen.min(), seen.max() + 1, step)
        ax.hist(
            seen,
            list(np.arange(seen.min(), seen.max() + step + 1, step) - 0.5),
            density=True,
            color="0.85",
            rwidth=0.9,
        )
    else:
        grid = np.linspace(seen.min(), seen.max(), 400)
        ax.hist(seen, bins, density=True, color="0.85")
    # The other features are marginalised out by being missing.
    points = np.full((len(grid), part.n_features), np.nan)
    points[:, column] = grid
    curves = np.exp(part._native.log_density(points)) * shares
    marker = "." if part._whole else ""
    lines = [
        ax.plot(grid, curves[:, state], f"C{state % 10}{marker}-", label=label)[0]
        for state, label in enumerate(_labels(model))
    ]
    _legend(
        ax, [*lines, *ax.plot(grid, curves.sum(axis=1), "k--", linewidth=1, label="all states")]
    )
    if symbols := getattr(part, "symbols", None):
        ax.set_xticks(range(len(symbols)), list(map(_text, symbols)))
    name = x.columns[feature] if hasattr(x, "columns") else getattr(x, "name", None)
    ax.set(xlabel=_text(name or ""), ylabel="probability" if part._whole else "density")
    return ax


def selection(result: Selection, ax: Axes | None = None) -> Axes:
    """The criterion against the number of states, with the best circled."""
    ax, counts = _axes(ax, 5.5, 3.6), list(result.fits)
    held_out = result.criterion == "held-out"
    for name in ["held-out"] if held_out else ["bic", "aic"]:
        scores = (
            list(result.scores.values())
            if held_out
            else [getattr(fit, name) for fit in result.fits.values()]
        )
        ax.plot(
            counts,
            scores,
            "o-" if name == result.criterion else ".:",
            label=name if held_out else name.upper(),
        )
    best = result.best.n_states
    ax.plot(
        best,
        result.scores[best],
        "o",
        markersize=14,
        markerfacecolor="none",
        color="k",
        label="best",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(
        xlabel="number of states",
        ylabel="log-likelihood (higher is better)" if held_out else "criterion (lower is better)",
    )
    ax.legend(frameon=False, markerscale=0.7)
    return ax
