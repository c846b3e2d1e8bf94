"""The Python runners: ``python runner.py NAME JOB TEXTS [WORDS]``.

A runner in any language takes the same last three arguments. TEXTS is UTF-8 with a text on each
line, and WORDS a word on each line, to be added first. JOB is ``lines`` (one call for each line),
``search`` (the same in search mode) or ``document`` (one call for the whole file). It prints JSON:
the best ``seconds`` of several rounds, the number of ``characters`` in all tokens, and the CRC-32
``checksum`` of the tokens with a NUL after each.
"""

import importlib
import json
import sys
import time
import zlib
from collections import deque
from pathlib import Path

LEAST_ROUNDS = 3
LEAST_SECONDS = 0.4
MOST_SECONDS = 2


def best_seconds(work):
    """The fastest of several rounds. Slow work gets fewer."""
    times = []
    while sum(times) < (MOST_SECONDS if len(times) < LEAST_ROUNDS else LEAST_SECONDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cutter(name, job, words):
    """A function from a text to its tokens, and the arguments that follow the text."""
    if name == "hmmrs":
        import hmmrs

        cut = hmmrs.Segmenter().with_words(words).cut if words else hmmrs.cut
        return cut, ["search"] * (job == "search")
    module = importlib.import_module(name)
    if name == "rjieba":
        if words:
            module = module.Jieba()
    else:
        module.setLogLevel(60)
        module.initialize()
    for word in words:
        module.add_word(word, None, None)
    prefix = "" if name == "rjieba" else "l"
    return getattr(module, prefix + ("cut_for_search" if job == "search" else "cut")), []


def main(name, job, path, dictionary=None):
    content = Path(path).read_text(encoding="utf-8")
    texts = [content] if job == "document" else content.removesuffix("\n").split("\n")
    words = Path(dictionary).read_text(encoding="utf-8").split() if dictionary else []
    if name in ("cut_batch", "cut_arrow"):
        import pyarrow as pa

        import hmmrs

        column = pa.array(texts) if name == "cut_arrow" else texts
        call = getattr(hmmrs.Segmenter().with_words(words), name)
        mode = "search" if job == "search" else "default"
        rows = call(column, mode).to_pylist() if name == "cut_arrow" else call(column, mode)

        def work():
            call(column, mode)
    else:
        cut, more = cutter(name, job, words)
        rows = (cut(text, *more) for text in texts)

        def work():
            deque(map(cut, texts, *([value] * len(texts) for value in more), strict=True), maxlen=0)

    checksum = characters = 0
    for tokens in rows:
        checksum = zlib.crc32("".join(f"{token}\0" for token in tokens).encode(), checksum)
        characters += sum(map(len, tokens))
    del rows
    seconds = best_seconds(work)
    print(json.dumps({"seconds": seconds, "checksum": checksum, "characters": characters}))


if __name__ == "__main__":
    main(*sys.argv[1:])
