"""Whatever goes in, what comes out is a clear error or a sound answer: no panic, and no NaN."""

import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian

from .reference import Enumeration
from .test_families import FAMILIES

quick = settings(max_examples=400, derandomize=True, deadline=None, database=None)
refusals = contextlib.suppress(ValueError, TypeError)

weights = st.sampled_from([0, 0, 1, 0.3, 1e-9, 1e-150, 1e-300, 1e-320])
numbers = st.sampled_from([0, 1, 2, 5, np.nan]) | st.floats(-50, 50) | st.floats()
junk = st.recursive(
    st.none() | numbers | st.integers() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)


@st.composite
def rows(draw, count, width):
    return (
        draw(arrays(float, (count, width), elements=weights))
        + np.eye(width)[draw(arrays(int, count, elements=st.integers(0, width - 1)))]
    )


@st.composite
def models(draw, emission):
    n = emission.n_states
    return HMM(draw(rows(1, n))[0], draw(rows(n, n)), emission, normalize=True)


def observations(data, emission, most):
    elements = data.draw(
        st.sampled_from(
            [numbers, st.sampled_from([0, 1, 2, np.nan]), st.floats(allow_infinity=False)]
        )
    )
    return data.draw(
        arrays(
            float, st.tuples(st.integers(0, most), st.just(emission.n_features)), elements=elements
        )
    )


@quick
@given(st.data(), st.integers(1, 5))
def test_extreme_probabilities_match_enumeration(data, n):
    model = data.draw(models(Categorical(data.draw(rows(n, 3)), normalize=True)))
    x = data.draw(st.lists(st.integers(0, 2), min_size=1, max_size=5))
    with np.errstate(all="ignore"):
        everything = Enumeration(model, np.log(model.emission.probs.T[x]))
    assert_allclose(model.log_likelihood(x), everything.log_likelihood, rtol=1e-12, atol=1e-12)
    if np.isfinite(everything.log_likelihood):
        assert_allclose(model.posterior(x), everything.posterior, atol=1e-10)
        assert_allclose(model.pair_posterior(x), everything.pairs, atol=1e-10)
        assert_allclose(
            model.expected_counts(x).transition, everything.pairs.sum(axis=0), atol=1e-10
        )
        assert_allclose(
            model.viterbi(x).log_prob, everything.log_probs.max(), rtol=1e-12, atol=1e-10
        )


@quick
@given(st.data(), st.sampled_from([name for name in FAMILIES if "custom" not in name]))
def test_inference_on_any_numbers(data, name):
    model = data.draw(models(FAMILIES[name][0]))
    x = observations(data, model.emission, 12)
    with refusals:
        assert model.log_likelihood(x) < np.inf
        assert not np.isnan([model.forward(x), model.backward(x)]).any()
        for shares in (
            model.filter(x),
            model.posterior(x),
            model.stream().extend(x),
            model.forecast(x, 2).states,
        ):
            assert_allclose(shares.sum(axis=1), 1)
        assert np.isfinite(model.pair_posterior(x)).all()
        assert np.isfinite(
            [model.viterbi(x).log_prob, *(log_prob for _, log_prob in model.best_paths(x, 3))]
        ).all()
        assert model.sample_paths(x, 2).shape == (2, len(x))


@quick
@given(
    st.data(),
    st.sampled_from([name for name in FAMILIES if "custom" not in name]),
    st.integers(1, 3),
    st.sampled_from(
        [{}, {"stationary": True}, {"topology": "left-right"}, {"shrinkage": 2, "pseudocount": 1}]
    ),
)
def test_fitting_any_numbers(data, name, n, more):
    emission, family, options = FAMILIES[name]
    x = observations(data, emission, 20)
    with refusals:
        fit = hmmrs.fit(Batch([x, x[:3]]), n, family, restarts=4, max_iter=15, **options, **more)
        assert np.isfinite([*fit.history, fit.aic, fit.bic, *fit.occupancy]).all()
        assert_allclose(fit.model.transition.sum(axis=1), 1)
        assert str(fit)


@quick
@given(junk, junk, st.sampled_from(list(FAMILIES)))
def test_junk_is_refused_cleanly(a, b, name):
    model = HMM([0.5, 0.5], np.eye(2), FAMILIES[name][0])
    named = HMM([1], [[1]], Categorical([[0.5, 0.5]], "ab"))
    calls = [
        lambda: model.log_likelihood(a),
        lambda: named.log_likelihood(a),
        lambda: model.log_likelihood(Batch(a)).sum(),
        lambda: model.log_likelihood(Batch(a, b)).sum(),
        lambda: model.path_log_prob(a, b),
        lambda: model.stream().update(a).sum(),
        lambda: HMM(a, b, named.emission).stationary().sum(),
        lambda: Gaussian(a, b).means.max(),
        lambda: Categorical([[0.5, 0.5]], a).n_states,
        lambda: hmmrs.fit(a, 2, FAMILIES[name][1], labels=b, max_iter=2).log_likelihood,
        lambda: hmmrs.MarkovChain.fit(a).start.sum(),
    ]
    for call in calls:
        with refusals, np.errstate(all="ignore"):
            assert not np.isnan(call())
