"""Outliers, gaps, odd containers and bad input."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian, Independent, Poisson

from .reference import STICKY, C, G, random_model

NAMED = HMM([0.5, 0.5], STICKY, Categorical(C.emission.probs, "ab"), states=["fair", "loaded"])
PLANE = HMM([0.5, 0.5], STICKY, Gaussian([[0, 0], [3, 3]], [[[1, 0.5], [0.5, 1]]] * 2))
CERTAIN = HMM([1, 0], [[0.5, 0.5], [0, 1]], Categorical([[1, 0], [0, 1]]))


def test_an_outlier(simd):
    assert G.log_likelihood([0, 60, 0]) == pytest.approx(-1258.0551329661623, rel=1e-14)


@pytest.mark.parametrize("outlier", [1e4, 1e9, 1e14])
def test_an_outlier_does_not_blur_the_steps_after_it(simd, outlier):
    x = [0, outlier, 4.9, 4.7, 4.9, 4.8, 4.6]
    assert_allclose(G.posterior(x)[2:], G.posterior([0, 100, *x[2:]])[2:], atol=1e-14)
    assert G.viterbi(x).states.tolist() == [0, 1, 0, 0, 0, 0, 0]


def test_far_behind(simd):
    model = HMM([1, 0], [[0.5, 0.5], [0, 1]], Gaussian([0, 50], [1, 1]))
    x = [0, 50, 0, 0]
    assert model.log_likelihood(x) == pytest.approx(-1255.7551956744985, rel=1e-14)
    assert model.viterbi(x).states.tolist() == [0, 0, 0, 0]
    assert_allclose(model.posterior(x), [[1, 0]] * 4, atol=1e-300)
    assert not model.sample_paths(x, 50, seed=0).any()


@pytest.mark.parametrize("n_states", [2, 3])
def test_far_behind_slowly(simd, n_states):
    # The third state can never be entered, but keeps the matrix from being triangular.
    transition = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]])[:n_states, :n_states]
    probs = [[0.8, 0.2], [0.2, 0.8], [0.5, 0.5]][:n_states]
    model = HMM([0.5, 0.5, 0][:n_states], transition, Categorical(probs))
    x = [1] * 700 + [0] * 1500
    assert model.log_likelihood(x) == pytest.approx(-1462.0150128558, abs=1e-9)
    assert_allclose(model.posterior(x), np.eye(n_states)[[0] * 2200], atol=1e-12)
    stream = model.stream()
    assert_allclose([stream.update(step) for step in x][-1], np.eye(n_states)[0], atol=1e-12)


@pytest.mark.parametrize("n_states", [2, 3, 7])
def test_a_short_sequence_keeps_its_digits_however_unlikely(simd, n_states):
    # The first state is far behind from one end, and the last from the other.
    start = np.eye(n_states)[[0, -1]].mean(axis=0)
    for rare in 10.0 ** -np.arange(1, 100, 3):
        probs = [[1 - rare, rare]] * (n_states - 1) + [[rare, 1 - rare]]
        model, x = HMM(start, np.eye(n_states), Categorical(probs)), [1] * 4 + [0] * 5
        total = np.log(0.5) + 4 * np.log(rare) + 4 * np.log1p(-rare)
        shares = np.array([1 - rare, *[0] * (n_states - 2), rare])
        counts = model.expected_counts(Batch([x]), weights=[3])
        assert model.log_likelihood(x) == pytest.approx(total, rel=1e-14)
        assert_allclose(model.posterior(x), [shares] * 9, rtol=1e-12)
        assert_allclose(counts.transition, np.diag(3 * 8 * shares), rtol=1e-12)
        assert_allclose(counts.occupancy, 3 * 9 * shares, rtol=1e-12)


@pytest.mark.parametrize("leak", [0, 1e-250, 1e-100, 1e-3])
@pytest.mark.parametrize("gap", [1, 5, 10, 39])
def test_a_short_sequence_alone_keeps_as_tiny_a_probability_as_in_a_batch(simd, leak, gap):
    # A fit keeps zeros for good, so even 1e-218 must not become one.
    model = HMM([0.5, 0.5], [[1 - leak, leak], [leak, 1 - leak]], Gaussian([0, gap], [1, 1]))
    for x in [gap] * 5 + [0] * 15, [0] * 15 + [gap] * 5, [0] + [0.5 * gap + 0.5] * 9:
        twice = Batch([x, x])
        assert_allclose(model.posterior(x), model.posterior(twice)[0], rtol=1e-12, atol=1e-300)
        alone, together = model.expected_counts(x), model.expected_counts(twice)
        assert_allclose(2 * alone.transition, together.transition, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("n_states", [2, 3, 7])
def test_a_short_sequence_alone_is_weighted_as_in_a_batch(simd, n_states):
    rng = np.random.default_rng(n_states)
    rows = rng.dirichlet(np.ones(n_states), size=2 * n_states + 1)
    model = HMM(rows[0], rows[1 : n_states + 1], Categorical(rows[n_states + 1 :]))
    x = rng.integers(n_states, size=9)
    alone = model.expected_counts(Batch([x]), weights=[3])
    together = model.expected_counts(Batch([x, x]), weights=[1, 2])
    assert_allclose(alone.transition, together.transition, rtol=1e-12)
    assert_allclose(alone.occupancy, together.occupancy, rtol=1e-12)
    assert alone.occupancy.sum() == pytest.approx(3 * 9, rel=1e-12)


def test_two_opposite_giant_outliers():
    model = HMM([0.5, 0.5], np.eye(2), Gaussian([[0, 0], [0, 0]], [[1, 4], [4, 1]]))
    assert_allclose(model.posterior([[1e10, 0], [0, 2e10], [1, 1]]), [[1, 0]] * 3)


@pytest.mark.parametrize(
    "x",
    [
        [0, None, 0],
        (0, float("nan"), 0),
        [0, pd.NA, 0],
        [[0], None, [0]],
        np.ma.array([0, 7, 0], mask=[0, 1, 0]),
        np.array([0, None, 0]),
        np.array([0, np.nan, 0], np.float16),
        pd.Series([0, None, 0], dtype="Int64"),
        pd.Series([False, None, False], dtype="boolean"),
        pd.Series([0, None, 0], dtype="category"),
        pd.DataFrame({"x": [0, None, 0]}, dtype="Float32"),
        pl.Series([0, None, 0]),
        pl.DataFrame({"x": [False, None, False]}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_missing_step(x):
    assert np.exp(C.log_likelihood(x)) == pytest.approx(0.3076)


@pytest.mark.parametrize(
    "x",
    [
        ["a", None, "a"],
        ["a", np.nan, "a"],
        pd.Series(["a", None, "a"], dtype="string"),
        pd.Series(["a", None, "a"], dtype="category"),
        pl.Series(["a", None, "a"]),
        np.ma.array(["a", "z", "a"], mask=[0, 1, 0]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_missing_symbol(x):
    assert np.exp(NAMED.log_likelihood(x)) == pytest.approx(0.3076)


def test_unknown_symbols_can_be_skipped():
    for symbols, x in [
        ("ab", "aNa"),
        ("茶水", "茶\ud83d茶"),
        (None, [0, 5, 0]),
        ([(1, 2), 7], [(1, 2), 0, (1, 2)]),
    ]:
        model = HMM(
            C.start, C.transition, Categorical(C.emission.probs, symbols, unknown="missing")
        )
        assert np.exp(model.log_likelihood(x)) == pytest.approx(0.3076)


def test_numeric_symbols_are_never_indices():
    model = HMM(C.start, C.transition, Categorical(C.emission.probs, symbols=[1, 0]))
    assert model.log_likelihood(np.array([1, 1, 0])) == C.log_likelihood([0, 0, 1])


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f8", "g", "O"]
)
def test_any_dtype_and_memory_order(dtype):
    x = np.random.default_rng(0).integers(2, size=(700, 2))
    expected = PLANE.log_likelihood(x.astype(float))
    spaced = np.zeros((1400, 6), dtype)
    spaced[::-2, ::3] = x
    for same in [
        x.astype(dtype),
        np.asfortranarray(x.astype(dtype)),
        spaced[::-2, ::3],
        list(x.astype(dtype)),
    ]:
        assert PLANE.log_likelihood(same) == expected


def test_filter_and_posterior_differ():
    assert_allclose(C.filter([0, 1, 1, 1])[0], [0.8, 0.2])
    assert_allclose(C.posterior([0, 1, 1, 1])[0], [0.389491504, 0.610508496], atol=1e-9)


def test_a_tie_goes_to_the_lowest_state(simd):
    even = HMM(np.full(11, 1 / 11), np.full((11, 11), 1 / 11), Categorical(np.full((11, 2), 0.5)))
    assert not even.viterbi([0, 1] * 5000).states.any()
    # Switching at any of the missing steps is equally good.
    assert C.viterbi([1] * 4 + [None] * 5 + [0] * 4).states.tolist() == [1] * 4 + [0] * 9


def test_batches_match_their_sequences(simd):
    assert_allclose(C.log_likelihood(Batch([[0, 0], [1]])), [-1.13320373, -0.69314718])
    model = random_model(5)
    batch = model.sample([0, 3, 1, 0, 900, 17, 17, 40, 0], seed=3).observations
    for name in ["log_likelihood", "forward", "backward", "filter", "posterior", "pair_posterior"]:
        for together, alone in zip(
            getattr(model, name)(batch), map(getattr(model, name), batch), strict=True
        ):
            assert_allclose(together, alone, rtol=1e-10, atol=1e-12)
    paths, log_probs = model.viterbi(batch)
    assert_array_equal(paths.values, np.concatenate([model.viterbi(x).states for x in batch]))
    assert_allclose(model.path_log_prob(batch, paths), log_probs)


def test_ways_to_make_a_batch():
    columns = {"id": ["y", "x", "y", "x", "z"], "a": [1.0, 2, 3, 4, 5], "b": [6, 7, 8, 9, 10]}
    values = np.array([[1, 6], [3, 8], [2, 7], [4, 9], [5, 10]])
    whole = Batch(values, lengths=[2, 2, 1])
    assert whole.values is values
    frames = [Batch(frame(columns), by="id") for frame in (pd.DataFrame, pl.DataFrame)]
    for batch in [*frames, Batch(list(whole)), pickle.loads(pickle.dumps(whole)), whole[:]]:
        assert_array_equal(batch.values, values)
        assert batch.lengths.tolist() == [2, 2, 1]
        assert_array_equal(batch[-1], [[5, 10]])
    assert frames[0].keys == frames[1].keys == ("y", "x", "z")
    assert_array_equal(
        NAMED.log_likelihood(Batch(["aa", "", ["b"]])), C.log_likelihood(Batch([[0, 0], [], [1]]))
    )


def test_interleaved_rows_stay_lined_up_with_their_frame():
    states, x = G.sample(300, seed=1)
    frame = pd.DataFrame({"id": np.tile([3, 1, 2], 100), "x": x, "state": states})
    batch = Batch(frame[["id", "x"]], by="id")
    assert_array_equal(G.viterbi(batch).states.in_row_order(), states)
    assert_allclose(
        hmmrs.fit(batch, 2, Gaussian, labels=frame["state"]).model.emission.means, [0, 10], atol=0.3
    )
    with pytest.raises(ValueError, match="either order"):
        hmmrs.fit(batch, 2, Gaussian, labels=states)


def test_a_step_with_several_features_may_be_one_missing_value():
    mixed = HMM(C.start, STICKY, Independent([G.emission, NAMED.emission]))
    for model, step in [(PLANE, (1.0, 2.0)), (mixed, (1.0, "a"))]:
        assert model.log_likelihood([None, step]) == pytest.approx(model.log_likelihood([step]))
        assert_allclose([model.stream().update(None), model.stream().update(np.nan)], 0.5)


def test_empty_input():
    for model in (C, G, NAMED, PLANE):
        assert model.log_likelihood([]) == 0.0
        assert model.posterior([]).shape == model.forward([]).shape == (0, 2)
        assert model.pair_posterior([]).shape == (0, 2, 2)
        assert [len(model.viterbi([]).states), *map(len, model.sample(0))] == [0, 0, 0]
        assert len(model.log_likelihood(Batch([]))) == len(model.sample([]).states) == 0


def test_names_come_back():
    states, x = NAMED.sample(50, seed=0)
    assert (set(states), set(x)) == ({"fair", "loaded"}, {"a", "b"})
    path, log_prob = NAMED.viterbi("aabbb")
    assert path.tolist() == ["fair"] * 2 + ["loaded"] * 3
    assert NAMED.path_log_prob("aabbb", path) == pytest.approx(log_prob)


def test_mixed_columns_with_names():
    model = HMM(C.start, C.transition, Independent([G.emission, NAMED.emission]))
    plain = HMM(C.start, C.transition, Independent([G.emission, C.emission]))
    columns = {"x": [0.5, None, 9.0], "s": ["a", "b", None]}
    for x in [
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        list(zip(*columns.values(), strict=True)),
    ]:
        assert model.log_likelihood(x) == plain.log_likelihood([[0.5, 0], [None, 1], [9, None]])
    assert np.isfinite(model.log_likelihood(model.sample(9, seed=0).observations))


def test_an_impossible_sequence():
    assert CERTAIN.log_likelihood([0, 1, 0, 1]) == -np.inf
    assert np.isneginf(CERTAIN.forward([0, 1, 0, 1])[2:]).all()
    calls = [
        CERTAIN.posterior,
        CERTAIN.filter,
        CERTAIN.pair_posterior,
        CERTAIN.viterbi,
        CERTAIN.expected_counts,
    ]
    for call in [*calls, lambda x: CERTAIN.forecast(x, 1), lambda x: CERTAIN.best_paths(x, 2)]:
        with pytest.raises(hmmrs.ImpossibleSequence, match="step 2"):
            call([0, 1, 0, 1])
        with pytest.raises(hmmrs.ImpossibleSequence, match=r"sequence 1.*step 2"):
            call(Batch([[0], [0, 1, 0, 1]]))


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (C, [0, -1], "-1 at position 1"),
        (C, np.array([0, 0, 2], np.uint8), "2 at position 2"),
        (C, [0.5], "0.5 at position 0"),
        (C, [0] * 70_000 + [2], "2 at position 70000"),
        (C, Batch([[0], [], [1, 2]]), "2 at position 1 of sequence 2"),
        (C, [0, "1"], "'1' at position 1"),
        (C, [[0, 1], [0]], "Batch"),
        (CERTAIN, [0, 1, 0, 5], "5 at position 3"),
        (G, [0, np.inf], "inf at position 1"),
        (G, [1, 2j], "2j at position 1"),
        (G, np.array(["2020-01-01"], "M8[D]"), "position 0"),
        (G, [[0, 1]], "2 features"),
        (G, np.zeros((2, 2, 2)), "Batch"),
        (G, 5, "not 5"),
        (PLANE, [[0, 0], [0, -np.inf]], "-inf at position 1, feature 1"),
        (NAMED, "abc", "'c' at position 2"),
        (NAMED, [0], "0 at position 0"),
        (NAMED, Batch(["a", "bX"]), "'X' at position 1 of sequence 1"),
        (HMM([1], [[1]], Poisson([2])), [1, 2.5], "2.5 at position 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_observations_are_named(model, x, message):
    for call in (model.log_likelihood, model.viterbi, model.posterior):
        with pytest.raises((ValueError, TypeError), match=re.escape(message)):
            call(x)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HMM([0.5, 0.5], [[1, 0], [1.1, -0.1]], C.emission), "transition row 1 has -0.1"),
        (lambda: HMM([0.8, 0.8], STICKY, C.emission), "start sums to 1.6"),
        (
            lambda: HMM([1, 0], [[1, 0], [0, 0]], C.emission, normalize=True),
            "transition row 1 sums to 0",
        ),
        (lambda: HMM([1, 0], [[np.nan, 1], [0, 1]], C.emission), "transition row 0 has NaN"),
        (lambda: HMM([1], STICKY, C.emission), "transition has the shape (2, 2)"),
        (lambda: HMM([1], [[1]], C.emission), "emission has 2 states"),
        (lambda: HMM([1], [[1]], [[1]]), "emission must be"),
        (lambda: HMM(C.start, STICKY, C.emission, states="aa"), "states[1] repeats 'a'"),
        (lambda: Categorical([[0.5, 0.5], [0.8, 0.8]]), "probs row 1 sums to 1.6"),
        (lambda: Categorical([[0.5, 0.5], [1]]), "probs must be a rectangular"),
        (lambda: Categorical([[0.5, 0.5]], "abc"), "symbols has 3 names"),
        (lambda: Gaussian([0, np.nan], [1, 1]), "means row 1 has NaN"),
        (lambda: Gaussian([0, 1], [1, 0]), "covariances row 1 has 0"),
        (
            lambda: Gaussian([[0, 0]], [[[1, 2], [2, 1]]]),
            "covariances row 0 is not positive definite",
        ),
        (lambda: Gaussian([[0, 0]], [[[1, 0.5], [0, 1]]]), "covariances row 0 is not symmetric"),
        (lambda: Gaussian([0, 1], [1, 2], covariance="tied"), "covariances row 1 differs"),
        (lambda: Gaussian([[0, 0]], [1]), "covariances must have the shape (1, 2) or (1, 2, 2)"),
        (lambda: Poisson([1, -2]), "rates row 1 has -2"),
        (lambda: C.sample(-1), "n must be at least 0, not -1"),
        (lambda: C.sample(2, seed="x"), "seed must be"),
        (lambda: C.path_log_prob([0, 1], [0, 2]), "states has 2 at position 1"),
        (lambda: C.path_log_prob([0, 1], [0]), "states has 1 entries for 2 steps"),
        (lambda: Batch([0, 1, 0]), "sequence 0 of the batch is 0"),
        (lambda: Batch([0, 1, 0], lengths=[2, 2]), "lengths add up to 4"),
        (lambda: Batch([0, 1, 0], lengths=[4, -1]), "lengths[1] is -1"),
        (lambda: Batch(pd.DataFrame({"id": [1, None], "x": [0, 1]}), by="id"), "missing in row 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        build()


def test_a_model_is_immutable():
    start = np.array([0.5, 0.5])
    model = HMM(start, STICKY, G.emission)
    start[0] = 9
    assert model.start[0] == 0.5
    for array in (model.start, model.transition, model.emission.means):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        model.start = start


def test_repr_rebuilds_a_small_model():
    for model in (NAMED, PLANE, HMM(C.start, STICKY, Independent([G.emission, PLANE.emission]))):
        assert repr(eval(repr(model), globals())) == repr(model)
    assert "[1e-05, 4e-09]" in repr(Gaussian([0, 0], [1e-5, 4e-9]))
    assert "&lt;b&gt;" in HMM(C.start, STICKY, C.emission, states=["<b>", "c"])._repr_html_()


@pytest.mark.parametrize(
    "kind", [lambda x: list(np.array(x)), lambda x: pd.array(x, "Int64"), iter]
)
def test_lengths_may_be_any_whole_numbers(kind):
    assert hmmrs.Batch(np.zeros(5), kind([2, 3])).lengths.tolist() == [2, 3]
    with pytest.raises(TypeError, match="lengths must be a list of whole numbers"):
        hmmrs.Batch(np.zeros(5), kind([2, None]))
