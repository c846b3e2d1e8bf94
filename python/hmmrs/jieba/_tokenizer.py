"""jieba's mutable tokenizer."""

import io
import math
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import IO, Any

from .._core.text import Draft
from .._textfile import Path, decode, split_lines
from ..corpus import parse_dictionary, read_dictionary
from ..text import Segmenter

# Frequencies are counts in a corpus of this many words.
_TOTAL = 60_000_000


def _text(sentence: str | bytes) -> str:
    return sentence.decode() if isinstance(sentence, bytes) else sentence


class Tokenizer:
    """A segmenter with its own user words, which are added in place.

    The embedded model cannot do without its word list, so a ``dictionary`` is added to that.
    """

    def __init__(self, dictionary: Path | None = None) -> None:
        self.dictionary = dictionary

    @cached_property
    def _draft(self) -> Draft:
        segmenter = Segmenter()
        return Draft(segmenter.with_words(self.dictionary) if self.dictionary else segmenter)

    @property
    def segmenter(self) -> Segmenter:
        """An ``hmmrs.Segmenter`` with the words added so far, for batches, Arrow and saving."""
        return Segmenter(self._draft.snapshot())

    def initialize(self, dictionary: Path | None = None) -> None:
        """Load the model now instead of on first use."""
        if dictionary is not None and dictionary != self.dictionary:
            self.set_dictionary(dictionary)
        self._draft.snapshot()

    def set_dictionary(self, dictionary_path: Path) -> None:
        """Forget the words added so far, and add those of a dictionary."""
        self._draft = Draft(Segmenter().with_words(dictionary_path))
        self.dictionary = dictionary_path

    def cut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> Iterator[str]:
        """Generate the words of ``lcut``."""
        yield from self.lcut(sentence, cut_all, HMM)

    def lcut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> list[str]:
        """The words of a text.

        ``cut_all`` gives every known word in it, and ``HMM=False`` makes up no new words.
        ``use_paddle`` is ignored.
        """
        text = sentence if isinstance(sentence, str) else _text(sentence)
        return self._draft.cut(text, "all" if cut_all else None if HMM else "known")

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Generate the words of ``lcut_for_search``."""
        yield from self.lcut_for_search(sentence, HMM)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        """The words of a text, each long one after the shorter words inside it."""
        return self._draft.cut(_text(sentence), "search" if HMM else "known-search")

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Generate ``(word, start, end)``. As in jieba, any mode but the default searches."""
        if not isinstance(unicode_sentence, str):
            raise ValueError(f"tokenize takes a str, not {type(unicode_sentence).__name__}")
        modes = ("known", "default") if mode == "default" else ("known-search", "search")
        for start, end in self._draft.spans(unicode_sentence, modes[bool(HMM)]):
            yield unicode_sentence[start:end], start, end

    def load_userdict(self, f: Path | IO[str] | IO[bytes], *, encoding: str = "utf-8") -> None:
        """Add the words of a dictionary, given its path or an open file."""
        if isinstance(f, str | os.PathLike):
            entries = read_dictionary(f, encoding=encoding)
        else:
            name = str(getattr(f, "name", "the dictionary"))
            content = f.read() if hasattr(f, "read") else "\n".join(map(_text, f))
            if isinstance(content, bytes):
                content = "".join(decode(io.BytesIO(content), name, encoding))
            entries = parse_dictionary(split_lines(content, name, encoding), name)
        for entry in entries:
            self._draft.add(entry)

    def add_word(self, word: str, freq: float | str | None = None, tag: str | None = None) -> None:
        """Add a word. Without a frequency it is one token wherever it occurs."""
        # jieba takes a blank word, which a loop over a file's lines easily gives, and ignores it.
        if not isinstance(text := _text(word), str):
            raise TypeError(f"word must be a str, not {word!r}")
        if text.strip():
            self._draft.add((text, None if freq is None else float(freq), tag))

    def del_word(self, word: str) -> None:
        """Never give this word as one token."""
        self.add_word(word, 0)

    def get_FREQ(self, k: str, d: int | None = None) -> int | None:
        """The rough frequency of a word in the word list, or ``d``."""
        frequency = self._draft.frequency(k)
        return d if frequency is None else round(frequency)

    def suggest_freq(self, segment: str | Sequence[str], tune: bool = False) -> int:
        """The frequency at which a word would hold together, or a tuple of words come apart.

        With ``tune``, make it so.
        """
        joining = isinstance(segment, str | bytes)
        parts = self.lcut(segment, HMM=False) if isinstance(segment, str | bytes) else segment
        word = "".join(map(_text, parts))
        apart = int(
            _TOTAL * math.prod((self.get_FREQ(_text(part)) or 1) / _TOTAL for part in parts)
        )
        together = self.get_FREQ(word) or 0
        if tune:
            self.add_word(word, None if joining or len(parts) == 1 else 0)
        return max(apart + 1, together) if joining else min(apart, together)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.dictionary, self.segmenter

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dictionary, self._draft = state[0], Draft(state[1])

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"
