"""Train a part-of-speech tagger on English, both ways, and tag a new sentence."""

import os
from pathlib import Path

from hmmrs import Tagger

folder = Path(os.environ["HMMRS_DATA"]) / "sequences"
words = ["The", "zorbles", "will", "book", "a", "flight", "to", "Quarnia", "."]

for method in ("counts", "crf"):
    tagger = Tagger.train(folder / "en_ewt-ud-train.conllu.gz", method=method)
    print(f"{method}: {tagger.score(folder / 'en_ewt-ud-dev.conllu.gz'):.1%} right")
    print(*(f"{word}/{tag}" for word, tag in zip(words, tagger.tag(words), strict=True)))
