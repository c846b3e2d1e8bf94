"""What stays whole in mixed text."""

import numpy as np
import pytest

import hmmrs

WHOLE = [
    ("售价", "12,480.5", "元"),
    ("共有", "1,234,567", "人"),
    ("同比增长", "7.5%", "左右"),
    ("同比增长", "７．５％", "左右"),
    ("学习率是", "1e-5", "左右"),
    ("定于", "2031-04-09", "的"),
    ("定于", "2031/4/9", "开始"),
    ("定于", "09/04/2031", "开始"),
    ("记录于", "2031-04-09T08:30:15Z", "的日志"),
    ("早上", "08:30", "开始"),
    ("早上", "8：30：15", "开始"),
    ("升级到", "v2.10.3", "版本"),
    ("升级到", "2.10.3", "版本"),
    ("地址是", "192.168.0.1", "吗"),
    ("详见", "https://example.org/a_b?x=1&y=2", "，谢谢"),
    ("详见", "https://example.org/a", ",谢谢"),
    ("详见(", "http://example.org/a_(b)", ")。"),
    ("详见", "www.example.org/a#b", "页面"),
    ("see ", "ftp://example.org:21/", ". Thanks"),
    ("请发到", "mei.lin@example.org", "邮箱"),
    ("请发到", "12+a_b@mail.example-1.org", "."),
    ("新款", "ＸＫ３００", "上市了"),
    ("去", "café", "喝咖啡"),
    ("去", "cafe\u0301", "喝咖啡"),
    ("他说", "Привет", "就走了"),
    ("他说", "ありがとう", "就走了"),
    ("他说", "안녕하세요", "就走了"),
    ("他说", "مرحبا", "就走了"),
    ("他说", "नमस्ते", "就走了"),
    ("他说", "don't", "就走了"),
    ("感染了", "COVID-19", "病毒"),
    ("调用", "read_lines", "函数"),
    ("用", "GPU", "训练"),
    ("我用", "C++", "和C#写程序"),
    ("我用C++和", "C#", "写程序"),
    ("买了一件", "T恤", ""),
    ("全家", "👨‍👩‍👧‍👦", "出游"),
    ("🇯🇵", "🇨🇳", "🇫🇷"),
    ("👍", "👍🏽", "好"),
    ("1️⃣", "2️⃣", "开始"),
    ("你好", " \t\u3000\r\n", "世界"),
]


@pytest.mark.parametrize(("before", "token", "after"), WHOLE)
def test_stays_whole(before, token, after):
    text = before + token + after
    assert [len(before), len(before + token)] in hmmrs.Segmenter().spans(text).tolist()
    assert token in hmmrs.cut(text)


@pytest.mark.parametrize(
    "expected",
    [
        "1/,/2/,/3",
        "100/，/200",
        "網絡/連接/已經/斷開",
        "今天/天气/不错",
        "研究/生命/的/起源",
        "商品/和/服务",
        "(/1/)/和/(/2031/)",
        "#/话题/#/@/朋友",
        "hello/ /world/.",
    ],
)
def test_cuts_exactly(expected):
    assert hmmrs.cut(expected.replace("/", "")) == expected.split("/")


@pytest.mark.parametrize("selector", ["\ufe00", "\U000e0100", "\u0301\u0302"])
def test_a_mark_stays_with_its_character_and_changes_nothing_else(any_seg, selector):
    plain = any_seg.cut("我们喜欢绿茶")
    marked = any_seg.cut(f"我们喜{selector}欢绿茶")
    assert any(f"喜{selector}" in token for token in marked)
    if "counts" not in repr(any_seg):
        assert [token.replace(selector, "") for token in marked] == plain


def test_offsets_count_code_points(seg):
    text = "𠮷祥如意𠮷"
    spans = seg.spans(text)
    assert spans[-1, 1] == len(text)
    assert [text[start:end] for start, end in spans] == seg.cut(text)
    assert len(seg.labels(text)) == len(text)


@pytest.mark.parametrize(
    "text",
    ["", "   ", "\t", "茶\r\n水", "\0茶\0", "茶\ud83d", "\udc00\ud83d茶", "\uffff茶", "\u0301"],
)
def test_nothing_is_lost(any_seg, text):
    assert "".join(any_seg.cut(text)) == text
    assert any_seg.spans(text).shape == (len(any_seg.cut(text)), 2)
    assert any_seg.boundary_probabilities(text).shape == (max(len(text) - 1, 0),)


@pytest.mark.parametrize(
    "piece",
    ["a", "1", "@", ".", "a.", "a@", "a+", "1,", "1:", "a://", "\u0301", "🇨", "👩\u200d", " "],
)
def test_long_runs_finish(seg, piece):
    """Anything quadratic would take hours on these."""
    text = piece * (2_000_000 // len(piece))
    spans = seg.spans(text)
    assert spans[0, 0] == 0
    assert spans[-1, 1] == len(text)
    assert np.array_equal(spans[1:, 0], spans[:-1, 1])


@pytest.mark.parametrize("prefix", ["", "喝"])
def test_a_long_text_without_punctuation_has_no_seams(seg, prefix):
    assert seg.cut(prefix + "绿茶" * 5_000_000) == [*prefix, *["绿茶"] * 5_000_000]


def test_a_long_word_stays_whole(any_seg):
    assert "a" * 10_000 in any_seg.cut("喝" + "a" * 10_000 + "茶")


def test_white_space_is_a_wall(seg):
    parts = ["研究生", "命的起源", "和服", "务"]
    expected = [token for part in parts for token in [*seg.cut(part), " "]]
    assert seg.cut(" ".join(parts) + " ") == expected


@pytest.mark.parametrize("value", [None, b"tea", 5, ["茶"]])
def test_text_must_be_a_str(seg, value):
    for call in [hmmrs.cut, seg, seg.spans, seg.labels, seg.boundary_probabilities]:
        with pytest.raises(TypeError, match=f"text must be a str, not {type(value).__name__}"):
            call(value)


def test_an_unknown_mode_is_named(seg):
    with pytest.raises(ValueError, match=r'mode must be .* not "fast"'):
        seg.cut("茶", mode="fast")
