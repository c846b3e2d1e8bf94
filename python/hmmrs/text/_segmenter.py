"""The segmenter: files, training and conversions around the native class."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from .._core import text as native
from .._core import write_model
from .._textfile import Path
from ..corpus import Entry, read_dictionary, read_segmented
from ._evaluation import Evaluation, Mistake
from ._training import Method, check_schedule, progress_bar

if TYPE_CHECKING:
    from ..models import HMM

Mode = Literal["default", "search", "known", "known-search", "all"]
Corpus = Path | Iterable[Iterable[str]]
Words = Path | Mapping[str, float | None] | Iterable[str | tuple[str, float | None] | Entry]


class Segmenter(native.Segmenter):
    """Cuts Chinese text into words. ``Segmenter()`` is the embedded model.

    A segmenter is immutable, safe to share between threads, picklable, and callable: ``seg(text)``
    is ``seg.cut(text)``.
    """

    __slots__ = ("__weakref__",)

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        *,
        method: Method = "crf",
        lexicon: Words | None = None,
        epochs: int = 10,
        seed: int = 0,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> Self:
        """Learn from a corpus: a file that ``hmmrs.corpus`` can read, or lists of words.

        ``method="crf"`` trains discriminatively, and ``"counts"`` gives the classical generative
        HMM. ``lexicon`` adds known words: ``"embedded"``, or whatever ``with_words`` takes. The
        same seed gives the same model. By default a progress bar shows only on a terminal.
        """
        check_schedule(epochs, seed)
        embedded = isinstance(lexicon, str) and lexicon == "embedded"
        entries = None if embedded or lexicon is None else _entries(lexicon, encoding)
        sentences = _sentences(corpus, encoding)
        with progress_bar(progress) as report:
            trained = native.train_segmenter(
                sentences,
                method=method,
                epochs=epochs,
                seed=seed,
                progress=report,
                embedded_words=embedded,
                entries=entries,
            )
        return cls(trained)

    def adapt(
        self,
        corpus: Corpus,
        *,
        epochs: int = 10,
        seed: int = 0,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> Self:
        """A new segmenter, tuned to a domain or a standard with a few hundred cut sentences."""
        check_schedule(epochs, seed)
        sentences = _sentences(corpus, encoding)
        with progress_bar(progress) as report:
            return type(self)(self._adapt(sentences, epochs, seed, report))

    def with_words(self, words: Words, *, encoding: str = "utf-8") -> Self:
        """A new segmenter that also knows these words.

        ``words`` is an iterable of words, a mapping to frequencies, or the path of a dictionary in
        jieba's format. A word without a frequency is one token wherever it occurs; one with a
        frequency competes with its context. Width and letter case do not matter.
        """
        return type(self)(self._with_words(_entries(words, encoding)))

    def without_words(self, words: Words, *, encoding: str = "utf-8") -> Self:
        """A new segmenter that never gives any of these words as one token."""
        removed = [(word, 0.0, None) for word, _, _ in _entries(words, encoding)]
        return type(self)(self._with_words(removed))

    def cut_arrow(self, column: Any, mode: Mode = "default") -> Any:
        """Cut a column of strings on all cores, making no Python object for any token.

        A PyArrow array or chunked array, or a pandas or Polars series, gives one of the same kind
        that holds lists of strings. Anything else with the Arrow PyCapsule interface gives an
        object with that interface. Nulls stay null.
        """
        if _is(column, "pandas", "Series"):
            import pandas as pd
            import pyarrow as pa

            # A column with no text in it has whatever type pandas guessed.
            is_empty = not column.notna().any()
            words = self.cut_arrow(pa.nulls(len(column)) if is_empty else pa.array(column), mode)
            return pd.Series(pd.arrays.ArrowExtensionArray(words), column.index, name=column.name)
        words = self._cut_arrow(column, mode)
        if _is(column, "polars", "Series"):
            return sys.modules["polars"].Series(column.name, words)
        if _is(column, "pyarrow", "ChunkedArray"):
            return sys.modules["pyarrow"].chunked_array([sys.modules["pyarrow"].array(words)])
        return sys.modules["pyarrow"].array(words) if _is(column, "pyarrow", "Array") else words

    def evaluate(self, gold: Corpus, *, mistakes: int = 0, encoding: str = "utf-8") -> Evaluation:
        """Score against a segmented corpus, and list its most frequent ``mistakes``."""
        if mistakes < 0:
            raise ValueError(f"mistakes must be zero or more, not {mistakes}")
        counts, wrong = self._evaluate(_sentences(gold, encoding))
        words, predicted, correct, unseen, unseen_correct, crossings = counts
        return Evaluation(
            precision=correct / predicted,
            recall=correct / words,
            f1=2 * correct / (words + predicted),
            oov_recall=unseen_correct / unseen if unseen else 1.0,
            oov_rate=unseen / words,
            crossing_errors=crossings,
            words=words,
            mistakes=tuple(Mistake(tuple(a), tuple(b), n) for a, b, n in wrong[:mistakes]),
        )

    # Quoted, or `inspect.signature` would look for a name that is not imported yet.
    def to_hmm(self) -> "HMM":  # noqa: UP037
        """A segmenter trained with ``method="counts"``, as an ``HMM`` over B, M, E and S.

        Its Viterbi path is ``labels``, except that it knows no rules and may stop inside a word.
        """
        if (probabilities := self._probabilities()) is None:
            raise ValueError(
                'only a segmenter trained with method="counts" is a generative HMM; '
                "this one's scores are not probabilities"
            )
        import numpy as np

        from .. import HMM, Categorical

        start, transition, characters, emission = probabilities
        by_state = np.reshape(emission, (-1, 4)).T
        return HMM(
            start=start,
            transition=np.reshape(transition, (4, 4)),
            emission=Categorical(by_state, symbols=characters, unknown="missing"),
            states=list("BMES"),
        )

    def save(self, path: Path) -> None:
        """Write the model and the added words to one file, which ``hmmrs.load`` opens."""
        write_model(path, self._to_bytes(False))

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        return cls(native.read_segmenter(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_bytes, (self._to_bytes(True),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<hmmrs.Segmenter: {self._summary()}>"


def _is(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _sentences(corpus: Corpus, encoding: str) -> Iterable[Iterable[str]]:
    if isinstance(corpus, str | os.PathLike):
        return read_segmented(corpus, encoding=encoding)
    return corpus


def _entries(words: Words, encoding: str) -> list[tuple[str, float | None, str | None]]:
    if isinstance(words, str | os.PathLike):
        try:
            return list(read_dictionary(words, encoding=encoding))
        except FileNotFoundError as error:
            error.add_note("A str is the path of a dictionary. For one word, pass a list.")
            raise
    if not isinstance(words, Iterable):
        raise TypeError(f"words must be a path, a mapping or an iterable of str, not {words!r}")
    if isinstance(words, Mapping):
        return [_entry(index, item) for index, item in enumerate(words.items())]
    return [
        (word, None, None) if isinstance(word, str) else _entry(index, word)
        for index, word in enumerate(words)
    ]


def _entry(index: int, entry: object) -> Entry:
    if isinstance(entry, tuple) and len(entry) in (2, 3):
        entry = Entry(*entry)
    if not (isinstance(entry, Entry) and isinstance(entry.word, str)):
        word = entry.word if isinstance(entry, Entry) else entry
        raise TypeError(f"words[{index}] must be a str, not {word!r}")
    if not (entry.frequency is None or hasattr(entry.frequency, "__float__")):
        raise TypeError(f"the frequency of {entry.word!r} must be a number, not {entry[1]!r}")
    return entry
