"""The tagger: files and training around the native class."""

import os
from collections.abc import Iterable
from typing import Any, Self

from .._core import text as native
from .._core import write_model
from .._textfile import Path
from ..corpus import read_tagged
from ._training import Method, check_schedule, progress_bar

TaggedCorpus = Path | Iterable[Iterable[tuple[str, str]]]


class Tagger(native.Tagger):
    """Gives each word of a sentence a part of speech, or any other label.

    Make one with ``train`` or ``hmmrs.load``. It is immutable, safe to share between threads, and
    picklable.
    """

    __slots__ = ("__weakref__",)

    @classmethod
    def train(
        cls,
        sentences: TaggedCorpus,
        *,
        method: Method = "crf",
        epochs: int = 10,
        seed: int = 0,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> Self:
        """Learn from lists of ``(word, tag)``, or from a ``word/tag`` or CoNLL-U file.

        ``method="crf"`` trains discriminatively, and ``"counts"`` gives the classical generative
        HMM. The same seed gives the same tagger.
        """
        check_schedule(epochs, seed)
        corpus = _sentences(sentences, encoding)
        with progress_bar(progress) as report:
            return cls(
                native.train_tagger(
                    corpus, method=method, epochs=epochs, seed=seed, progress=report
                )
            )

    def score(self, sentences: TaggedCorpus, *, encoding: str = "utf-8") -> float:
        """The share of the words of a tagged corpus that get the right tag."""
        gold = [list(sentence) for sentence in _sentences(sentences, encoding)]
        given = self.tag_batch([word for word, _ in sentence] for sentence in gold)
        right = [
            tag == guess
            for sentence, guesses in zip(gold, given, strict=True)
            for (_, tag), guess in zip(sentence, guesses, strict=True)
        ]
        if not right:
            raise ValueError("the corpus has no words")
        return sum(right) / len(right)

    def save(self, path: Path) -> None:
        """Write the tagger to a file, which ``hmmrs.load`` opens."""
        write_model(path, self._to_bytes())

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        return cls(native.read_tagger(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_bytes, (self._to_bytes(),)

    def __repr__(self) -> str:
        return f"<hmmrs.Tagger: {len(self.tags)} tags>"


def _sentences(corpus: TaggedCorpus, encoding: str) -> Iterable[Iterable[tuple[str, str]]]:
    if isinstance(corpus, str | os.PathLike):
        return read_tagged(corpus, encoding=encoding)
    return corpus
