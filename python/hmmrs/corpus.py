"""Readers for segmented corpora, tagged corpora and dictionaries, plain or gzipped."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from ._textfile import Path, read_lines

__all__ = ["Entry", "parse_dictionary", "read_dictionary", "read_segmented", "read_tagged"]

Format = Literal["auto", "words", "tagged", "conllu"]

_CONLLU_FIELDS = 10
_CONLLU_COLUMNS = {"upos": 3, "xpos": 4}
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_TAGGED_WORD = re.compile(r".+/[A-Za-z][\w$\]-]*", re.ASCII)
_PEOPLES_DAILY_ID = re.compile(r"[0-9]{8}-[0-9]{2}-[0-9]{3}-[0-9]{3}/m")
_PEOPLES_DAILY_GROUP_END = re.compile(r"(?<=[A-Za-z])\]/?[A-Za-z]*$")
_LABELLED_CHARACTER = re.compile(r"\S\s+[BMESIbmesi](-\S+)?")
_SAMPLE_LINES = 200
_LONGEST_MEAN_WORD = 8

_JIEBA_TAGS = frozenset(
    re.findall(
        r"\w+",
        "a ad ag an b c d df dg e eng f g h i j k l m mg mq n ng nr nrfg nrt ns nt nw nz o p q r "
        "rg rr rz s t tg u ud ug uj ul uv uz v vd vg vi vn vq w x xc y z zg",
    )
)
_TAG = re.compile("[a-z]+")
_FREQUENCY = re.compile(r"\d{1,18}(\.\d*)?")


class Entry(NamedTuple):
    """A line of a dictionary."""

    word: str
    frequency: float | None = None
    tag: str | None = None


def read_segmented(
    path: Path, *, encoding: str = "utf-8", format: Format = "auto"
) -> list[list[str]]:
    """The sentences of a segmented corpus, as lists of words.

    ``format`` is ``"words"`` (a sentence a line, with white space between words), ``"tagged"``
    (the same with ``word/tag``) or ``"conllu"``. By default the first lines decide.
    """
    lines, name = read_lines(path, encoding), os.fsdecode(path)
    if format == "auto" and (format := _format_of(lines)) == "words":
        _refuse_other_layouts(lines, name)
    if format == "words":
        return [words for line in lines if (words := line.split())]
    return [[word for word, _ in pairs] for pairs in _pairs(lines, name, format, "upos")]


def read_tagged(
    path: Path,
    *,
    encoding: str = "utf-8",
    format: Literal["auto", "tagged", "conllu"] = "auto",
    column: Literal["upos", "xpos"] = "upos",
) -> list[list[tuple[str, str]]]:
    """The sentences of a ``word/tag`` or CoNLL-U corpus, as lists of ``(word, tag)``.

    ``column`` chooses between CoNLL-U's universal and language-specific tags.
    """
    if column not in _CONLLU_COLUMNS:
        raise ValueError(f'column must be "upos" or "xpos", not {column!r}')
    lines = read_lines(path, encoding)
    if format == "auto":
        format = "conllu" if _format_of(lines) == "conllu" else "tagged"
    return list(_pairs(lines, os.fsdecode(path), format, column))


def read_dictionary(path: Path, *, encoding: str = "utf-8") -> list[Entry]:
    """The entries of a dictionary file. See ``parse_dictionary`` for the format."""
    return parse_dictionary(read_lines(path, encoding), os.fsdecode(path))


def parse_dictionary(lines: Iterable[str], name: str = "the dictionary") -> list[Entry]:
    """The entries on lines of jieba's form ``word [frequency] [tag]``.

    If a line has a tab, the word ends there. Otherwise a last field of lower-case ASCII letters is
    the tag, a whole number before it the frequency, and the rest the word; but on an all-ASCII line
    a tag must follow a frequency or be one of jieba's. So ``ice tea`` is one word, and ``Route 66``
    needs a tab after it. ``name`` is for error messages.
    """
    entries = []
    for number, line in enumerate(lines, 1):
        if "\t" in (line := line.lstrip()):
            entries.append(_tabbed_entry(line, f"{name}, line {number}"))
        elif line:
            entries.append(_spaced_entry(line.rstrip()))
    return entries


def _tabbed_entry(line: str, place: str) -> Entry:
    word, rest = line.split("\t", 1)
    fields = rest.split()
    frequency = float(fields.pop(0)) if fields and _FREQUENCY.fullmatch(fields[0]) else None
    tag = fields.pop(0) if fields and fields[0][0].isalpha() else None
    # Some tools put the tag first.
    if frequency is None and fields and _FREQUENCY.fullmatch(fields[0]):
        frequency = float(fields.pop(0))
    if fields:
        raise ValueError(
            f"{place}: after the word and a tab come a frequency and a tag, not {rest.strip()!r}"
        )
    return Entry(word.rstrip(), frequency, tag)


def _spaced_entry(line: str) -> Entry:
    word, tag = line, None
    fields = word.rsplit(None, 1)
    if len(fields) == 2 and _TAG.fullmatch(fields[1]):
        before = fields[0].rsplit(None, 1)
        follows_frequency = len(before) == 2 and before[1].isdecimal()
        if follows_frequency or fields[1] in _JIEBA_TAGS or not "".join(line.split()).isascii():
            (word, tag), fields = fields, before
    if len(fields) == 2 and fields[1].isdecimal():
        return Entry(fields[0], float(fields[1]), tag)
    return Entry(word, None, tag)


def _sample(lines: list[str]) -> list[str]:
    return list(islice(filter(None, map(str.strip, lines)), _SAMPLE_LINES))


def _format_of(lines: list[str]) -> Format:
    rows = [line.split() for line in _sample(lines) if not line.startswith("#")]
    # A word's row begins with its number, and nearly always leaves some column empty.
    numbered = sum(bool(_CONLLU_ID.fullmatch(row[0])) and "_" in row for row in rows)
    if 2 * numbered > len(rows):
        return "conllu"
    words = [word for row in rows for word in row]
    tagged = sum(bool(_TAGGED_WORD.fullmatch(word)) for word in words)
    return "tagged" if 2 * tagged > len(words) else "words"


def _refuse_other_layouts(lines: list[str], name: str) -> None:
    sample = _sample(lines)
    words = [word for line in sample for word in line.split()]
    if len(sample) > 1 and all(_LABELLED_CHARACTER.fullmatch(line) for line in sample):
        problem = "has a character and its label on each line"
    elif sum(len(word) for word in words if not word.isascii()) > _LONGEST_MEAN_WORD * len(words):
        problem = "does not look segmented"
    else:
        return
    raise ValueError(f"{name} {problem}: write a sentence a line, with spaces between its words")


def _pairs(
    lines: list[str], name: str, format: str, column: str
) -> Iterator[list[tuple[str, str]]]:
    if format == "conllu":
        return _conllu(lines, name, _CONLLU_COLUMNS[column])
    if format == "tagged":
        return _slashed(lines, name)
    raise ValueError(f"format {format!r} is not one that this reader knows")


def _slashed(lines: list[str], name: str) -> Iterator[list[tuple[str, str]]]:
    for number, line in enumerate(lines, 1):
        fields = line.split()
        # The People's Daily corpus numbers its lines, and brackets names: [中国/ns 政府/n]nt.
        if fields and _PEOPLES_DAILY_ID.fullmatch(fields[0]):
            del fields[0]
        if "]" in line:
            fields = _without_groups(fields)
        pairs = []
        for field in fields:
            word, _, tag = field.rpartition("/")
            if not (word and tag):
                raise ValueError(f"{name}, line {number}: {field!r} is not of the form word/tag")
            pairs.append((word, tag))
        if pairs:
            yield pairs


def _without_groups(fields: list[str]) -> list[str]:
    opened = None
    for at, field in enumerate(fields):
        if field.startswith("[") and not field.startswith("[/"):
            opened = at
        if opened is not None and "/" in (bare := _PEOPLES_DAILY_GROUP_END.sub("", field)) != field:
            fields[at] = bare
            fields[opened], opened = fields[opened][1:], None
    return fields


def _conllu(lines: list[str], name: str, column: int) -> Iterator[list[tuple[str, str]]]:
    sentence: list[tuple[str, str]] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        fields = [field.strip() for field in line.split("\t" if "\t" in line else None)]
        if len(fields) != _CONLLU_FIELDS or not _CONLLU_ID.fullmatch(fields[0]) or not fields[1]:
            raise ValueError(
                f"{name}, line {number}: a CoNLL-U line has a number, a word and eight more "
                "fields, with tabs between them"
            )
        # Numbers, unlike blank lines, survive editors.
        if fields[0] == "1" and sentence:
            yield sentence
            sentence = []
        # Ranges and decimals are contractions and empty nodes, not words.
        if fields[0].isdecimal():
            sentence.append((fields[1], fields[column]))
    if sentence:
        yield sentence
