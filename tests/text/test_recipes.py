"""With the libraries that tokens go to next."""

import bm25s
import pytest
import spacy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from spacy.tokens import Doc

import hmmrs
from hmmrs import jieba

from .samples import LINES


@pytest.mark.parametrize("kind", ["function", "segmenter", "jieba"])
def test_scikit_learn_in_two_processes(seg, kind):
    tokenizer = {
        "function": hmmrs.cut,
        "segmenter": seg.with_words(["很好喝"]),
        "jieba": jieba.lcut,
    }[kind]
    texts = ["这种绿茶很好喝", "今天天气不错", "他喜欢喝绿茶", "明天天气很冷"] * 4
    model = make_pipeline(
        TfidfVectorizer(tokenizer=tokenizer, token_pattern=None), LogisticRegression()
    )
    result = cross_validate(model, texts, [0, 1] * 8, cv=2, n_jobs=2, return_estimator=True)
    assert result["test_score"].tolist() == [1, 1]
    assert ("很好喝" in result["estimator"][0][0].vocabulary_) == (kind == "segmenter")


def test_spacy(seg):
    nlp = spacy.blank("zh")
    nlp.tokenizer = lambda text: Doc(
        nlp.vocab, words=(words := seg(text)), spaces=[False] * len(words)
    )
    nlp.add_pipe("sentencizer")
    assert [doc.text for doc in nlp.pipe(LINES)] == LINES
    assert [token.idx for token in nlp(LINES[0])] == seg.spans(LINES[0])[:, 0].tolist()
    assert len(list(nlp(LINES[0]).sents)) == 2


def test_bm25s(seg):
    documents = ["他在图书馆看书", "今天天气不错", "绿茶的价格上涨了"]
    index = bm25s.BM25()
    index.index(seg.cut_batch(documents, mode="search"), show_progress=False)
    found, scores = index.retrieve([seg.cut("图书"), seg.cut("绿茶价格")], k=1, show_progress=False)
    assert found.tolist() == [[0], [2]]
    assert (scores > 0).all()
