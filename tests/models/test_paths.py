"""Best paths, sampled paths, forecasts, streams and sparse chains."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import chisquare

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian

from .reference import C, Enumeration, G, log_densities, random_model

GAPPY = HMM(
    [0.5, 0.5, 0],
    [[0.5, 0.5, 0], [0, 0.3, 0.7], [0.6, 0, 0.4]],
    Categorical([[0.5, 0.5, 0], [0.2, 0.3, 0.5], [0.1, 0.1, 0.8]]),
)
X = [0, 2, 1, 1, 2, 0]


def test_there_are_only_four_paths_of_two_steps():
    assert_allclose(
        np.exp([log_prob for _, log_prob in C.best_paths([0, 0], 10)]), [0.288, 0.018, 0.008, 0.008]
    )
    assert len(C.best_paths([0, 0], 10**15)) == 4
    assert C.best_paths([0, 0], 0) == []


@pytest.mark.parametrize("model", [GAPPY, random_model(3), random_model(4, seed=1)])
@pytest.mark.parametrize("k", [1, 7, 5000])
def test_best_paths_match_enumeration(simd, model, k):
    with np.errstate(divide="ignore"):
        log_probs = Enumeration(model, log_densities(model.emission, X)).log_probs
    found = model.best_paths(X, k)
    assert_allclose(
        [log_prob for _, log_prob in found], np.sort(log_probs[np.isfinite(log_probs)])[::-1][:k]
    )
    assert len({tuple(path) for path, _ in found}) == len(found)
    assert_allclose(
        [model.path_log_prob(X, path) for path, _ in found], [log_prob for _, log_prob in found]
    )


@pytest.mark.parametrize(
    "model",
    [
        HMM(
            np.full(3, 1 / 3),
            np.full((3, 3), 1 / 3),
            Categorical([[0.5, 0.5], [0.9, 0.1], [0.5, 0.5]]),
        ),
        HMM([1, 0], [[0.9, 0.1], [0, 1]], Gaussian([0, 1], [1e-12, 1e-9])),
        random_model(4),
    ],
    ids=["ties", "far behind", "random"],
)
def test_short_sequences_side_by_side_keep_their_own_paths(simd, model):
    rng = np.random.default_rng(0)
    sequences = [rng.integers(0, 2, rng.integers(10, 20)) for _ in range(5003)]
    paths, log_probs = model.viterbi(Batch(sequences))
    alone = [model.viterbi(sequence) for sequence in sequences]
    assert_array_equal(paths.values, np.concatenate([found.states for found in alone]))
    assert_allclose(log_probs, [found.log_prob for found in alone], rtol=1e-13)


def test_an_impossible_sequence_among_short_ones_is_named():
    model = HMM([1, 0], np.eye(2), Categorical(np.eye(2)))
    with pytest.raises(hmmrs.ImpossibleSequence, match=r"sequence 9\b"):
        model.viterbi(Batch([[0, 0, 0]] * 9 + [[0, 1, 0]] + [[0, 0]] * 3))


def test_sampled_paths_follow_the_posterior(threads):
    with np.errstate(divide="ignore"):
        shares = Enumeration(GAPPY, log_densities(GAPPY.emission, X)).shares
    paths = GAPPY.sample_paths(X, 100_000, seed=0)
    counts = np.bincount(np.ravel_multi_index(paths.T, [3] * 6), minlength=len(shares))
    assert not counts[shares == 0].any()
    assert chisquare(counts[shares > 0], 100_000 * shares[shares > 0]).pvalue > 1e-3
    threads(1)
    assert_array_equal(GAPPY.sample_paths(X, 100_000, seed=0), paths)


def test_forecasts():
    ahead = C.forecast([0], 1)
    assert_allclose([ahead.states[0], ahead.symbols[0]], [[0.74, 0.26], [0.644, 0.356]])
    ahead = G.forecast([0, 7], 4)
    assert_allclose(ahead.states, G.posterior([0, 7] + [None] * 4)[2:])
    assert_allclose(ahead.mean, 10 * ahead.states[:, 1])
    assert_allclose(G.forecast([], 1).states, [G.start])
    assert [each.states.shape for each in C.forecast(Batch([[0], []]), 0)] == [(0, 2)] * 2


@pytest.mark.parametrize("lag", [0, 2])
def test_a_failed_update_leaves_the_stream_as_it_was(lag):
    model = HMM([1, 0], [[0.5, 0.5], [0, 1]], Categorical(np.eye(2), "ab"))
    stream = model.stream(lag)
    stream.extend("aab")
    before = pickle.dumps(stream)
    with pytest.raises(hmmrs.ImpossibleSequence, match="step 3"):
        stream.update("a")
    with pytest.raises(hmmrs.ImpossibleSequence, match="step 4"):
        stream.extend("ba")
    with pytest.raises(ValueError, match="'z' at position 3"):
        stream.update("z")
    assert pickle.dumps(stream) == before
    stream.update(None)
    assert stream.log_likelihood == pytest.approx(np.log(0.25))


@pytest.mark.parametrize("n_states", [1, 2, 3, 4, 5, 8, 9])
def test_single_updates_match_the_filter(n_states):
    gaussian = Gaussian(np.arange(n_states), np.ones(n_states))
    for model in (random_model(n_states), random_model(n_states, gaussian)):
        x = model.sample(60, seed=0).observations.tolist()
        x[20], x[40] = None, 1e6 if model.emission is gaussian else 0
        stream = model.stream()
        assert_allclose([stream.update(step) for step in x], model.filter(x), atol=1e-12)
        assert stream.log_likelihood == pytest.approx(model.log_likelihood(x), rel=1e-13)
        with pytest.raises(ValueError, match="inf at position 60"):
            stream.update(np.inf)


def test_a_stream_does_not_grow():
    stream = G.stream(lag=5)
    stream.extend(G.sample(20_000, seed=0).observations)
    assert len(pickle.dumps(stream)) < len(pickle.dumps(G)) + 600


def banded(n_states):
    transition = sparse.diags_array(
        [0.1, 0.6, 0.2, 0.1], offsets=[-1, 0, 1, 2], shape=(n_states, n_states)
    )
    return HMM(
        np.eye(1, n_states)[0],
        transition,
        Gaussian(np.arange(n_states), np.full(n_states, 4.0)),
        normalize=True,
    )


def test_a_sparse_matrix_gives_the_answers_of_a_nearly_equal_dense_one(simd):
    model = banded(70)
    dense = HMM(model.start, model.transition.toarray() + 1e-200, model.emission)
    x = model.sample(400, seed=0).observations
    assert_allclose(model.posterior(x), dense.posterior(x), atol=1e-12)
    assert_array_equal(model.viterbi(x).states, dense.viterbi(x).states)
    assert_allclose(
        model.expected_counts(x).transition.toarray(),
        dense.expected_counts(x).transition,
        atol=1e-10,
    )
    assert_allclose(model.stationary() @ dense.transition, model.stationary(), rtol=1e-10)


def test_ten_thousand_banded_states(tmp_path):
    model = banded(10_000)
    states, x = model.sample(1500, seed=0)
    assert abs(model.viterbi(x).states - states).mean() < 1.5
    assert abs(model.posterior(x).argmax(axis=1) - states).mean() < 1.5
    fit = hmmrs.fit(x, init=model, max_iter=1, freeze="emission")
    assert fit.history[1] > fit.history[0] == pytest.approx(model.log_likelihood(x))
    fit.model.save(tmp_path / "banded")
    assert (tmp_path / "banded").stat().st_size < 1_000_000
    assert sparse.issparse(hmmrs.load(tmp_path / "banded").transition)
    assert model.stationary().sum() == pytest.approx(1)
