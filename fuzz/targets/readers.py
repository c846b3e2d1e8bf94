"""Fuzzes the readers of dictionaries and corpora."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hmmrs"]):
    from hmmrs import Segmenter, corpus

# Random bytes seldom make a line of any format, so each high byte stands for a piece of one.
PIECES = [
    "茶",
    "绿茶",
    "/n",
    "/w",
    "[",
    "]nt",
    "\t_" * 8,
    "1\t",
    "1-2\t",
    "\ufeff",
    "\u3000",
    "²",
    "５",
]
ENCODINGS = ["utf-8", "gbk", "utf-16"]
SEGMENTER = Segmenter.train([["绿茶", "好"]])


def read(data, path):
    if not data:
        return
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data[1:])
    path.write_bytes(text.encode() if data[0] < 200 else data[1:])
    encoding = "utf-8" if data[0] < 200 else ENCODINGS[data[0] % len(ENCODINGS)]
    with contextlib.suppress(ValueError):
        assert all(entry.word.strip() for entry in corpus.read_dictionary(path, encoding=encoding))
        assert "".join(SEGMENTER.with_words(path, encoding=encoding).cut(text)) == text
    with contextlib.suppress(ValueError):
        tagged = corpus.read_tagged(path, encoding=encoding)
        assert all(word for sentence in tagged for word, _ in sentence)
    with contextlib.suppress(ValueError):
        sentences = corpus.read_segmented(path, encoding=encoding)
        assert all(sentence and all(sentence) for sentence in sentences)
        assert 0 <= Segmenter.train(sentences, method="counts").evaluate(sentences).f1 <= 1


with tempfile.TemporaryDirectory() as folder:
    atheris.Setup(sys.argv, lambda data: read(data, Path(folder) / "sample.txt"))
    atheris.Fuzz()
