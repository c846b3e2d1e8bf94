"""Textbook examples and genomes, with their known answers."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import chisquare

from hmmrs import HMM, Batch, Categorical, MarkovChain

from .reference import Enumeration, log_densities, random_model

THREE = HMM(
    [0.2, 0.4, 0.4],
    [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]],
    Categorical([[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]]),
)
FOUR = HMM(
    [0.25] * 4,
    [[0, 1, 0, 0], [0.4, 0, 0.6, 0], [0, 0.4, 0, 0.6], [0, 0, 0.5, 0.5]],
    Categorical([[0.5, 0.5], [0.3, 0.7], [0.6, 0.4], [0.8, 0.2]]),
)
GENOME = HMM(
    [0.5, 0.5],
    [[0.9998, 0.0002], [0.0003, 0.9997]],
    Categorical([[0.27, 0.21, 0.20, 0.32], [0.25, 0.25, 0.30, 0.20]], symbols="ACGT"),
)
PARK = (
    [0.5, 0.3, 0.2],
    np.full((3, 3), 0.33),
    Categorical([[0.73, 0.27], [0.45, 0.55], [0.25, 0.75]]),
)


@pytest.mark.parametrize(
    ("model", "x", "probability", "path", "best"),
    [
        (THREE, [0, 1, 0], 0.130218, [2, 2, 2], 0.0147),
        (THREE, [0, 1, 0, 1], 0.0600908, [2, 1, 1, 1], 0.003024),
        (FOUR, [0, 0, 1, 1, 0], 0.026862016, [3, 2, 1, 2, 3], 0.00193536),
        (
            HMM(*PARK, normalize=True),
            [0, 0, 1, 0, 1],
            0.034225440808642,
            [0, 0, 2, 0, 2],
            0.0013507534722,
        ),
    ],
)
def test_likelihood_and_best_path(simd, model, x, probability, path, best):
    assert np.exp(model.log_likelihood(x)) == pytest.approx(probability, rel=1e-12)
    states, log_prob = model.viterbi(x)
    assert states.tolist() == path
    assert np.exp(log_prob) == pytest.approx(best, rel=1e-10)
    assert model.path_log_prob(x, path) == pytest.approx(log_prob, rel=1e-14)


def test_three_boxes_tables(simd):
    x = [0, 1, 0]
    assert_allclose(
        np.exp(THREE.forward(x)),
        [[0.1, 0.16, 0.28], [0.077, 0.1104, 0.0606], [0.04187, 0.035512, 0.052836]],
    )
    assert_allclose(
        np.exp(THREE.backward(x)), [[0.2451, 0.2622, 0.2277], [0.54, 0.49, 0.57], [1, 1, 1]]
    )
    assert THREE.posterior(x).argmax(axis=1).tolist() == [2, 1, 2]
    found = THREE.best_paths(x, 3)
    assert [path.tolist() for path, _ in found] == [[2, 2, 2], [2, 1, 1], [1, 1, 1]]
    assert_allclose(np.exp([log_prob for _, log_prob in found]), [0.0147, 0.01008, 0.0096])


def test_rows_typed_as_thirds_are_refused():
    with pytest.raises(ValueError, match=r"transition row 0 sums to 0\.99,.*normalize=True"):
        HMM(*PARK)


def test_a_long_sample_follows_the_model():
    states, x = FOUR.sample(200_000, seed=1)
    for outcomes, probs in [(states[1:], FOUR.transition), (x[:-1], FOUR.emission.probs)]:
        for state, row in enumerate(probs):
            counts = np.bincount(outcomes[states[:-1] == state], minlength=len(row))
            assert not counts[row == 0].any()
            assert (row == 1).any() or chisquare(
                counts[row > 0], counts.sum() * row[row > 0]
            ).pvalue > 1e-3


def test_markov_chain():
    chain = MarkovChain([0.6, 0.2, 0.2], [[0.2, 0.3, 0.5], [0.1, 0.6, 0.3], [0.4, 0.5, 0.1]])
    assert_allclose(
        [chain.distribution(n) for n in range(3)],
        [[0.6, 0.2, 0.2], [0.22, 0.4, 0.38], [0.236, 0.496, 0.268]],
    )
    assert_allclose(
        [chain.stationary(), chain.distribution(10**18)], [np.array([21, 52, 29]) / 102] * 2
    )
    assert_allclose(
        np.exp(chain.log_likelihood(Batch([[0, 2, 1], [], [None, 1], [0, None, 2]]))),
        [0.15, 1, 0.4, 0.6 * 0.24],
    )


@pytest.mark.parametrize(
    ("transition", "expected"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5], [0, 1]], [0, 1]),
        ([[1, 0], [0.5, 0.5]], [1, 0]),
        ([[1 - 1e-15, 1e-15], [3e-15, 1 - 3e-15]], [0.75, 0.25]),
    ],
)
def test_stationary_of_awkward_chains(transition, expected):
    assert_allclose(MarkovChain([1, 0], transition).stationary(), expected)


def test_stationary_must_be_unique():
    with pytest.raises(ValueError, match="not unique"):
        MarkovChain([1, 0], np.eye(2)).stationary()


@pytest.mark.parametrize("n_states", [1, 2, 3, 5])
def test_all_routes_to_the_likelihood_agree(simd, n_states):
    model = random_model(n_states, seed=n_states)
    x = model.sample(6, seed=0).observations
    densities = log_densities(model.emission, x)
    everything = Enumeration(model, densities)
    alpha, beta = model.forward(x), model.backward(x)
    pairs = alpha[:-1, :, None] + np.log(model.transition) + (densities + beta)[1:, None, :]
    routes = [
        model.log_likelihood(x),
        logsumexp(alpha[-1]),
        logsumexp(np.log(model.start) + densities[0] + beta[0]),
        *logsumexp(pairs, axis=(1, 2)),
    ]
    assert_allclose(routes, everything.log_likelihood, rtol=1e-13)
    assert_allclose(model.pair_posterior(x), everything.pairs, atol=1e-14)


def read_genome(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        return "".join(line.strip() for line in lines if not line.startswith(">"))


def test_lambda_phage(data, simd):
    genome = read_genome(data / "sequences/lambda_phage.fasta")
    assert GENOME.log_likelihood(genome) == pytest.approx(-66686.165529, abs=1e-6)
    path, log_prob = GENOME.viterbi(genome)
    assert log_prob == pytest.approx(-66710.641470, abs=1e-6)
    assert path[0] == 0
    assert (np.flatnonzero(np.diff(path)) + 1).tolist() == [176, 22499, 31531, 33186, 38365, 46403]


def test_e_coli(data, simd):
    genome = read_genome(data / "sequences/ecoli_k12_mg1655.fasta.gz")
    assert GENOME.log_likelihood(genome) == pytest.approx(-6434846.6457, abs=1e-3)
    path, log_prob = GENOME.viterbi(genome)
    assert log_prob == pytest.approx(-6442429.488, abs=1e-3)
    assert GENOME.path_log_prob(genome, path) == pytest.approx(log_prob, abs=1e-3)
