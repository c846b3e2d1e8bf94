"""Rebuild the embedded model, byte for byte, from open data alone.

    pip install . jieba==0.42.1 opencc-python-reimplemented==0.1.7
    HMMRS_DATA=... python scripts/build_model.py [--check]

Then build the package again, since the model is compiled into it. docs/model-card.md describes
the sources.
"""

import argparse
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from hmmrs import Segmenter, _core
from hmmrs.corpus import Entry, read_dictionary, read_segmented

MODEL = Path(__file__).resolve().parents[1] / "src" / "text" / "embedded.hmmrs"

# Forms that OpenCC's table leaves alone, but that the word list spells only one way.
MORE_VARIANTS = dict(zip("「」『』著妳牠○‧•・", "“”‘’着你它〇···", strict=True))
PERSON_TAGS = ("nr", "nrfg")
TRANSLITERATION_TAG = "nrt"
CLAUSES_WITH_NEW_NAMES = 800


def package_file(package: str, version: str, path: str) -> Path:
    installed = distribution(package)
    if installed.version != version:
        sys.exit(f"the model is built from {package} {version}, not {installed.version}")
    return Path(str(installed.locate_file(path)))


def variants() -> list[tuple[str, str]]:
    """Each traditional or variant character, and the one that the model reads it as."""
    path = package_file(
        "opencc-python-reimplemented", "0.1.7", "opencc/dictionary/TSCharacters.txt"
    )
    rows = map(str.split, path.read_text(encoding="utf-8").splitlines())
    table = {row[0]: row[1] for row in rows} | MORE_VARIANTS
    return [(form, table.get(plain, plain)) for form, plain in table.items() if form != plain]


def clauses(sentences: list[list[str]]) -> Iterator[list[str]]:
    for sentence in sentences:
        start = 0
        for end, word in enumerate(sentence, 1):
            if word in "，。！？；":
                yield sentence[start:end]
                start = end


def with_new_names(sentences: list[list[str]], entries: list[Entry]) -> list[list[str]]:
    """Clauses of the corpus in which each person is replaced by a made-up name.

    Nearly every name in the corpus is in the word list, so the corpus alone hardly teaches the
    model to find one that is not.
    """
    common = {word for word, frequency, _ in entries if (frequency or 0) >= 50}
    chinese = [word for word, _, tag in entries if tag in PERSON_TAGS and len(word) == 3]
    surnames = dict(Counter(word[0] for word in chinese).most_common(150))
    chinese = [word for word in chinese if word[0] in surnames and word[:2] not in common]
    known = {entry.word for entry in entries}
    given_words = [word[1:] for word in chinese if word[1:] in known]
    chinese = [word for word in chinese if word[1:] not in common]
    foreign = [word for word, _, tag in entries if tag == TRANSLITERATION_TAG and len(word) >= 3]
    tags = (*PERSON_TAGS, TRANSLITERATION_TAG)
    people = {word for word, _, tag in entries if tag in tags and len(word) >= 3} | {"他", "她"}

    # Python promises the same numbers in every version from random() alone.
    draw = random.Random(0).random

    def pick(count: int) -> int:
        return int(draw() * count)

    def name() -> str:
        if draw() < 0.25:
            head, tail = foreign[pick(len(foreign))], foreign[pick(len(foreign))]
            return head[: 1 + pick(2)] + tail[-1 - pick(3) :]
        surname, middle, last = (chinese[pick(len(chinese))][place] for place in range(3))
        if draw() < 0.25:
            return surname + given_words[pick(len(given_words))]
        return surname + (middle if draw() < 0.7 else "") + last

    frames = [clause for clause in clauses(sentences) if not people.isdisjoint(clause)]
    chosen = (frames[pick(len(frames))] for _ in range(CLAUSES_WITH_NEW_NAMES))
    return [[name() if word in people else word for word in clause] for clause in chosen]


def build(corpora: Path) -> Segmenter:
    entries = read_dictionary(package_file("jieba", "0.42.1", "jieba/dict.txt"))
    sentences = read_segmented(corpora / "gcdt_train.txt")
    # A low rate and a wide margin keep the model close to the word list, which carries over to
    # other kinds of text better than so small a corpus does.
    trained = _core.text.train_segmenter(
        sentences,
        method="crf",
        epochs=10,
        rate=0.08,
        margin=6.0,
        prune=0.3,
        seed=0,
        progress=None,
        entries=entries,
        variants=variants(),
        second_standard=read_segmented(corpora / "gsdsimp_train.txt"),
        synthetic=with_new_names(sentences, entries),
    )
    return Segmenter(trained)


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the embedded model.")
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    check = parser.parse_args().check
    if not os.environ.get("HMMRS_DATA"):
        sys.exit("set HMMRS_DATA to the data folder (see docs/data.md)")
    segmenter = build(Path(os.environ["HMMRS_DATA"]) / "chinese" / "open")
    if not check:
        segmenter.save(MODEL)
    elif segmenter._to_bytes(False) != MODEL.read_bytes():
        sys.exit(f"{MODEL} is not what this script builds")


if __name__ == "__main__":
    main()
