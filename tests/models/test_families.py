"""One conformance test, which every emission family passes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hmmrs
from hmmrs import (
    HMM,
    Autoregressive,
    Batch,
    Categorical,
    Gaussian,
    GaussianMixture,
    Independent,
    Multinomial,
    Poisson,
    StudentT,
)

from .reference import Enumeration, Exponential, log_densities

MEANS = np.array([[0.0, 1, -1], [3, -2, 2]])
MATRIX = np.array([[1, 0.5, 0.2], [0.5, 2, -0.4], [0.2, -0.4, 1.5]])
WEIGHTS, CENTRES = [[0.3, 0.7], [0.6, 0.4]], np.array([[[-5.0, 0], [0, 4]], [[4, -4], [9, 3]]])
PAIR = MATRIX[:2, :2]

# Each emission, with the family and options that fit it. States are in canonical order.
FAMILIES = {
    "categorical": (Categorical([[0.7, 0.2, 0.1], [0.05, 0.25, 0.7]]), Categorical, {}),
    "gaussian": (Gaussian([0, 3], [1, 2]), Gaussian, {}),
    "diag": (Gaussian(MEANS, [[1, 2, 0.5], [2, 1, 1]]), Gaussian, {"covariance": "diag"}),
    "full": (Gaussian(MEANS, [MATRIX, 0.5 * MATRIX]), Gaussian, {}),
    "tied": (Gaussian(MEANS, MATRIX, covariance="tied"), Gaussian, {"covariance": "tied"}),
    "spherical": (
        Gaussian(MEANS, [1, 2], covariance="spherical"),
        Gaussian,
        {"covariance": "spherical"},
    ),
    "poisson": (Poisson([2, 9]), Poisson, {}),
    "poisson-columns": (Poisson([[1, 5000], [6, 5100]]), Poisson, {}),
    "multinomial": (Multinomial([[0.1, 0.3, 0.6], [0.5, 0.4, 0.1]], trials=8), Multinomial, {}),
    "multinomial-many": (Multinomial([[0.45, 0.55], [0.55, 0.45]], trials=90), Multinomial, {}),
    "student-t": (StudentT([0, 5], [1, 1.5], [3, 6]), StudentT, {}),
    "mixture": (
        GaussianMixture(WEIGHTS, CENTRES[..., 0], [[1, 0.5], [0.5, 1]]),
        GaussianMixture,
        {},
    ),
    "mixture-diag": (
        GaussianMixture(WEIGHTS, CENTRES, np.ones((2, 2, 2))),
        GaussianMixture,
        {"covariance": "diag"},
    ),
    "mixture-full": (
        GaussianMixture(WEIGHTS, CENTRES, [[PAIR, 2 * PAIR]] * 2),
        GaussianMixture,
        {},
    ),
    "mixture-tied": (
        GaussianMixture(WEIGHTS, CENTRES, [PAIR, 2 * PAIR], covariance="tied"),
        GaussianMixture,
        {"covariance": "tied"},
    ),
    "autoregressive": (
        Autoregressive([-1, 1], [[0.6, -0.3], [-0.5, 0.1]], [0.5, 1]),
        Autoregressive,
        {"order": 2},
    ),
    "vector-autoregressive": (
        Autoregressive(
            [[-1, 0], [1, 1]], [[0.3 * PAIR], [[[0, 0.5], [-0.4, 0]]]], [PAIR, 0.5 * PAIR]
        ),
        Autoregressive,
        {},
    ),
    "independent": (
        Independent(
            [
                Gaussian(MEANS[:, :2], [PAIR, PAIR]),
                Categorical([[0.9, 0.1], [0.3, 0.7]]),
                Autoregressive([0, 1], [[0.5], [-0.2]], [1, 1]),
            ]
        ),
        [(Gaussian, 2), Categorical, Autoregressive],
        {},
    ),
    "custom": (Exponential([5, 0.2]), Exponential, {}),
    "independent-custom": (
        Independent([Poisson([1, 4]), Exponential([5, 0.2])]),
        [Poisson, Exponential],
        {},
    ),
}


@pytest.fixture(params=FAMILIES)
def case(request):
    emission, family, options = FAMILIES[request.param]
    return HMM([0.6, 0.4], [[0.9, 0.1], [0.15, 0.85]], emission), family, options


def draw(model, steps, gaps=0.0):
    x = model.sample(steps, seed=1).observations.astype(float)
    x[np.random.default_rng(2).random(x.shape) < gaps] = np.nan
    return x


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_scores_match_scipy(case, simd, gaps):
    model = case[0]
    x = draw(model, 45, gaps)
    densities = log_densities(model.emission, x)
    if not isinstance(model.emission, Exponential):
        assert_allclose(model.emission.log_density(x), densities, rtol=1e-10, atol=1e-12)
    everything = Enumeration(model, densities[:9])
    assert model.log_likelihood(x[:9]) == pytest.approx(everything.log_likelihood, rel=1e-11)
    assert_allclose(model.posterior(x[:9]), everything.posterior, atol=1e-10)
    assert model.viterbi(x[:9]).log_prob == pytest.approx(everything.log_probs.max(), rel=1e-11)


def test_sequences_of_a_batch_do_not_see_each_other(case):
    batch = Batch(draw(case[0], 700, 0.05), lengths=[1, 2, 300, 0, 397])
    assert_allclose(
        case[0].log_likelihood(batch), [case[0].log_likelihood(x) for x in batch], rtol=1e-12
    )


def test_a_seed_fixes_the_draw(case, simd, threads):
    draws = []
    for count, level in [(1, "scalar"), (3, simd)]:
        threads(count)
        hmmrs._core.set_simd_level(level)
        draws.append(case[0].sample([20_000, 5, 9000], seed=5))
    for first, second in zip(*draws, strict=True):
        assert_array_equal(first.values, second.values)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_default_fit_recovers_the_model(case, gaps):
    model, family, options = case
    x = draw(model, 4000, gaps)
    fit = hmmrs.fit(x, 2, family, **options)
    assert fit.converged
    assert not fit.collapsed_states
    assert (np.diff(fit.history) >= 0).all()
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(x), rel=1e-11)
    # Twice the gain over the truth is chi-squared, so a wrong sampler or M-step would show here.
    assert 0 < fit.log_likelihood - model.log_likelihood(x) < fit.n_parameters + 8
    assert_allclose(fit.model.transition, model.transition, atol=0.05)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_counts_add_up_and_match_one_iteration(case, simd, gaps):
    model = case[0]
    batch = Batch(draw(model, 1500, gaps), lengths=[1000, 3, 497])
    parts = [pickle.loads(pickle.dumps(model.expected_counts(x))) for x in batch]
    stepped, fit = model.maximize(sum(parts)), hmmrs.fit(batch, init=model, max_iter=1)
    assert fit.history[1] > fit.history[0] == pytest.approx(sum(parts).log_likelihood, rel=1e-12)
    assert stepped.log_likelihood(batch).sum() == pytest.approx(fit.log_likelihood, rel=1e-12)


def test_threads_change_no_bit(case, threads):
    x, results = draw(case[0], 40_000), []
    for count in (1, 2, 5):
        threads(count)
        results.append(hmmrs.fit(x, init=case[0], max_iter=2).history.tolist())
    assert results[0] == results[1] == results[2]


def test_a_weight_is_a_repetition(case):
    a, b = np.split(draw(case[0], 600), 2)
    weighted = hmmrs.fit(Batch([a, b, a[:50]]), init=case[0], weights=[2, 1, 0], max_iter=3)
    assert_allclose(
        weighted.history, hmmrs.fit(Batch([a, a, b]), init=case[0], max_iter=3).history, rtol=1e-10
    )


def test_pickle_and_files_keep_every_bit(case, tmp_path):
    model, path = case[0], tmp_path / "model.hmmrs"
    x, copies = draw(model, 30), [pickle.loads(pickle.dumps(model))]
    if "Exponential" in repr(model):
        with pytest.raises(ValueError, match="pickle"):
            model.save(path)
        assert not path.exists()
    else:
        model.save(path)
        copies.append(hmmrs.load(path))
        assert repr(copies[1]) == repr(model)
    for copy in copies:
        assert copy.log_likelihood(x) == model.log_likelihood(x)
        assert_array_equal(
            copy.sample(5, seed=1).observations, model.sample(5, seed=1).observations
        )


@pytest.mark.parametrize("lag", [0, 3])
def test_a_stream_matches_the_posterior_so_far(case, lag):
    model = case[0]
    x, stream = draw(model, 14, 0.1), model.stream(lag)
    rows = [stream.update(step) for step in x[:7]]
    assert rows[:lag] == [None] * lag
    stream = pickle.loads(pickle.dumps(stream))
    rows = [*rows[lag:], *stream.extend(x[7:])]
    assert stream.log_likelihood == pytest.approx(model.log_likelihood(x), rel=1e-12)
    expected = [model.posterior(x[: step + lag + 1])[step] for step in range(len(x))]
    assert_allclose([*rows, *stream.flush()], expected, atol=1e-12)


def test_the_forecast_is_the_average_future(case):
    model = case[0]
    if isinstance(model.emission, Categorical):
        assert model.forecast([0], 3).mean is None
        return
    states, x = model.sample([60] * 4000, seed=0)
    futures = np.array([model.forecast(sequence[:-3], 3).mean for sequence in x]).reshape(4000, -1)
    errors = np.array([sequence[-3:] for sequence in x]).reshape(4000, -1) - futures
    numeric = ~np.isnan(errors[0])
    # A right forecast leaves errors with no mean, and none that the forecast itself could explain.
    for residual in (errors[:, numeric], (errors * (futures - futures.mean(axis=0)))[:, numeric]):
        assert (
            abs(residual.mean(axis=0)) < 4.5 * residual.std(axis=0) / np.sqrt(len(states)) + 1e-9
        ).all()
