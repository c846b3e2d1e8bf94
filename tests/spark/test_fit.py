import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian
from hmmrs.spark import fit

STICKY = [[0.9, 0.1], [0.2, 0.8]]
PLANE = HMM([0.5, 0.5], STICKY, Gaussian([[0, 0], [2, 1]], [np.eye(2), [[1, 0.5], [0.5, 2]]]))
LETTERS = HMM([0.5, 0.5], STICKY, Categorical([[0.9, 0.1], [0.1, 0.9]], "ab"))


def test_executors_match_the_local_fit(spark):
    sequences = [x.tolist() for x in PLANE.sample([50, 1, 0, 300, 70] * 8, seed=0).observations]
    sequences[0][3][1] = None
    weights = np.linspace(0.5, 2, len(sequences)).tolist()
    rows = list(zip(sequences, weights, strict=True))
    frame = spark.createDataFrame(rows, "steps array<array<double>>, w double").repartition(3)
    remote = fit(frame, "steps", init=PLANE, weights="w", max_iter=4)
    local = hmmrs.fit(Batch(sequences), init=PLANE, weights=weights, max_iter=4)
    assert_allclose(remote.history, local.history, rtol=1e-12)
    assert_allclose(remote.model.transition, local.model.transition, atol=1e-9)
    assert_allclose(remote.model.emission.covariances, local.model.emission.covariances, atol=1e-9)


def test_a_default_fit_of_more_than_the_driver_takes(spark):
    texts = ["".join(x) for x in LETTERS.sample([500] * 1000, seed=0).observations] + ["z", None]
    frame = spark.createDataFrame([(text,) for text in texts], "text string")
    result = fit(frame, "text", 2, Categorical, tol=1e-6)
    assert result.converged
    assert result.model.emission.symbols == ("a", "b", "z")
    assert_allclose(result.model.transition, STICKY, atol=0.01)


def test_small_data_and_bad_data(spark):
    frame = spark.createDataFrame([([0, 1, 1, 9, 8],), ([2, 0, 7],)], "counts array<int>")
    local = hmmrs.fit(Batch([[0, 1, 1, 9, 8], [2, 0, 7]]), 2, hmmrs.Poisson)
    assert fit(frame, "counts", 2, hmmrs.Poisson).log_likelihood == local.log_likelihood
    with pytest.raises(ValueError, match=r"in partition \d: observation 9 at position 3"):
        fit(frame, "counts", init=HMM([1], [[1]], Categorical([[0.5, 0.5]])))
