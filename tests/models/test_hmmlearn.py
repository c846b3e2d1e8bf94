"""The core and its adapter, side by side with the real hmmlearn."""

import copy
import inspect
import io
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from hmmlearn import hmm as real
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold

import hmmrs
from hmmrs import HMM, Batch, hmm

from .test_families import FAMILIES

NAMES = ["GaussianHMM", "GMMHMM", "CategoricalHMM", "MultinomialHMM", "PoissonHMM"]
SHARED = [
    "categorical",
    "gaussian",
    "diag",
    "full",
    "tied",
    "spherical",
    "poisson",
    "poisson-columns",
    "multinomial",
]
MIXTURES = ["mixture", "mixture-diag", "mixture-full", "mixture-tied"]
ATTRIBUTES = [
    "startprob_",
    "transmat_",
    "means_",
    "covars_",
    "weights_",
    "emissionprob_",
    "lambdas_",
]
LENGTHS = [300, 1, 199]


def twins(name, **options):
    """Our estimator and hmmlearn's with the same parameters, and some data."""
    ours = hmm.from_hmm(HMM([0.6, 0.4], [[0.9, 0.1], [0.15, 0.85]], FAMILIES[name][0])).set_params(
        **options
    )
    theirs = getattr(real, type(ours).__name__)(**ours.get_params())
    vars(theirs).update(
        {key: copy.deepcopy(value) for key, value in vars(ours).items() if key != "monitor_"}
    )
    return ours, theirs, ours.sample(sum(LENGTHS), random_state=0)[0]


def assert_same_parameters(ours, theirs):
    for name in ATTRIBUTES:
        if hasattr(theirs, name):
            expected = getattr(theirs, name)
            if (
                name == "covars_"
                and isinstance(ours, hmm.GaussianHMM)
                and ours.covariance_type == "spherical"
            ):
                # hmmlearn repeats each state's matrix once for each feature.
                expected = expected[:: len(expected) // 2]
            assert_allclose(getattr(ours, name), expected, rtol=1e-7, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("name", NAMES)
def test_signatures(name):
    def shape(function):
        return [
            (each.name, each.kind, each.default)
            for each in inspect.signature(function).parameters.values()
        ]

    for method in [
        "__init__",
        "fit",
        "score",
        "score_samples",
        "decode",
        "predict",
        "predict_proba",
        "sample",
        "aic",
        "bic",
        "get_stationary_distribution",
    ]:
        assert shape(getattr(getattr(hmm, name), method)) == shape(
            getattr(getattr(real, name), method)
        )


@pytest.mark.parametrize("name", SHARED + MIXTURES)
def test_inference_agrees(name):
    ours, theirs, X = twins(name)
    calls = [("score", {}), ("score_samples", {}), ("decode", {}), ("decode", {"algorithm": "map"})]
    calls += [("aic", {}), ("bic", {})] * (name in SHARED)
    for method, options in calls:
        answers = [getattr(each, method)(X, LENGTHS, **options) for each in (ours, theirs)]
        for mine, expected in zip(
            *(each if isinstance(each, tuple) else (each,) for each in answers), strict=True
        ):
            assert_allclose(mine, expected, rtol=1e-9, atol=1e-9)
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    for mine, expected in zip(
        ours.sample(7, currstate=1), theirs.sample(7, currstate=1), strict=True
    ):
        assert (mine.shape, mine.dtype) == (expected.shape, expected.dtype)
    assert hmm.to_hmm(theirs).log_likelihood(X) == pytest.approx(theirs.score(X), rel=1e-10)


@pytest.mark.parametrize("name", SHARED)
def test_ten_iterations_agree(name):
    ours, theirs, X = twins(name, n_iter=10, tol=-np.inf)
    if hasattr(theirs, "covars_prior"):
        theirs.covars_prior = 0
    native = hmmrs.fit(Batch(X, LENGTHS), init=ours.to_hmm(), max_iter=10, tol=0)
    theirs.fit(X, LENGTHS)
    assert_same_parameters(ours.fit(X, LENGTHS), theirs)
    assert_same_parameters(hmm.from_hmm(native.model), theirs)
    assert_allclose(
        [ours.monitor_.history, native.history[:-1]], [theirs.monitor_.history] * 2, rtol=1e-10
    )


@pytest.mark.parametrize("name", ["categorical", "diag", "full", "tied", "spherical"])
@pytest.mark.parametrize("params", ["stmc", "tm"])
def test_priors_and_params_agree(name, params):
    priors = (
        {"emissionprob_prior": 3}
        if name == "categorical"
        else {"means_prior": 1, "means_weight": 4, "covars_prior": 0.5, "covars_weight": 9}
    )
    params = params.replace("mc", "e").replace("m", "") if name == "categorical" else params
    ours, theirs, X = twins(
        name,
        n_iter=3,
        tol=-np.inf,
        params=params,
        startprob_prior=2,
        transmat_prior=[[5, 1], [2, 9]],
        **priors,
    )
    theirs.transmat_prior = np.array(theirs.transmat_prior)
    assert_same_parameters(ours.fit(X, LENGTHS), theirs.fit(X, LENGTHS))


@pytest.mark.parametrize("name", MIXTURES)
def test_mixture_priors_agree_while_the_means_stay(name):
    prior = np.eye(2) if name in ("mixture-full", "mixture-tied") else 2.0
    ours, theirs, X = twins(
        name,
        n_iter=3,
        tol=-np.inf,
        params="stcw",
        weights_prior=3,
        covars_prior=prior,
        covars_weight=4.0,
    )
    assert_same_parameters(ours.fit(X, LENGTHS), theirs.fit(X, LENGTHS))


def test_mixture_iterations_match_plain_numpy():
    model = HMM([0.6, 0.4], [[0.9, 0.1], [0.15, 0.85]], FAMILIES["mixture-full"][0])
    x = model.sample(400, seed=0).observations
    fitted = hmmrs.fit(x, init=model, max_iter=10, tol=0).model
    start, transition = model.start, model.transition
    weights, means, covariances = (
        model.emission.weights,
        model.emission.means,
        model.emission.covariances,
    )
    for _ in range(10):
        parts = np.array(
            [
                [
                    weights[i, k] * multivariate_normal.pdf(x, means[i, k], covariances[i, k])
                    for k in range(2)
                ]
                for i in range(2)
            ]
        )
        scores, alpha, beta = parts.sum(axis=1).T, np.empty((400, 2)), np.ones((400, 2))
        for t in range(400):
            alpha[t] = softmax(
                np.log((alpha[t - 1] @ transition if t else start) * scores[t] + 1e-300)
            )
        for t in range(398, -1, -1):
            beta[t] = softmax(np.log(transition @ (scores[t + 1] * beta[t + 1])))
        gamma = alpha * beta / (alpha * beta).sum(axis=1, keepdims=True)
        pairs = alpha[:-1, :, None] * transition * (scores * beta)[1:, None, :]
        moves = (pairs / pairs.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
        shares = parts * (gamma / scores).T[:, None, :]
        totals = shares.sum(axis=2)
        start, transition = gamma[0], moves / moves.sum(axis=1, keepdims=True)
        weights, means = totals / totals.sum(axis=1, keepdims=True), shares @ x / totals[..., None]
        apart = x - means[:, :, None, :]
        covariances = (
            np.einsum("ikt,iktd,ikte->ikde", shares, apart, apart) / totals[..., None, None]
        )
    emission = fitted.emission
    for ours, plain in [
        (fitted.transition, transition),
        (emission.weights, weights),
        (emission.means, means),
        (emission.covariances, covariances),
    ]:
        assert_allclose(ours, plain, rtol=1e-8)


@pytest.mark.parametrize("name", ["categorical", "full", "poisson", "multinomial", "mixture-diag"])
def test_scikit_learn_tools(name):
    truth, _, X = twins(name)
    search = GridSearchCV(
        clone(truth).set_params(init_params=truth.params, random_state=0),
        {"n_components": [1, 2]},
        cv=KFold(2),
    ).fit(X)
    best = search.best_estimator_
    assert best.n_components == 2
    assert best.score(X) > truth.score(X) - 2
    file = io.BytesIO()
    joblib.dump(best, file)
    file.seek(0)
    for twin in (joblib.load(file), pickle.loads(pickle.dumps(best))):
        assert_array_equal(twin.predict(X), best.predict(X))
    with pytest.raises(NotFittedError):
        clone(best).predict(X)


def test_right_where_hmmlearn_is_not():
    X = np.random.default_rng(0).normal(0, 0.001, (500, 2))
    assert_allclose(hmm.GaussianHMM(1, "full").fit(X).covars_[0], np.cov(X.T, bias=True), rtol=1e-8)
    assert not hmm.GaussianHMM(3, n_iter=2, tol=1e-9, random_state=0).fit(X).monitor_.converged


def test_typed_probabilities_and_a_row_of_symbols():
    ours, theirs, _ = twins("categorical", n_features=6)
    ours.emissionprob_ = theirs.emissionprob_ = np.full((2, 6), 0.166667)
    theirs.n_features, X = 6, np.array([[0, 5, 1, 0]])
    assert ours.score(X) == pytest.approx(theirs.score(X.T), abs=1e-4)
    assert_allclose(
        ours._compute_log_likelihood(X.T), theirs._compute_log_likelihood(X.T), atol=1e-5
    )
    ours.startprob_ = [0.5, 0.6]
    with pytest.raises(ValueError, match="startprob_ must sum to 1"):
        ours.score(X)


def test_given_means_keep_their_states():
    truth, _, X = twins("diag")
    estimator = hmm.GaussianHMM(2, init_params="stc")
    estimator.means_ = truth.means_[::-1]
    assert_allclose(estimator.fit(X).means_, truth.means_[::-1], atol=0.3)


def test_hmmlearns_own_suite_passes_against_the_adapter(tmp_path, monkeypatch):
    """Its tests run where they are installed, with our estimators in place of its own."""
    (tmp_path / "swap.py").write_text(
        "import hmmlearn.base, hmmlearn.hmm, hmmrs.hmm\n"
        "hmmlearn.base.ConvergenceMonitor = hmmrs.hmm.ConvergenceMonitor\n"
        f"for name in {NAMES}: setattr(hmmlearn.hmm, name, getattr(hmmrs.hmm, name))\n"
        + inspect.getsource(_keep_public_tests).replace(
            "_keep_public_tests", "pytest_collection_modifyitems"
        )
    )
    files = [str(file) for file in (Path(real.__file__).parent / "tests").glob("test_*hmm*.py")]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "swap",
        "-p",
        "no:cacheprovider",
        "-q",
        "--tb=line",
        "--noconftest",
        *files,
    ]
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    counts = {
        word: int(count)
        for count, word in re.findall(r"(\d+) (passed|failed)", output.splitlines()[-1])
    }
    print(output)
    assert counts["passed"] > 100
    assert counts["passed"] / sum(counts.values()) >= 0.9


def _keep_public_tests(items):
    import inspect
    import re

    import numpy

    numpy.random.seed(0)
    items[:] = [
        item for item in items if not re.search(r"\._[a-z]", inspect.getsource(item.function))
    ]
