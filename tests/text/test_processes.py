"""Threads, forks, Ctrl-C and memory."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import hmmrs

from .samples import CORPUS, LINES, TAGGED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def test_many_threads_share_one_segmenter(seg, threads):
    threads(2)
    rows = LINES * 300
    calls = [
        lambda: [seg.cut(row) for row in rows],
        lambda: seg.cut_batch(rows),
        lambda: seg.cut_arrow(pa.array(rows)).to_pylist(),
    ]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda call: call(), calls * 10))
    assert all(result == results[0] for result in results)
    assert gc.isenabled()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_the_pool_is_busy(seg, threads):
    threads(2)
    rows = LINES * 2000
    expected = seg.cut_batch(rows)
    with ThreadPoolExecutor(1) as background:
        busy = background.submit(lambda: [seg.cut_batch(rows) == expected for _ in range(20)])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(seg.cut_batch, [rows] * 2).get(60) == [expected] * 2
        assert all(busy.result())


def test_a_finaliser_may_cut_in_the_middle_of_a_cut(seg):
    expected, seen, before = seg.cut(LINES[0]), [], gc.get_threshold()
    gc.callbacks.append(lambda *_: seen.append(seg.cut(LINES[0]) == expected))
    gc.set_threshold(1)
    try:
        results = [seg.cut(LINES[2]) for _ in range(200)]
    finally:
        gc.set_threshold(*before)
        gc.callbacks.pop()
    assert results == [seg.cut(LINES[2])] * 200
    assert set(seen) == {True}


LONG_CALLS = {
    "train": lambda seg, text: hmmrs.Segmenter.train(CORPUS * 100, epochs=1_000_000),
    "adapt": lambda seg, text: seg.adapt(CORPUS * 100, epochs=1_000_000),
    "tagger": lambda seg, text: hmmrs.Tagger.train(TAGGED * 100, epochs=1_000_000),
    "cut": lambda seg, text: seg.cut(text),
    "spans": lambda seg, text: seg.spans(text),
    "batch": lambda seg, text: seg.cut_batch([text]),
    "probabilities": lambda seg, text: seg.boundary_probabilities(text),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(seg, name):
    text, expected = LINES[0] * 1_000_000, seg.cut(LINES[0])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            LONG_CALLS[name](seg, text)
            time.sleep(1)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert seg.cut_batch([LINES[0]] * 2000) == [expected] * 2000
    assert gc.isenabled()


def resident_megabytes():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def test_a_million_calls_leak_nothing(seg):
    tagger, column = hmmrs.Tagger.train(TAGGED), pa.array(LINES[:2])

    def work(start):
        for number in range(start, start + 250_000):
            text = f"绿茶{chr(0x4E00 + number % 20_000)}{number}个example"
            seg.cut(text), seg.spans(text), seg.cut_batch([text]), tagger.tag([text])
            if number % 5 == 0:
                seg.cut_arrow(column)

        return resident_megabytes()

    # Caches and allocators grow now and then; a leak would grow every time.
    first, second, third = work(0), work(250_000), work(500_000)
    assert min(second - first, third - second) < 1


def test_a_first_cut_needs_little():
    script = (
        "import hmmrs, sys; hmmrs.cut('绿茶'); assert 'numpy' not in sys.modules;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 100_000
