"""The adapter, beside the real jieba."""

import importlib
import inspect
import io
import logging
import pickle

import jieba as real
import pytest

from hmmrs import jieba

TEXT = "研究生命的起源，清华大学在北京"


@pytest.fixture
def tokenizer():
    return jieba.Tokenizer()


@pytest.mark.parametrize("name", [name for name in jieba.__all__ if callable(getattr(jieba, name))])
def test_it_takes_what_jieba_takes(name):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.kind is p.POSITIONAL_OR_KEYWORD]

    # jieba's list forms pass their arguments on to the generators.
    original = getattr(real, name.replace("lcut", "cut"))
    assert parameters(getattr(jieba, name)) == parameters(original)


@pytest.mark.parametrize(
    "call",
    [
        lambda module: module.cut(TEXT),
        lambda module: module.cut(TEXT.encode(), cut_all=True),
        lambda module: module.lcut(TEXT, HMM=False),
        lambda module: module.cut_for_search(TEXT, HMM=False),
        lambda module: module.lcut_for_search(TEXT),
        lambda module: module.tokenize(TEXT),
        lambda module: module.tokenize(TEXT, mode="search", HMM=False),
    ],
)
def test_it_returns_what_jieba_returns(call):
    ours, theirs = call(jieba), call(real)
    assert type(ours) is type(theirs)
    assert next(iter(ours)) == next(iter(theirs))


def test_cut_all_finds_the_same_words():
    assert jieba.lcut(TEXT, cut_all=True) == real.lcut(TEXT, cut_all=True)


def test_without_hmm_no_word_is_made_up():
    assert "张晓岚" in jieba.lcut("记者张晓岚报道")
    assert all(
        len(word) == 1 or jieba.get_FREQ(word) for word in jieba.cut("记者张晓岚报道", HMM=False)
    )


def test_tokenize_gives_offsets():
    for mode in ["default", "search"]:
        assert all(TEXT[start:end] == word for word, start, end in jieba.tokenize(TEXT, mode))


def test_words_belong_to_one_tokenizer(tokenizer):
    tokenizer.add_word("生命的")
    tokenizer.add_word("")
    tokenizer.del_word("北京")
    words = tokenizer.lcut(TEXT)
    assert "生命的" in words
    assert "北京" not in words
    assert (
        pickle.loads(pickle.dumps(tokenizer.lcut))(TEXT) == tokenizer.segmenter.cut(TEXT) == words
    )
    assert jieba.lcut(TEXT) == jieba.Tokenizer().lcut(TEXT) != words


def test_suggest_freq(tokenizer):
    assert tokenizer.suggest_freq("生命的") > 0
    assert "生命的" not in tokenizer.lcut(TEXT)
    tokenizer.suggest_freq("生命的", True)
    assert isinstance(tokenizer.suggest_freq(("起", "源"), tune=True), int)
    assert tokenizer.lcut(TEXT)[:4] == ["研究", "生命的", "起", "源"]


def test_dictionaries_by_path_or_file(tmp_path):
    (path := tmp_path / "words.txt").write_text("\ufeff生命的\r\n云计算 5 n\n", encoding="utf-8")
    content = path.read_bytes()
    for source in [path, str(path), io.BytesIO(content), io.StringIO(content.decode())]:
        (tokenizer := jieba.Tokenizer()).load_userdict(source)
        assert tokenizer.lcut("生命的云计算") == ["生命的", "云计算"]
    assert jieba.Tokenizer(path).lcut("生命的云计算") == ["生命的", "云计算"]


@pytest.mark.parametrize("frequency", [None, 50])
def test_adding_many_words_between_cuts_finishes(tokenizer, frequency):
    """Rebuilding anything for each word would take many minutes."""
    for number in range(100_000):
        word = "茶" + chr(0x5000 + number // 400) + chr(0x6000 + number % 400)
        tokenizer.add_word(word, frequency)
        assert tokenizer.lcut(word) == [word] or frequency


def test_set_up_calls_are_accepted():
    jieba.initialize()
    jieba.setLogLevel(logging.INFO)
    assert jieba.default_logger.level == logging.INFO


@pytest.mark.parametrize("name", ["posseg", "analyse"])
def test_what_is_absent_says_so(name):
    with pytest.raises(ImportError, match=f"has no {name}: it only tokenises"):
        importlib.import_module(f"hmmrs.jieba.{name}")
    with pytest.raises(AttributeError, match="it only tokenises"):
        getattr(jieba, name)
