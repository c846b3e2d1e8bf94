"""The inputs of the speed grid, written to plain files."""

import json
import os
import random
import sysconfig
from importlib.metadata import distribution
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "target" / "bench-text"
RAW = ["dialogue", "law", "prose", "technical", "wikipedia", "wikipedia_traditional"]
USER_WORDS = 100_000


def data(path):
    return Path(os.environ["HMMRS_DATA"]).resolve() / path


def raw_lines(name):
    return data(f"chinese/raw/{name}.txt").read_text(encoding="utf-8").splitlines()


def write_lines(name, lines):
    path = WORK / "workloads" / f"{name}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def user_words():
    """Real words, so that they match about as often as a user's would."""
    lines = distribution("jieba").locate_file("jieba/dict.txt").read_text(encoding="utf-8")
    words = [word for line in lines.splitlines() if len(word := line.split()[0]) > 1]
    return random.Random(0).sample(words, USER_WORDS)


def latin_heavy():
    """English sentences with a Chinese phrase in each, as in a forum or a code review."""
    from hmmrs.corpus import read_segmented

    english = read_segmented(data("sequences/en_ewt-ud-train.conllu.gz"))
    pairs = zip(english, raw_lines("dialogue"), strict=False)
    return [" ".join([*words[:5], chinese[:12], *words[5:]]) for words, chinese in pairs]


def grid():
    """For each workload, the arguments of a runner."""
    files = {name: write_lines(name, raw_lines(name)) for name in RAW}
    running = "".join(raw_lines("wikipedia"))
    queries = [running[start : start + 5] for start in range(0, 300_000, 5)]
    workloads = {f"lines: {name}": ["lines", path] for name, path in files.items()} | {
        "5-character queries": ["lines", write_lines("queries", queries)],
        "Latin-heavy lines": ["lines", write_lines("latin", latin_heavy())],
        "one document": ["document", files["wikipedia"]],
        "search mode": ["search", files["wikipedia"]],
        "100,000 user words": ["lines", files["wikipedia"], write_lines("words", user_words())],
    }
    (WORK / "workloads" / "index.json").write_text(json.dumps(workloads, indent=1))
    return workloads


def script(name):
    return str(Path(sysconfig.get_path("scripts")) / name)
