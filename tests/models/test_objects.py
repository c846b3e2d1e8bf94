"""Models and counts as Python objects, and the native ways of reading plain input."""

import copy
import gc
import pickle
import weakref
from itertools import permutations, product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hmmrs
from hmmrs import HMM, Batch, Categorical, Gaussian

from .reference import STICKY, C, Exponential, G

NAMED = HMM([0.5, 0.5], STICKY, Categorical(C.emission.probs, "a茶"), states=["fair", "loaded"])
PLANE = HMM([0.5, 0.5], STICKY, Gaussian([[0, 0], [3, 3]], [[1, 2], [2, 1]]))


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (C, [0, 1, None, 1.0]),
        (C, [[0], [1]]),
        (C, np.arange(1200)[::-2] % 4 // 2),
        (G, [0.5, 3, None]),
        (PLANE, [[0, 1.5], [None, 3]]),
        (PLANE, [None, None]),
        (NAMED, "aaa"),
        (NAMED, "a茶a"),
        (NAMED, ["茶", "a"]),
        (NAMED, ["茶", None]),
        (NAMED, ""),
        (PLANE, []),
    ],
)
def test_plain_input_gives_what_a_batch_of_it_gives(simd, model, x):
    batch = Batch([x])
    assert model.log_likelihood(x) == model.log_likelihood(batch)[0]
    for call in (model.forward, model.backward, model.filter, model.posterior):
        assert_array_equal(call(x), call(batch)[0])
    assert_array_equal(model.viterbi(x).states, model.viterbi(batch).states[0])
    assert_array_equal(model.expected_counts(x).transition, model.expected_counts(batch).transition)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f4", "f8"])
@pytest.mark.parametrize("step", [0, 255, 256, 599])
def test_a_bad_symbol_is_found_anywhere(simd, dtype, step):
    x = np.zeros(600, dtype)
    x[step] = 2
    with pytest.raises(ValueError, match=f"observation 2 at position {step}: a symbol must"):
        C.log_likelihood(x)


@pytest.mark.parametrize("model", [C, NAMED])
def test_a_draw_does_not_depend_on_how_its_numbers_are_typed(model):
    drawn = model.sample(9, seed=7)
    assert type(drawn) is hmmrs.Sample
    assert_array_equal(drawn, model.sample(np.int32(9), np.uint8(7)))
    assert_array_equal(drawn, model.sample(9, 2**64 + 7))
    assert_array_equal(drawn, [part[0] for part in model.sample([9], 7)])


@pytest.mark.parametrize("result", [C.viterbi([0, 1]), NAMED.sample(3, 0), G.sample(3, 0)])
def test_a_result_is_an_ordinary_named_tuple(result):
    for twin in [pickle.loads(pickle.dumps(result)), result._replace(), type(result)(*result)]:
        assert repr(twin) == repr(result)
    assert list(result._asdict().values())[1] is result[1]
    with pytest.raises(TypeError, match="unhashable"):
        hash(result)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8"])
def test_an_integer_is_a_symbol_only_within_the_alphabet(simd, dtype):
    for bad in {np.iinfo(dtype).max, np.iinfo(dtype).min or 2**32}:
        with pytest.raises(ValueError, match="position 1: a symbol must"):
            C.log_likelihood(np.array([0, bad, 1], dtype))


class Coin(HMM):
    def __new__(cls, *arguments):
        coin = super().__new__(cls)
        coin._tosses = []
        return coin

    def __init__(self, bias):
        super().__init__([1], [[1]], Categorical([[1 - bias, bias]]))


def test_a_subclass_has_its_own_constructor_and_survives_a_step():
    coin = Coin(0.5)
    stepped = coin.maximize(coin.expected_counts([1, 1, 1, 0]))
    assert (type(stepped), stepped._tosses) == (Coin, [])
    assert stepped.emission.probs.tolist() == [[0.25, 0.75]]
    assert coin.emission.probs.tolist() == [[0.5, 0.5]]


class Fair(Categorical):
    def __init__(self, sides):
        super().__init__([[1 / sides] * sides])
        self._sides = sides


class Cycle(hmmrs.MarkovChain):
    __slots__ = ("_period",)

    def __init__(self, period):
        super().__init__(np.eye(period)[0], np.roll(np.eye(period), 1, axis=1))
        self._period = period


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_subclass_is_copied_with_its_own_attributes(clone):
    coin = Coin(0.25)
    coin._tosses.append(1)
    originals = [coin, Cycle(3), HMM([1], [[1]], Fair(4))]
    shown = [repr(original) for original in originals]
    coin, cycle, die = copies = clone(originals)
    assert [repr(each) for each in copies] == shown
    assert (coin._tosses, cycle._period, die.emission._sides) == ([1], 3, 4)
    assert coin.log_likelihood([1]) == die.log_likelihood([3]) == pytest.approx(np.log(0.25))


class Guarded(Coin):
    def __getstate__(self):
        return (len(self._tosses),)

    def __setstate__(self, state):
        (self._count,) = state


def test_a_subclass_chooses_what_is_pickled():
    coin = Guarded(0.5)
    coin._tosses.append(lambda: "this cannot be pickled")
    assert pickle.loads(pickle.dumps(coin))._count == 1


def test_a_model_is_built_exactly_once():
    with pytest.raises(AttributeError, match="__init__ has not been called"):
        HMM.__new__(HMM).log_likelihood([0])
    with pytest.raises(TypeError, match="built only once"):
        Coin(0.5).__init__(0.1)


def test_a_wrong_argument_is_named():
    with pytest.raises(TypeError, match=r"HMM.viterbi\(\) got an unexpected .* 'lengths'"):
        C.viterbi([0], lengths=[1])


def test_names_survive_steps_and_copies():
    stepped = NAMED.maximize(NAMED.expected_counts("a茶茶"), pseudocount=1)
    for twin in (stepped, copy.copy(stepped), copy.deepcopy(stepped)):
        assert (twin.states, twin.emission.symbols) == (NAMED.states, ("a", "茶"))
        assert (
            twin.log_likelihood("茶") == stepped.log_likelihood("茶") != NAMED.log_likelihood("茶")
        )


def test_a_cycle_through_counts_is_collected():
    class Place:
        pass

    place = Place()
    model = HMM([1], [[1]], Categorical([[1]]))
    place.counts = model.expected_counts([0])
    model._place, alive = place, weakref.ref(place)
    del place, model
    gc.collect()
    assert alive() is None


def test_counts_add_only_to_their_kind():
    counts = pickle.loads(pickle.dumps(C.expected_counts([0, 1, 1])))
    assert isinstance(counts, hmmrs.Counts)
    assert repr(sum([counts, counts])).startswith("<Counts of 6 steps, log-likelihood -")
    for other in (1, "counts", None):
        with pytest.raises(TypeError):
            other + counts
        with pytest.raises(TypeError, match="counts must come from expected_counts"):
            C.maximize(other)
    one_way = HMM([1, 0], [[0.5, 0.5], [0, 1]], C.emission)
    with pytest.raises(ValueError, match="different states or transitions"):
        counts + one_way.expected_counts([0])
    with pytest.raises(ValueError, match="different states or transitions"):
        one_way.maximize(counts)


def test_restored_counts_must_have_their_model_s_shape():
    counts = C.expected_counts([0, 1, 1])
    for other in [G, HMM(C.start, C.transition, Categorical(np.eye(2, 3)))]:
        with pytest.raises(ValueError, match="different emission"):
            hmmrs.Counts(other, counts.__getnewargs__()[1])


def test_counts_suit_no_other_family():
    emissions = [
        Categorical([[0.5, 0.5], [0.1, 0.9]]),
        Gaussian([0, 1], [1, 1]),
        hmmrs.StudentT([0, 1], [1, 1], [5, 5]),
        hmmrs.Poisson([1, 2]),
        Exponential([1, 2]),
    ]
    for group in (emissions, [hmmrs.Independent([part]) for part in emissions]):
        models = [HMM(C.start, C.transition, emission) for emission in group]
        for (own, other), x in product(permutations(models, 2), ([0, 1, 1], [None])):
            with pytest.raises(ValueError, match="different emission"):
                other.maximize(own.expected_counts(x))
            with pytest.raises(ValueError, match="different emission"):
                other.expected_counts(x) + own.expected_counts(x)
