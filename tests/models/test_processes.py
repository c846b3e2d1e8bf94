"""Threads, forks, Ctrl-C and memory. Each case runs in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses fork, signals and /proc")

PRELUDE = """
import os, signal, threading, time
import numpy as np
import hmmrs
from hmmrs import *

def model(n, emission=None):
    rng = np.random.default_rng(0)
    emission = emission or Categorical(rng.dirichlet(np.ones(4), n))
    return HMM(np.full(n, 1 / n), rng.dirichlet(np.ones(n), n), emission)

def megabytes(field):
    line = next(line for line in open("/proc/self/status") if line.startswith(field))
    return int(line.split()[1]) / 1024

def peak_beyond(call):
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before = megabytes("VmRSS")
    call()
    return megabytes("VmHWM") - before
"""


def run(code, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    environment = {**os.environ, "HMMRS_THREADS": "2", **environment}
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_settings_from_the_environment():
    assert run(
        "print(get_threads(), simd_level())", HMMRS_THREADS="3", HMMRS_SIMD="scalar"
    ).split() == ["3", "scalar"]
    for name, value in [("HMMRS_THREADS", "0"), ("HMMRS_THREADS", "many"), ("HMMRS_SIMD", "mmx")]:
        with pytest.raises(AssertionError, match=f"ValueError: {name}={value}"):
            run("", **{name: value})


def test_many_threads_share_a_model_while_its_input_changes():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        m = model(5)
        x = m.sample(100_000, seed=0).observations
        expected, changing = model(5).posterior(x), x.copy()

        def work(job):
            if job % 3 == 0:
                assert (m.posterior(x) == expected).all()
            elif job % 3 == 1:
                changing[::7] = 10**9 if job % 2 else 1
            else:
                try:
                    assert np.isfinite(m.expected_counts(changing).transition).all()
                    assert m.viterbi(changing).states.max() < 5
                except ValueError as error:
                    assert "1000000000 at position" in str(error)

        list(ThreadPoolExecutor(8).map(work, range(300)))
    """)


@linux
def test_a_fork_in_the_middle_of_use():
    run("""
        m = model(8)
        x = m.sample(300_000, seed=0).observations
        expected, done = m.log_likelihood(x), threading.Event()
        def keep_busy():
            while not done.is_set():
                model(8).posterior(x)
        thread = threading.Thread(target=keep_busy)
        thread.start()
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(m.log_likelihood(x) != expected)
            assert os.waitpid(child, 0)[1] == 0
        done.set()
    """)


@linux
def test_ctrl_c_stops_each_long_call():
    # Uninterrupted, each of these would run for many seconds.
    run("""
        big, x = model(1500), np.zeros(10**7, np.uint8)
        stuck = HMM(np.eye(1500)[0], np.triu(np.ones((1500, 1500))), big.emission, normalize=True)
        calls = [
            lambda: big.log_likelihood(x),
            lambda: stuck.log_likelihood(x),
            lambda: big.viterbi(x),
            lambda: stuck.viterbi(x),
            lambda: big.expected_counts(x),
            lambda: big.forecast(x, 1),
            lambda: big.log_likelihood(Batch(x, [10] * 10**6)),
            lambda: fit(x, init=big),
            lambda: fit(np.arange(10**6) % 3, 300, Categorical, tol=0),
            lambda: big.forward(x[:200_000]),
            lambda: big.posterior(x[:200_000]),
            lambda: big.stream(lag=50).extend(x[:200_000]),
            lambda: big.best_paths(x[:500], 10**6),
            lambda: big.sample_paths(x[:1000], 10**5),
        ]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for index, call in enumerate(calls):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                call()
            except KeyboardInterrupt:
                continue
            raise AssertionError(f"call {index} was not interrupted")
        assert np.isfinite(big.log_likelihood(x[:100]))
    """)


@linux
def test_requests_too_large_for_memory_raise():
    run("""
        import resource
        m, x = model(100), np.zeros(5_000_000, np.uint8)
        resource.setrlimit(resource.RLIMIT_AS, (int(megabytes("VmSize") + 2000) << 20,) * 2)
        calls = [
            lambda: m.sample(10**12),
            lambda: m.sample(2**62),
            lambda: m.sample([2**47] * 10**5),
            lambda: m.pair_posterior(x),
            lambda: m.posterior(x),
            lambda: m.best_paths(x[:50], 10**12),
            lambda: m.best_paths(x, 2),
            lambda: m.sample_paths(x[:9], 10**12),
            lambda: m.forecast([0], 10**12),
            lambda: fit([0.0, 1.0], 100_000, Gaussian),
            lambda: MarkovChain([1], [[1]]).sample(10**12),
            lambda: MarkovChain.fit([0, 500_000], pseudocount=1),
        ]
        for index, call in enumerate(calls):
            try:
                call()
            except MemoryError:
                continue
            raise AssertionError(f"call {index} did not raise")
    """)


@linux
def test_memory_does_not_grow_with_the_sequence():
    likelihood, fitting = map(
        float,
        run("""
        x = np.tile(model(4).sample(10**6, seed=0).observations.astype(np.uint8), 100)
        print(peak_beyond(lambda m=model(4): m.log_likelihood(x)))
        x = model(8, Gaussian(4.0 * np.arange(8), np.ones(8))).sample(10**7, seed=0).observations
        print(peak_beyond(lambda: fit(x, 8, Gaussian, max_iter=3, restarts=4)))
    """).split(),
    )
    assert likelihood < 20
    assert fitting < 200


@linux
def test_a_million_calls_leak_nothing():
    growth = run("""
        m = HMM([1, 0], [[0.5, 0.5]] * 2, Categorical([[0.5, 0.5]] * 2, "ab"), states="xy")
        stream = m.stream(lag=1)
        def calls(count):
            for _ in range(count):
                m.log_likelihood("abba"), m.viterbi(["a", None]), m.posterior("ab")
                stream.update("a")
                try:
                    m.filter("abc")
                except ValueError:
                    pass
        calls(1000)
        print(peak_beyond(lambda: calls(200_000)))
    """)
    assert float(growth) < 2
