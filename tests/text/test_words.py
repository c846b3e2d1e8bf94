"""The user's words, and search mode."""

import copy
import pickle
import random

import pytest

import hmmrs
from hmmrs.corpus import Entry


@pytest.mark.parametrize(
    "word", ["Blue Kettle", "甲/乙型", "[偷笑]", "的起", "好。好", "5G网", "𠮷野家"]
)
@pytest.mark.parametrize("frame", ["{}", "研究生命{}源很好", "他说：{}！", "{}，{}"])
def test_a_word_is_one_token_wherever_it_occurs(any_seg, word, frame):
    assert any_seg.with_words([word]).cut(frame.replace("{}", word)).count(word) == frame.count(
        "{}"
    )


@pytest.mark.parametrize(
    "typed", ["blue kettle", "BLUE KETTLE", "Ｂｌｕｅ\u3000Ｋｅｔｔｌｅ", "blue\xa0kettle"]
)
def test_width_and_case_do_not_matter(seg, typed):
    assert seg.with_words(["Blue Kettle"]).cut(f"买{typed}了") == ["买", typed, "了"]


@pytest.mark.parametrize(
    ("word", "text", "whole"),
    [
        ("ram", "这个program很好", "program"),
        ("pro", "这个program很好", "program"),
        ("个pro", "这个program很好", "program"),
        ("3.5", "长3.55米", "3.55"),
        ("480", "售价12,480元", "12,480"),
        ("👨", "👨‍👩‍👧", "👨‍👩‍👧"),
    ],
)
def test_a_word_never_cuts_a_longer_latin_word_or_number(any_seg, word, text, whole):
    assert any(whole in token for token in any_seg.with_words([word]).cut(text))


def test_a_shorter_word_matches_where_the_longer_would_cut_a_latin_word(seg):
    assert seg.with_words(["个很", "个很pro"]).cut("这个很program") == ["这", "个很", "program"]


def test_the_leftmost_wins_then_the_longest(seg):
    assert seg.with_words(["乙丙丁戊", "甲乙", "甲乙丙"]).cut("甲乙丙丁戊")[0] == "甲乙丙"


def test_forced_words_match_a_naive_search(seg):
    choose = random.Random(0)
    words = {"".join(choose.choices("研究生命的", k=choose.randint(1, 5))) for _ in range(25)}
    text = "".join(choose.choices("研究生命的起源", k=5000))
    spans = set(map(tuple, seg.with_words(words).spans(text).tolist()))
    at = matches = 0
    while at < len(text):
        length = max((len(word) for word in words if text.startswith(word, at)), default=0)
        assert length == 0 or (at, at + length) in spans
        at, matches = at + max(length, 1), matches + (length > 0)
    assert matches > 100


def test_a_word_with_a_frequency_competes(seg):
    competing = seg.with_words({"和服": 300})
    assert competing.cut("商品和服务") == ["商品", "和", "服务"]
    assert "和服" in competing.cut("她穿着和服")
    assert seg.with_words(["和服"]).cut("商品和服务") == ["商品", "和服", "务"]


@pytest.mark.parametrize(
    "word", ["云计算", "创新办", "自然语言", "深度学习", "卷积神经网络", "𠮷野家", "5G网络"]
)
def test_a_word_with_a_small_frequency_holds_in_a_plain_context(seg, word):
    assert word in seg.with_words({word: 5}).cut(f"他是{word}方面的专家")


def test_repeating_the_word_list_changes_nothing(seg):
    text = "今天天气不错，中华人民共和国成立了"
    assert seg.with_words({"今天天气": 3}).cut(text) == seg.cut(text)


@pytest.mark.parametrize("word", ["天气", "图书馆", "张晓岚", "C++", "hello", "2031年"])
def test_a_removed_word_never_comes_out(any_seg, word):
    text = f"{word}，我们的{word}很好"
    without = any_seg.with_words([word]).without_words([word])
    assert "".join(without.cut(text)) == text
    for mode in ["default", "search", "known"]:
        assert word not in without.cut(text, mode)
    assert without.with_words([word]).cut(text).count(word) == 2


def test_a_frequency_of_zero_removes_and_another_brings_back(seg):
    without = seg.with_words({"天气": 0})
    assert "天气" not in without.cut("今天天气不错")
    assert "天气" in without.with_words({"天气": 2000}).cut("今天天气不错")


def test_the_original_is_unchanged(seg):
    text = "研究生命的起源和云计算"
    before = seg.cut(text)
    assert seg.with_words({"生命的": None, "云计算": 9}).without_words(["起源"]).cut(text) != before
    assert seg.cut(text) == hmmrs.cut(text) == hmmrs.Segmenter().cut(text) == before


@pytest.mark.parametrize("frequency", [None, 9])
def test_a_pickle_carries_the_words_and_is_the_same_each_time(seg, frequency):
    words = ["云计算", "创新办", "Blue Kettle"]
    first, second = (
        seg.with_words(dict.fromkeys(order, frequency)).without_words(["天气"])
        for order in (words, words[::-1])
    )
    restored = pickle.loads(pickle.dumps(first))
    text = "创新办的云计算和blue kettle的天气"
    assert type(restored) is hmmrs.Segmenter
    assert restored.cut(text) == copy.deepcopy(first).cut(text) == first.cut(text) != seg.cut(text)
    assert pickle.dumps(first) == pickle.dumps(second) == pickle.dumps(restored)


def test_the_embedded_model_pickles_small(seg):
    assert len(pickle.dumps(seg.with_words(["云计算"]))) < 1000


def test_words_come_from_any_iterable_or_a_file(seg, tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("生命的\n", encoding="gbk")
    for words in [
        iter(["生命的\n"]),
        {"生命的"},
        [Entry("生命的")],
        [("生命的", None)],
        path,
        str(path),
    ]:
        assert "生命的" in seg.with_words(words, encoding="gbk").cut("研究生命的起源")


@pytest.mark.parametrize(
    ("words", "error", "message"),
    [
        (["茶", " "], ValueError, r"words\[1\]: a word cannot be blank"),
        (["茶\n水"], ValueError, "line break"),
        (["茶" * 257], ValueError, "at most 256 characters"),
        (["茶", 5], TypeError, r"words\[1\] must be a str, not 5"),
        ({"茶水": -1}, ValueError, "frequency of .茶水. must be zero or more"),
        ({"茶水": float("nan")}, ValueError, "finite"),
        ({"茶水": "n"}, TypeError, "must be a number"),
        (None, TypeError, "words must be"),
        ("云计算", FileNotFoundError, "pass a list"),
    ],
)
def test_bad_words_are_named(seg, words, error, message):
    with pytest.raises(error, match=message):
        seg.with_words(words)


def test_search_mode_adds_the_words_inside_long_ones(seg):
    seg = seg.with_words(["中华人民共和国", "Blue Kettle", "民共"]).without_words(["华人"])
    text = "中华人民共和国的Blue Kettle"
    found = seg.cut(text, mode="search")
    assert {"中华", "人民", "共和国", "民共", "Blue", "Kettle"} <= set(found) - set(seg.cut(text))
    assert "华人" not in found
    assert [token for token in found if token in seg.cut(text)] == seg.cut(text)
    spans = seg.spans(text, mode="search").tolist()
    assert len(set(map(tuple, spans))) == len(spans)
