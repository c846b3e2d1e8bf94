"""Promises that hold for any text, and agreement between the ways of cutting."""

import itertools
import random
import string
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmrs

from .samples import AWKWARD, LINES

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
texts = st.text(AWKWARD, max_size=40) | st.text(st.characters(codec=None), max_size=20)
words = st.text(AWKWARD.replace("\n", "").replace("\r", ""), min_size=1, max_size=4).filter(
    str.strip
)


@quick
@given(texts)
def test_every_view_of_a_cut_agrees(any_seg, text):
    tokens = any_seg.cut(text)
    assert "".join(tokens) == text
    assert all(tokens)
    ends = list(accumulate(map(len, tokens)))
    assert any_seg.spans(text)[:, 1].tolist() == ends
    assert [at + 1 for at, label in enumerate(any_seg.labels(text)) if label in "ES"] == ends
    assert any_seg.cut_batch([text, None]) == [tokens, None]
    assert "".join(any_seg.cut(text, "known")) == text
    for mode in ["search", "all"]:
        spans = any_seg.spans(text, mode)
        assert [text[start:end] for start, end in spans] == any_seg.cut(text, mode)
        assert {at for start, end in spans for at in range(start, end)} == set(range(len(text)))


@quick
@given(texts)
def test_probabilities_respect_the_cut(any_seg, text):
    probabilities = any_seg.boundary_probabilities(text)
    cuts = np.array([label in "ES" for label in any_seg.labels(text)[:-1]], dtype=bool)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert (probabilities[cuts] > 0).all()
    assert (probabilities[~cuts] < 1).all()


@quick
@given(texts)
def test_white_space_is_whole_runs(seg, text):
    tokens = seg.cut(text)
    assert not any(a[-1].isspace() and b[0].isspace() for a, b in pairwise(tokens))
    assert all(token.isspace() for token in tokens if token[0].isspace())


@quick
@given(st.lists(words, max_size=4), st.lists(st.sampled_from(AWKWARD) | words, max_size=8))
def test_any_user_words_lose_nothing(seg, added, pieces):
    text = "".join(pieces + added)
    assert "".join(seg.with_words(added).cut(text)) == text


def random_text(length, seed):
    choose = random.Random(seed)
    return "".join(choose.choice(choose.choice([LINES, AWKWARD])) for _ in range(length))


@pytest.mark.parametrize("mode", ["default", "search", "known", "all"])
def test_splitting_a_long_text_changes_nothing(any_seg, threads, mode):
    """Code points and UTF-8 are split at different places."""
    text = random_text(6000, seed=1)
    threads(1)
    expected = any_seg.cut(text, mode)
    threads(3)
    assert any_seg.cut(text, mode) == expected
    assert any_seg.cut_arrow(pa.array([text]), mode).to_pylist() == [expected]


@pytest.mark.parametrize("piece", ["\u0600 \u0301的", "生命\u0600。研究生", "茶 \u0301"])
def test_a_long_text_is_not_split_inside_a_cluster(any_seg, piece):
    tokens = any_seg.cut(piece * 3000)
    assert any_seg.cut_arrow(pa.array([piece * 3000])).to_pylist() == [tokens]


@pytest.mark.parametrize("mode", ["all", "search", "known"])
def test_a_listed_word_never_joins_two_texts(mode):
    trained = hmmrs.Segmenter.train([["我", "在"]], lexicon=["New York", "欧阳 三丰", "好。好"])
    texts = ["good", "very nice", "欧阳", "三丰", "好。好" * 3000]
    expected = [trained.cut(text, mode) for text in texts]
    assert trained.cut_batch(texts, mode) == expected
    assert trained.cut_arrow(pa.array(texts), mode).to_pylist() == expected


def test_shared_strings_are_never_mixed_up(seg):
    rng = random.Random(0)
    words = ["".join(rng.choices("AaZz_09é\0", k=rng.randint(1, 10))) for _ in range(50_000)]
    text = " ".join(words * 2)
    assert seg.cut(text) == [text[start:end] for start, end in seg.spans(text)]


def test_tokens_that_pack_alike_keep_their_own_strings(seg, simd):
    """Short tokens are packed into 64 bits, as eight narrow characters or four wide ones."""
    narrow = ["abcdef", "abcde\xfd", "abcde\xfe", "abcde\xff", "abcde\u0100", "abcde茶"]
    wide = ["茶", "茶\0", "茶\ufffd", "茶\ufffe", "茶\uffff", "茶\U00020000"]
    # The same bits as the first narrow one.
    words = [*narrow, *wide, "\u6661\u6762cd"]
    seg = seg.with_words(words)
    assert seg.cut(" ".join(words * 3))[::2] == words * 3


def test_a_token_outlasts_being_pushed_out_of_the_cache(seg):
    def cache_set(word):
        key = sum(ord(letter) + 1 << 16 * at for at, letter in enumerate(word))
        return key * 0x9E37_79B9_7F4A_7C15 % 2**64 >> 49

    words = ("".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4))
    rivals = list(itertools.islice((word for word in words if cache_set(word) == 7), 5))
    for order in itertools.permutations(rivals):
        seg.cut(" ".join([order[0], order[0], order[1]]))
        assert seg.cut(" ".join([*order[1:], order[0]]))[::2] == [*order[1:], order[0]]


def test_neighbouring_sentences_do_not_change_each_other(seg, simd):
    """Sentences are decoded side by side, so these lengths put their ends in every lane."""
    text = "研究生命的起源和中华人民共和国的历史" * 20
    sentences = [f"{text[length % 7 :][:length]}。" for length in range(1, 300)]
    alone = [token for sentence in sentences for token in seg.cut(sentence)]
    assert seg.cut("".join(sentences)) == alone


def test_every_simd_level_gives_the_same_answer(seg, simd):
    text = random_text(3000, seed=2)
    found = seg.cut(text)
    hmmrs._core.set_simd_level("scalar")
    assert found == seg.cut(text)
