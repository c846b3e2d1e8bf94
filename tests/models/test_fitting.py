"""Published fits, and the data on which fits go wrong."""

import re
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian, Independent, MarkovChain, Poisson, StudentT

from .reference import STICKY, C, G, random_model, read_csv

SEEDS = range(20)


@pytest.mark.parametrize(
    ("file", "column", "n_states", "family", "stationary", "log_likelihood", "parameter", "values"),
    [
        ("earthquakes", "count", 2, Poisson, False, -341.87870, "rates", [15.421, 26.018]),
        ("earthquakes", "count", 3, Poisson, False, -328.52748, "rates", [13.134, 19.713, 29.710]),
        ("earthquakes", "count", 1, Poisson, True, -391.9189, None, None),
        ("earthquakes", "count", 2, Poisson, True, -342.31827, None, None),
        ("earthquakes", "count", 3, Poisson, True, -329.46028, None, None),
        ("earthquakes", "count", 4, Poisson, True, -327.8316, None, None),
        (
            "dax_daily",
            "logret",
            2,
            Gaussian,
            True,
            17403.605,
            "covariances",
            [0.023076**2, 0.009386**2],
        ),
        ("dax_daily", "logret", 3, StudentT, True, 17650.024, None, None),
        ("speed", "rt", 2, Gaussian, False, -88.73, "means", [5.510, 6.385]),
        ("geyser", "waiting", 3, Gaussian, True, -1051.137, "means", [55.3, 75.3, 84.9]),
    ],
)
def test_published_fits_from_every_seed(
    data, file, column, n_states, family, stationary, log_likelihood, parameter, values
):
    x = read_csv(data, f"{file}.csv")[column]
    for seed in SEEDS:
        fit = hmmrs.fit(x, n_states, family, stationary=stationary, seed=seed)
        assert fit.converged
        assert not fit.collapsed_states
        assert fit.log_likelihood > log_likelihood - 0.01, f"seed {seed}"
        assert (np.diff(fit.history) >= 0).all()
        if parameter:
            assert_allclose(getattr(fit.model.emission, parameter), values, rtol=2e-3)
        if stationary:
            assert_allclose(fit.model.start, fit.model.stationary(), atol=1e-12)


def test_earthquake_criteria_and_iterations(data):
    x = read_csv(data, "earthquakes.csv")["count"]
    fit = hmmrs.fit(x, 2, Poisson)
    assert_allclose([fit.aic, fit.bic], [693.757, 707.122], atol=2e-3)
    selection = hmmrs.select(x, range(1, 5), Poisson, stationary=True)
    assert selection.best.n_states == 3
    assert selection.best.bic == pytest.approx(700.976, abs=0.01)
    assert re.search(r"3 +9 .*best by bic", str(selection))
    start = HMM([0.5, 0.5], STICKY, Poisson([10, 30]))
    two = hmmrs.fit(x, init=start, max_iter=2)
    assert_allclose(two.history, [-413.27542, -343.76023, -343.13618], atol=1e-5)
    assert not two.converged
    assert "not converged" in str(two)
    assert_allclose(
        hmmrs.fit(x, init=start, max_iter=1).model.emission.rates, [13.742, 24.169], atol=1e-3
    )


def test_mixed_columns_of_the_speed_data(data):
    table = read_csv(data, "speed.csv")
    batch = Batch(
        np.column_stack([table["rt"], table["corr"]]),
        np.unique(table["series"], return_counts=True)[1],
    )
    emission = Independent(
        [Gaussian([5.52, 6.39], [0.202**2, 0.24**2]), Categorical([[0.472, 0.528], [0.098, 0.902]])]
    )
    model = HMM([0, 1], [[0.899, 0.101], [0.084, 0.916]], emission)
    assert model.log_likelihood(batch).sum() == pytest.approx(-296.115107, abs=1e-6)
    assert hmmrs.fit(batch, 2, [Gaussian, Categorical]).log_likelihood > -296.115107


def test_stationary_is_the_true_constrained_maximum():
    batch = G.sample([3] * 40, seed=0).observations

    def loss(logits):
        transition = softmax(np.column_stack([logits, [0, 0]]), axis=1)
        return (
            -HMM(MarkovChain([1, 0], transition).stationary(), transition, G.emission)
            .log_likelihood(batch)
            .sum()
        )

    fit = hmmrs.fit(batch, init=G, stationary=True, freeze="emission", tol=1e-12)
    assert fit.log_likelihood == pytest.approx(-minimize(loss, [1, -1]).fun, abs=1e-7)


def test_a_state_seen_only_at_the_last_step():
    fit = hmmrs.fit(
        [0, 0.1, -0.1, 0.05, 100], init=HMM(G.start, STICKY, Gaussian([0, 100], [1, 1]))
    )
    assert_allclose(fit.model.transition, [[0.75, 0.25], STICKY[1]])
    assert fit.collapsed_states == [1]


def test_a_state_never_used():
    fit = hmmrs.fit([0, 0.1, -0.1, 0.2], init=HMM(G.start, STICKY, Gaussian([0, 1000], [1, 1])))
    assert (fit.model.emission.means[1], fit.model.emission.covariances[1]) == (1000, 1)
    assert fit.unused_states == [1]
    assert "unused state 1" in str(fit)


@pytest.mark.parametrize("covariance", ["full", "diag", "tied", "spherical"])
@pytest.mark.parametrize("family", [Gaussian, hmmrs.GaussianMixture])
def test_degenerate_columns_give_a_valid_model(family, covariance):
    states, x = G.sample(300, seed=0)
    for columns in [(x, np.full(300, 7.0)), (np.zeros(300), x), (x, x), (x, 2 * x + 1e9)]:
        fit = hmmrs.fit(np.column_stack(columns), 2, family, covariance=covariance)
        assert np.isfinite(fit.history).all()
        assert (np.diff(fit.history) >= 0).all()
        wrong = (fit.model.viterbi(np.column_stack(columns)).states != states).mean()
        # A mixture's spare component may take a few steps of the other state.
        assert wrong == 0 if family is Gaussian else wrong < 0.02
    for few in ([1.0], [3.0] * 9, [1.0, 2.0] * 9):
        assert np.isfinite(hmmrs.fit(few, 3, family, covariance=covariance).log_likelihood)


@pytest.mark.parametrize("n_states", [2, 3, 4])
def test_no_collapse_onto_repeated_values(data, n_states):
    x = read_csv(data, "geyser.csv")["duration"]
    for seed in SEEDS:
        assert hmmrs.fit(x, n_states, Gaussian, seed=seed).model.emission.covariances.min() > 1e-3


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-4, 0), (1e6, 0), (1, 1e9), (1e-100, 0), (1e100, 0)]
)
def test_units_do_not_matter(scale, shift):
    truth = random_model(3, Gaussian([[0, 0], [2, 1], [5, -1]], [[[1, 0.3], [0.3, 0.5]]] * 3))
    x = truth.sample(1000, seed=0).observations
    plain, moved = (hmmrs.fit(values, 3, Gaussian).model for values in (x, x * scale + shift))
    assert_array_equal(plain.viterbi(x).states, moved.viterbi(x * scale + shift).states)
    assert_allclose((moved.emission.means - shift) / scale, plain.emission.means, atol=1e-5)
    assert_allclose(moved.emission.covariances / scale**2, plain.emission.covariances, atol=1e-5)


def test_the_floor_ignores_the_distance_between_states():
    x = HMM(G.start, STICKY, Gaussian([0, 1e9], [1, 1e-4])).sample(2000, seed=0).observations
    assert_allclose(hmmrs.fit(x, 2, Gaussian).model.emission.covariances, [1, 1e-4], rtol=0.15)


@pytest.mark.parametrize("outlier", [1e4, 1e6, 1e30])
def test_student_t_shrugs_off_an_outlier(outlier):
    x = [*HMM(G.start, STICKY, Gaussian([0, 4], [1, 1])).sample(300, seed=1).observations, outlier]
    for seed in range(5):
        assert_allclose(hmmrs.fit(x, 2, StudentT, seed=seed).model.emission.means, [0, 4], atol=0.3)


def test_select_says_when_a_collapse_overrules_the_criterion():
    x = np.tile(np.r_[np.zeros(50), np.random.default_rng(0).normal(10, 1, 50)], 3)
    with pytest.warns(UserWarning, match=r"use fits\[2\]"):
        hmmrs.select(x, [1, 2], Gaussian)


def test_a_whole_sequence_may_be_unlabelled():
    states, x = G.sample([100, 100], seed=0)
    fit = hmmrs.fit(x, 2, Gaussian, labels=[1 - states[0], None])
    assert_allclose(fit.model.emission.means, [10, 0], atol=0.3)


def test_small_independent_columns_stay_uncorrelated():
    x = np.random.default_rng(0).normal(0, 0.01, (2000, 2))
    (matrix,) = hmmrs.fit(x, 1, Gaussian).model.emission.covariances
    assert_allclose(matrix, np.cov(x.T, bias=True), rtol=1e-9)


def test_two_tight_clusters_from_any_seed():
    for seed in SEEDS:
        assert_allclose(
            hmmrs.fit(
                [0, 0.1, 0.2, 10, 10.1, 10.2] * 3, 2, Gaussian, seed=seed
            ).model.emission.means,
            [0.1, 10.1],
        )


def test_init_is_used_as_given_and_its_zeros_stay():
    init = HMM(
        [1, 0, 0],
        [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]],
        Categorical([[0.6, 0.4, 0], [0.2, 0.2, 0.6], [0.3, 0.3, 0.4]], "xyz"),
        states="abc",
    )
    x = init.sample(500, seed=0).observations
    assert repr(hmmrs.fit(x, init=init, max_iter=0).model) == repr(init)
    fit = hmmrs.fit(x, init=init, pseudocount=1)
    assert fit.history[0] == pytest.approx(init.log_likelihood(x))
    assert fit.model.states == ("a", "b", "c")
    for new, old in [
        (fit.model.start, init.start),
        (fit.model.transition, init.transition),
        (fit.model.emission.probs, init.emission.probs),
    ]:
        assert_array_equal(new == 0, old == 0)


def test_freeze_keeps_just_what_it_names():
    x = G.sample(500, seed=0).observations + 1
    fit = hmmrs.fit(x, init=G, freeze=["means", "transition"])
    assert_array_equal(fit.model.transition, G.transition)
    assert_array_equal(fit.model.emission.means, [0, 10])
    assert_allclose(fit.model.emission.covariances, 2, rtol=0.2)
    assert fit.n_parameters == 3


def test_left_right():
    truth = HMM(
        [1, 0, 0], [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]], Gaussian([5, -3, 1], [1, 1, 1])
    )
    fit = hmmrs.fit(
        truth.sample([40] * 100, seed=0).observations, 3, Gaussian, topology="left-right"
    )
    assert_array_equal(fit.model.transition == 0, truth.transition == 0)
    assert_allclose(fit.model.emission.means, [5, -3, 1], atol=0.1)


def test_labelled_data_is_counted():
    batch, labels = Batch(["aab", "ba"]), [["hot", "hot", "wet"], ["wet", "wet"]]
    fit = hmmrs.fit(batch, 2, Categorical, labels=labels)
    assert (fit.model.states, fit.model.emission.symbols) == (("hot", "wet"), ("a", "b"))
    assert_allclose(fit.model.transition, [[0.5, 0.5], [0, 1]])
    assert_allclose(fit.model.emission.probs, [[1, 0], [1 / 3, 2 / 3]])
    assert (fit.converged, fit.n_iter) == (True, 0)
    assert fit.log_likelihood == pytest.approx(fit.model.path_log_prob(batch, labels).sum())
    smoothed = hmmrs.fit(batch, 2, Categorical, labels=labels, pseudocount=1).model
    assert_allclose(smoothed.emission.probs, [[3 / 4, 1 / 4], [2 / 5, 3 / 5]])


@pytest.mark.parametrize("steps", [2000, 50_000])
def test_a_few_labels_fix_which_state_is_which(steps):
    truth = random_model(3, Gaussian([6, 0, 3], [1, 1, 1]), seed=4)
    states, x = truth.sample(steps, seed=0)
    labels = [state if step % 97 == 0 else None for step, state in enumerate(states.tolist())]
    fit = hmmrs.fit(x, 3, Gaussian, labels=labels)
    assert_allclose(fit.model.emission.means, [6, 0, 3], atol=0.2)
    assert (np.diff(fit.history) >= 0).all()


def test_markov_chain_fit():
    chain = MarkovChain.fit([["sun", "sun", "rain"], ["sun", None, "fog"]])
    assert chain.states == ("fog", "rain", "sun")
    assert_allclose(chain.transition, [[1, 0, 0], [0, 1, 0], [0, 0.5, 0.5]])
    assert_allclose(MarkovChain.fit([0, 0, 1], pseudocount=1).transition, [[0.5, 0.5], [0.5, 0.5]])
    for table in (np.array([[0, 1, 0], [1, 1, 0]]), [(0, 1, 0), (1, 1, 0)]):
        assert_allclose(MarkovChain.fit(table).transition, [[0, 1], [2 / 3, 1 / 3]])
    truth = MarkovChain([0.3, 0.7], STICKY)
    assert_allclose(
        MarkovChain.fit(truth.sample([50] * 2000, seed=0)).transition, STICKY, atol=0.01
    )


def test_large_data_keeps_what_its_sample_lacks():
    x = C.sample(200_000, seed=0).observations
    x[123_456] = 2
    fit = hmmrs.fit(x, 2, Categorical)
    assert_allclose(fit.model.emission.probs[:, :2], C.emission.probs, atol=0.01)
    x[150_001] = -1
    with pytest.raises(ValueError, match="-1 at position 150001"):
        hmmrs.fit(x, 2, Categorical)


@pytest.mark.parametrize("options", [{}, {"criterion": "aic"}, {"criterion": "held-out"}])
def test_select_finds_the_number_of_states(options):
    x = random_model(3, Gaussian([0, 5, 10], [1, 1, 1]), seed=2).sample(1500, seed=0).observations
    assert hmmrs.select(x, [1, 2, 3], Gaussian, **options).best.n_states == 3


def test_an_impossible_sequence_under_init():
    init = HMM([1, 0], np.eye(2), Categorical(np.eye(2)))
    with pytest.raises(hmmrs.ImpossibleSequence, match=r"sequence 1.*step 2"):
        hmmrs.fit(Batch([[0], [0, 0, 1]]), init=init)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([], 2, Gaussian), {}, "empty"),
        (([None, None], 2, Gaussian), {}, "every value of feature 0 is missing"),
        (([1.0, 2], 0, Gaussian), {}, "n_states must be at least 1"),
        (([1.0, 2], 2), {}, "needs n_states and a family"),
        (([1.0, 2], 2, "gaussian"), {}, "family must be"),
        (([1.0, np.inf], 2, Gaussian), {}, "inf at position 1"),
        (([1e200, -1e200, 3e200], 1, Gaussian), {}, "too large"),
        (([1, 2.5], 2, Poisson), {}, "2.5 at position 1"),
        (([[0, 1, 0], [1, 1, 0]], 2, Categorical), {}, "Batch"),
        (([1, 10**12], 2, Categorical), {}, "symbols="),
        (([1.0, 2], 2, Gaussian), {"covariance": "diagonal"}, "covariance must be one of"),
        (([1.0, 2], 2, Poisson), {"covariance": "diag"}, "'covariance'"),
        (([1.0, 2], 2, Gaussian), {"labels": [0, 2]}, "labels has 2 at position 1"),
        (([1.0, 2], 2, Gaussian), {"labels": [0]}, "labels has 1 entries"),
        (([1.0, 2], 2, Gaussian), {"weights": [-1]}, "weights[0] is -1"),
        (([1.0, 2], 2, Gaussian), {"pseudocount": -1}, "pseudocount"),
        (([1.0, 2], 2, Gaussian), {"freeze": "means"}, "freeze needs init="),
        (([1.0, 2],), {"init": G, "freeze": "rates"}, 'freeze names "rates"'),
        (([1.0, 2], 3), {"init": G}, "init has 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_named(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        hmmrs.fit(*arguments, **options)


def test_only_a_long_fit_shows_progress(capsys):
    x = C.sample(200_000, seed=0).observations
    hmmrs.fit(x[:50], init=C, max_iter=2, progress=True)
    assert not capsys.readouterr().err

    class Slow(hmmrs.Emission):
        n_states = 2

        def log_density(self, x):
            time.sleep(0.1)
            return C.emission.log_density(x)

        def statistics(self, x, weights):
            return 0

    hmmrs.fit(
        x[:50], init=HMM(C.start, STICKY, Slow()), freeze="emission", max_iter=4, progress=True
    )
    assert "log-likelihood" in capsys.readouterr().err
