"""Timings of cutting. Each section returns rows for the report."""

import gc
import json
import os
import pickle
import statistics
import subprocess
import sys
import time
import timeit
import zlib
from pathlib import Path

import pyarrow as pa
from runner import best_seconds
from workloads import HERE, RAW, WORK, grid, raw_lines, script, user_words

import hmmrs

PYTHON = [sys.executable, str(HERE / "runner.py")]
RUST = [str(WORK / "rust" / "release" / "text-runner")]
# To time another implementation, add its command here.
OURS = {
    "hmmrs.cut": [*PYTHON, "hmmrs"],
    "cut_batch": [*PYTHON, "cut_batch"],
    "cut_arrow": [*PYTHON, "cut_arrow"],
    "hmmrs.jieba": [*PYTHON, "hmmrs.jieba"],
    "hmmrs (Rust)": [*RUST, "hmmrs"],
}
PEERS = {
    "rjieba": [*PYTHON, "rjieba"],
    "jieba-fast-dat": [*PYTHON, "jieba_fast_dat"],
    "jieba-rs (Rust)": [*RUST, "jieba-rs"],
}
SLOW_PEERS = {"jieba": [*PYTHON, "jieba"]}
# The runners take turns, so that a slow spell of the machine does not fall on one alone.
TURNS = 2
PAIRS = 25


def run_json(command):
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def cutting(wanted=lambda name: True):
    """Nanoseconds for each character, on every workload and runner."""
    rows = {}
    for name, arguments in grid().items():
        if not wanted(name):
            continue
        text = Path(arguments[1]).read_text(encoding="utf-8")
        size = len(text) - (arguments[0] != "document") * text.count("\n")
        row, answers = {}, set()
        for runner, command in [*[*OURS.items(), *PEERS.items()] * TURNS, *SLOW_PEERS.items()]:
            result = run_json(command + arguments)
            # The peers cut differently, so all that can be checked is that they lose nothing.
            lost = size - result["characters"]
            assert lost <= 0 if arguments[0] == "search" else lost == 0, (name, runner)
            if runner in OURS:
                answers.add(result["checksum"])
            row[runner] = min(row.get(runner, float("inf")), result["seconds"] * 1e9 / size)
        assert len(answers) == 1, f"hmmrs's interfaces disagree on {name}"
        (WORK / "workloads" / f"{name}.crc32".replace(":", "")).write_text(f"{answers.pop()}\n")
        rows[name] = row
    return rows


def measured(command, **options):
    """The seconds and peak megabytes of a command."""
    start = time.perf_counter()
    # A child's peak counts its parent's memory at the fork, so a small process starts it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    command = [sys.executable, "-S", "-c", launcher, *map(str, command)]
    done = subprocess.run(command, check=True, stderr=subprocess.PIPE, **options)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return {"seconds": time.perf_counter() - start, "MB": int(done.stderr.split()[-1]) / unit}


def fastest(results):
    return min(results, key=lambda result: result["seconds"])


def starting():
    """A new process, from import to first cut."""
    rows = {}
    for name in ["hmmrs", "rjieba", "jieba_fast_dat", "jieba"]:
        code = (
            f"import time; start = time.perf_counter(); import {name};"
            f"list({name}.cut('今天天气不错')); print(time.perf_counter() - start)"
        )
        runs = []
        for _ in range(5):
            with (WORK / "start.txt").open("w+") as output:
                usage = measured([sys.executable, "-c", code], stdout=output)
                output.seek(0)
                runs.append(usage | {"seconds": float(output.read().split()[-1])})
        rows[name.replace("_", "-")] = fastest(runs)
    return rows


RJIEBA_SCRIPT = """
import sys, rjieba
with open(sys.argv[1], encoding="utf-8") as lines, open(1, "w", encoding="utf-8") as out:
    for line in lines:
        out.write(" ".join(rjieba.cut(line[:-1])) + "\\n")
"""


def command_line():
    """A 200 MB file, to a file."""
    lines = [line for name in RAW for line in raw_lines(name)]
    block = "".join(f"{line}\n" for line in lines).encode()
    copies, source, output = -(-200_000_000 // len(block)), WORK / "200MB.txt", WORK / "cut.txt"
    source.write_bytes(block * copies)
    rows = {}
    for name, command, turns in [
        ("rjieba script", [sys.executable, "-c", RJIEBA_SCRIPT, source], 2),
        ("hmmrs cut", [script("hmmrs"), "cut", source], 2),
    ]:
        runs = []
        for _ in range(turns):
            with output.open("wb") as sink:
                runs.append(measured(command, stdout=sink))
        rows[name] = fastest(runs)
    words = ([word for word in hmmrs.cut(line) if not word.isspace()] for line in lines)
    expected = "".join(" ".join(line) + "\n" for line in words).encode() * copies
    assert zlib.crc32(output.read_bytes()) == zlib.crc32(expected)
    os.remove(source)
    os.remove(output)
    return rows


def ratio(slow, fast):
    """The median over many pairs of turns. Each side's best time would favour whichever side met a
    quiet spell of the machine, by more than these ratios are from their bounds.
    """

    def turn(work):
        return min(timeit.repeat(work, "gc.enable()", repeat=3, number=1, globals={"gc": gc}))

    return statistics.median(turn(slow) / turn(fast) for _ in range(PAIRS))


def scaling():
    """Ratios of hmmrs to itself."""
    seg, lines = hmmrs.Segmenter(), [line for name in RAW for line in raw_lines(name)]
    column, text, threads = pa.array(lines), "\n".join(lines), hmmrs.get_threads()

    def on(count, call, argument):
        return lambda: (hmmrs.set_threads(count), call(argument))

    def each_line(segmenter, lines):
        return lambda: all(segmenter.cut(line) is not None for line in lines)

    rows = {
        f"{name}: {threads} threads against one": ratio(on(1, call, x), on(threads, call, x))
        for name, call, x in [
            ("cut_arrow", seg.cut_arrow, column),
            ("cut_batch", seg.cut_batch, lines),
            ("spans of one text", seg.spans, text),
        ]
    }
    for name, small in [
        ("prose", "\n".join(raw_lines("prose"))),
        ("no punctuation", "绿茶" * 500_000),
    ]:
        large = on(threads, seg.spans, small * 10)
        rows[f"ten times the text: {name}"] = ratio(large, on(threads, seg.spans, small))
    words = user_words()
    for kind, added in [("forced", words), ("with frequencies", dict.fromkeys(words, 50))]:
        extended = seg.with_words(added)
        assert pickle.dumps(extended) != pickle.dumps(seg)
        whole, *files = (
            ratio(each_line(extended, part), each_line(seg, part))
            for part in [lines, *map(raw_lines, RAW)]
        )
        rows[f"cut with 100,000 words ({kind}) against none: all files"] = whole
        rows[f"cut with 100,000 words ({kind}) against none: the worst file"] = max(files)
        seconds = best_seconds(lambda added=added: seg.with_words(added))
        rows[f"seconds to add 100,000 words ({kind})"] = seconds
    return rows
