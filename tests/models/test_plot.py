import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.patches import FancyArrowPatch

import hmmrs
from hmmrs import HMM, Batch, MarkovChain, plot

from .reference import STICKY, G
from .test_families import FAMILIES


@pytest.fixture(autouse=True)
def draw_and_close():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_a_pandas_index_is_the_time_axis(zone):
    days = pd.date_range("2020-01-01", periods=6, name="day", tz=zone)
    x, ax = pd.Series([0, 0, 10, 10, None, 0], days, name=r"$\bad"), plt.subplots()[1]
    assert plot.states(G, x, ax) is ax
    assert len(ax.collections[0].get_paths()) == 3
    for axes in (ax, plot.probabilities(G, x)):
        assert axes.get_xlabel() == "day"
        assert axes.get_xlim() == pytest.approx(date2num(days.tz_localize(None)[[0, -1]]))


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_over_time(name):
    model = HMM([0.5, 0.5], STICKY, FAMILIES[name][0], states=["_a", "$b$"])
    x = model.sample(50, seed=0).observations
    assert len(plot.states(model, x).lines) == model.emission.n_features
    assert len(plot.probabilities(model, x, filtered=True).get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    "name", ["gaussian", "full", "poisson", "categorical", "mixture-full", "independent", "custom"]
)
def test_the_total_density_covers_the_data(name):
    model = HMM([0.5, 0.5], STICKY, FAMILIES[name][0])
    grid, total = (
        plot.densities(model, model.sample([900, 900], seed=0).observations).lines[-1].get_data()
    )
    assert total.sum() * (grid[1] - grid[0]) == pytest.approx(1, abs=0.15)


def test_the_graph_has_an_arrow_for_each_move():
    ax = plot.graph(MarkovChain([1, 0, 0], [[0.5, 0.5, 0], [0, 0, 1], [1e-9, 0, 1 - 1e-9]]))
    assert sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches) == 4


def test_selection_and_notebook_tables():
    result = hmmrs.select(G.sample(200, seed=0).observations, [1, 2, 3], hmmrs.Gaussian)
    assert np.ravel(plot.selection(result).lines[-1].get_data()).tolist() == [2, result.best.bic]
    assert [each._repr_html_().count("<tr>") for each in (result, result.best, G)] == [4, 3, 3]


def test_a_batch_has_no_single_time_axis():
    with pytest.raises(TypeError, match="one sequence"):
        plot.states(G, Batch([[0.0], [1.0]]))
