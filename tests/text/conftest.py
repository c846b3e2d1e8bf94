import pytest

import hmmrs

from .samples import CORPUS


@pytest.fixture(scope="session")
def seg():
    return hmmrs.Segmenter()


@pytest.fixture(scope="session", params=["embedded", "crf", "counts", "words"])
def any_seg(request):
    """A segmenter of each kind."""
    if request.param == "embedded":
        return hmmrs.Segmenter()
    if request.param == "words":
        words = {"Z 5": None, "茶。的": None, "[一]": None, "生命绿": 900, "𠮷々": 5, "é": None}
        return hmmrs.Segmenter().with_words(words).without_words(["研究", "aZ"])
    return hmmrs.Segmenter.train(CORPUS, method=request.param)


@pytest.fixture
def corpus_file(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("".join(" ".join(words) + "\n" for words in CORPUS), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def gold(data):
    return data / "chinese" / "research-only"
