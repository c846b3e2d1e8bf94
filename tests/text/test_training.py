"""Training, adapting and scoring a segmenter."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hmmrs
from hmmrs import Segmenter
from hmmrs.corpus import read_segmented

from .samples import CORPUS


@pytest.mark.parametrize("lexicon", [None, "embedded", ["红茶", "咖啡馆"], {"红茶": 30}])
def test_it_learns_its_corpus(lexicon):
    assert Segmenter.train(CORPUS, lexicon=lexicon).evaluate(CORPUS).f1 == 1


@pytest.mark.parametrize("method", ["crf", "counts"])
def test_a_file_and_lists_give_the_same_model(corpus_file, method):
    from_lists = Segmenter.train(map(tuple, CORPUS), method=method)
    assert pickle.dumps(Segmenter.train(corpus_file, method=method)) == pickle.dumps(from_lists)


def test_the_seed_alone_decides_the_model(threads):
    def model(seed, count):
        threads(count)
        return pickle.dumps(Segmenter.train(CORPUS * 300, seed=seed, epochs=2))

    assert model(1, 1) == model(1, 3) != model(2, 3)


def test_every_simd_level_gives_the_same_model(simd):
    model = pickle.dumps(Segmenter.train(CORPUS * 20))
    hmmrs._core.set_simd_level("scalar")
    assert pickle.dumps(Segmenter.train(CORPUS * 20)) == model


def test_a_trained_model_reads_traditional_and_full_width_text():
    assert Segmenter.train(CORPUS).cut("我們喜歡喝綠茶") == ["我們", "喜歡", "喝", "綠茶"]


def test_counting_by_hand():
    seg = Segmenter.train([["甲乙", "丙"], ["丙", "甲丙乙"]], method="counts")
    hmm = seg.to_hmm()
    assert list(hmm.states) == ["B", "M", "E", "S"]
    np.testing.assert_allclose(hmm.start, [0.5, 0, 0, 0.5])
    steps = [[0, 0.5, 0.5, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
    np.testing.assert_allclose(hmm.transition, steps)
    column = list(hmm.emission.symbols).index("甲")
    # 甲 begins both of the two longer words, one of them at the start of a sentence.
    np.testing.assert_allclose(hmm.emission.probs[:, column], [3 / 5, 1 / 4, 1 / 5, 1 / 5])


def test_the_counting_segmenter_is_its_hmm():
    seg = Segmenter.train(CORPUS, method="counts")
    for text in ["我们在茶馆看书。", "鑫们喜欢安静的图书馆！"]:
        assert "".join(seg.to_hmm().viterbi(text).states) == seg.labels(text)
    with pytest.raises(ValueError, match='method="counts"'):
        Segmenter().to_hmm()


def test_the_counting_segmenter_does_not_underflow():
    words = Segmenter.train(CORPUS, method="counts").cut("我们喜欢" * 250_000)
    assert words == ["我们", "喜欢"] * 250_000


def test_scores_by_hand(seg):
    forced = seg.with_words(["甲乙", "丙", "丁戊", "己", "绿茶"])
    score = forced.evaluate([["甲", "乙丙", "丁戊己"], ["绿茶"], ["甲", "乙丙"]], mistakes=1)
    assert (score.words, score.precision, score.recall) == (6, 1 / 7, 1 / 6)
    assert score.f1 == 2 / 13
    assert score.crossing_errors == 2
    assert score.mistakes == ((("甲", "乙丙"), ("甲乙", "丙"), 2),)
    assert "甲/乙丙  was cut as  甲乙/丙" in str(score)


def test_unseen_words_are_those_outside_the_corpus():
    seg = Segmenter.train(CORPUS)
    score = seg.evaluate([["我们", "喜欢", "鑫", "。"], ["他们喜欢"]])
    assert (score.oov_rate, score.oov_recall) == (2 / 5, 1 / 2)


def test_adapting_learns_words_and_habits(seg):
    sentences = [["这个", "云端盒", "很", "好"], ["我", "买", "了", "一个", "云端盒"]]
    adapted = seg.with_words(["生命的"]).adapt(sentences)
    assert adapted.evaluate(sentences).f1 == 1 > seg.evaluate(sentences).f1
    assert "云端盒" in adapted.cut("他们喜欢云端盒的颜色")
    assert adapted.cut("研究生命的起源") == ["研究", "生命的", "起源"]


def test_progress_shows_when_asked(capsys):
    Segmenter.train(CORPUS)
    assert capsys.readouterr().err == ""
    Segmenter.train(CORPUS, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        ([], {}, ValueError, "no words"),
        ([[" ", ""]], {"method": "counts"}, ValueError, "no words"),
        (["我们 喝 茶"], {}, TypeError, r"corpus\[0\] must be a list"),
        ([["茶"], ["茶", 5]], {}, TypeError, r"corpus\[1\]\[1\] must be a str, not int"),
        (5, {}, TypeError, "corpus must be a path or"),
        ([["茶" * 600]], {}, ValueError, "separated by spaces"),
        (CORPUS, {"method": "magic"}, ValueError, 'not "magic"'),
        (CORPUS, {"epochs": 0}, ValueError, "epochs must be from 1"),
        (CORPUS, {"seed": 0.5}, TypeError, "seed must be an int"),
        (CORPUS, {"method": "counts", "lexicon": "embedded"}, ValueError, "no word list"),
    ],
)
def test_bad_training_input_is_named(corpus, options, error, message):
    with pytest.raises(error, match=message):
        Segmenter.train(corpus, **options)


@pytest.mark.parametrize(
    ("train", "test", "options", "least"),
    [
        ("msr_train_part.txt", "msr", {"method": "counts"}, 0.790),
        ("pd1998_train.txt", "pku", {"method": "counts"}, 0.808),
        ("msr_train_part.txt", "msr", {}, 0.953),
        ("pd1998_train.txt", "pku", {}, 0.954),
        ("pd1998_train.txt", "pku", {"lexicon": "embedded"}, 0.963),
    ],
)
def test_accuracy_of_training(gold, train, test, options, least):
    seg = Segmenter.train(gold / train, **options)
    assert seg.evaluate(gold / f"{test}_test_gold.utf8").f1 >= least


@pytest.mark.parametrize(
    ("name", "least_f1", "most_crossings"),
    [("pku", 0.9, 3.25), ("msr", 0.845, 1.75), ("cityu", 0.88, 19.7)],
)
def test_accuracy_of_the_embedded_model(seg, gold, name, least_f1, most_crossings):
    score = seg.evaluate(gold / f"{name}_test_gold.utf8")
    assert score.f1 >= least_f1
    assert score.crossings_per_1000 <= most_crossings


def test_adapting_gains_without_forgetting(seg, gold):
    adapted = seg.adapt(read_segmented(gold / "msr_train_part.txt")[:300])
    near, far = gold / "msr_test_gold.utf8", gold / "cityu_test_gold.utf8"
    assert adapted.evaluate(near).f1 > seg.evaluate(near).f1 + 0.04
    assert adapted.evaluate(far).crossing_errors < 1.25 * seg.evaluate(far).crossing_errors


def test_adapting_to_a_domain_keeps_the_standard(seg, data, gold):
    law = (data / "chinese/raw/law.txt").read_text(encoding="utf-8").splitlines()[1000:1300]
    adapted, far = seg.adapt(seg.cut_batch(law)), gold / "cityu_test_gold.utf8"
    assert adapted.evaluate(far).f1 > seg.evaluate(far).f1 - 0.01


def test_probabilities_follow_the_evidence():
    probabilities = hmmrs.Segmenter().boundary_probabilities("研究生命，abc")
    assert probabilities[[3, 4, 5, 6]].tolist() == [1, 1, 0, 0]
    assert (probabilities[:3] > 0.5).tolist() == [False, True, False]


def test_the_script_rebuilds_the_embedded_model(data):
    script = Path(__file__).parents[2] / "scripts" / "build_model.py"
    assert subprocess.run([sys.executable, script, "--check"]).returncode == 0
