import pickle

import pytest

import hmmrs
from hmmrs import Tagger

from .samples import TAGGED


@pytest.fixture(scope="module", params=["crf", "counts"])
def tagger(request):
    return Tagger.train(TAGGED, method=request.param)


def test_it_learns_its_corpus_and_uses_context(tagger):
    assert tagger.tags == ("ADV", "DET", "NOUN", "PROPN", "VERB")
    assert tagger.score(TAGGED) == 1
    assert tagger.tag(["the", "sleep"])[1] == "NOUN"
    assert tagger.tag(["cats", "sleep"])[1] == "VERB"


def test_unseen_words_are_tagged_by_their_form(tagger):
    assert tagger.tag(["Clara", "painted", "brightly"]) == ["PROPN", "VERB", "ADV"]
    assert len(tagger.tag(["", "茶", "x" * 10_000, "İ\n"])) == 4


def test_a_batch_is_the_same_as_a_loop(tagger, threads, simd):
    threads(3)
    sentences = [[word for word, _ in sentence] for sentence in [*TAGGED, []]] * 200
    assert tagger.tag_batch(iter(sentences)) == [tagger.tag(words) for words in sentences]


def test_saving_and_pickling(tagger, tmp_path):
    tagger.save(tmp_path / "tagger")
    for copy in [hmmrs.load(tmp_path / "tagger"), pickle.loads(pickle.dumps(tagger))]:
        assert pickle.dumps(copy) == pickle.dumps(tagger)
        assert copy.tag(["Clara", "painted", "cats"]) == tagger.tag(["Clara", "painted", "cats"])


def test_the_seed_alone_decides_the_tagger(threads):
    def model(seed, count):
        threads(count)
        return pickle.dumps(Tagger.train(TAGGED, seed=seed))

    assert model(1, 1) == model(1, 2) != model(2, 2)


def test_one_tag_is_enough():
    assert Tagger.train([[("a", "X")]]).tag(["b", "a"]) == ["X", "X"]


def test_bad_input_is_named(tagger):
    with pytest.raises(TypeError, match="words must be a list of str, not str"):
        tagger.tag("the cats")
    with pytest.raises(TypeError, match=r"sentences\[1\]\[0\] must be a str, not int"):
        tagger.tag_batch([["a"], [5]])
    with pytest.raises(TypeError, match=r"sentences\[0\]\[0\] must be a \(word, tag\) pair"):
        Tagger.train([["ab"]])
    with pytest.raises(ValueError, match="no words"):
        Tagger.train([[]])
    with pytest.raises(ValueError, match="at most 512 tags"):
        Tagger.train([[("X", str(word)) for word in range(600)]])
    with pytest.raises(TypeError, match="no built-in tagger"):
        Tagger()


@pytest.mark.parametrize(("method", "least"), [("crf", 0.945), ("counts", 0.876)])
def test_accuracy_on_english(data, method, least):
    tagger = Tagger.train(data / "sequences/en_ewt-ud-train.conllu.gz", method=method)
    assert tagger.score(data / "sequences/en_ewt-ud-test.conllu.gz") >= least
