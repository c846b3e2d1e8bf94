"""Measurements of hmmrs alone. Each returns a table, header first."""

import platform
import subprocess
import sys
import timeit
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
from runners.common import least_seconds
from scipy import sparse
from timing import seconds, span
from workloads import model

import hmmrs
from hmmrs import Batch


def machine():
    info = Path("/proc/cpuinfo")
    names = (
        [
            line.split(":")[1].strip()
            for line in info.read_text().splitlines()
            if "model name" in line
        ]
        if info.exists()
        else []
    )
    rows = [
        ["", "Version or setting"],
        ["Processor", names[0] if names else platform.machine()],
        ["Threads", hmmrs.get_threads()],
        ["SIMD level", hmmrs.simd_level()],
        ["Python", platform.python_version()],
    ]
    for name in ["hmmrs", "numpy", "hmmlearn", "dynamax", "jax", "pomegranate", "torch"]:
        try:
            rows.append([name, version(name)])
        except PackageNotFoundError:
            continue
    return rows


def per_call(code, **names):
    return min(timeit.repeat(code, globals=names, number=20_000, repeat=9)) / 20_000


def other_calls():
    source = model("gaussian", 4)
    states, x = source.sample(100_000, seed=0)
    stream, lagged, short = source.stream(), source.stream(lag=10), x[:1000]
    band = hmmrs.HMM(
        np.eye(1, 10_000)[0],
        sparse.diags_array([0.5, 0.3, 0.2], offsets=[0, 1, 2], shape=(10_000, 10_000)),
        hmmrs.Gaussian(np.arange(10_000), np.ones(10_000)),
        normalize=True,
    )
    walk = band.sample(1000, seed=0).observations
    batch = Batch(x, [100] * 1000)
    classifier = hmmrs.SequenceClassifier(4, seed=0)
    calls = {
        "`filter`, 100,000 steps": lambda: source.filter(x),
        "`forward`, 100,000 steps": lambda: source.forward(x),
        "`pair_posterior`, 100,000 steps": lambda: source.pair_posterior(x),
        "`path_log_prob`, 100,000 steps": lambda: source.path_log_prob(x, states),
        "`best_paths`, 10 of 1,000 steps": lambda: source.best_paths(short, 10),
        "`sample_paths`, 100 of 1,000 steps": lambda: source.sample_paths(short, 100, seed=0),
        "`forecast`, 100 steps after 1,000": lambda: source.forecast(short, 100),
        "`stream.extend`, 100,000 steps": lambda: stream.extend(x),
        "`log_likelihood`, 10,000 banded states, 1,000 steps": lambda: band.log_likelihood(walk),
        "`expected_counts`, the same": lambda: band.expected_counts(walk),
        "`SequenceClassifier.fit`, 2 classes, 1,000 × 100 steps": lambda: classifier.fit(
            batch, np.arange(1000) % 2
        ),
        "`SequenceClassifier.predict`, the same": lambda: classifier.predict(batch),
    }
    # The first call on the banded model may outlast the whole timing, waiting for fresh memory.
    band.expected_counts(walk)
    return [
        ["4 Gaussian states, unless stated", "Time"],
        *([name, span(seconds(call))] for name, call in calls.items()),
        ["`stream.update`, lag 10", span(per_call("f(0.5)", f=lagged.update))],
        ["`stream.update`", span(per_call("f(0.5)", f=stream.update))],
        [
            "`stream.update`, categorical",
            span(per_call("f(1)", f=model("categorical", 4).stream().update)),
        ],
        [
            "an empty Python function, for comparison",
            span(per_call("f(0.5)", f=lambda value: None)),
        ],
    ]


def scaling():
    rows, threads = (
        [
            [
                "8 states, sequences of 100 steps",
                "Two threads against one",
                "Time for ten times the input",
            ]
        ],
        hmmrs.get_threads(),
    )
    for family in ("categorical", "diag"):
        source = model(family, 8)
        small, large = (
            source.sample([100] * count, seed=0).observations for count in (6000, 60_000)
        )
        for call in (
            source.log_likelihood,
            source.viterbi,
            source.posterior,
            source.expected_counts,
        ):
            times = []
            for count, batch in [(1, large), (2, large), (2, small)]:
                hmmrs.set_threads(count)
                # Memory that the machine has never touched is slow to hand out.
                call(batch), call(batch)
                times.append(least_seconds(lambda f=call, batch=batch: f(batch), 0.5)[0])
            rows.append(
                [
                    f"{family}, `{call.__name__}`",
                    f"{times[0] / times[1]:.2f}",
                    f"{times[1] / times[2]:.1f}",
                ]
            )
    hmmrs.set_threads(threads)
    return rows


def memory():
    """Each case runs in a new process, and reports its peak resident memory beyond the data."""
    cases = {
        "`log_likelihood` of 100 million `uint8` symbols": (
            "m = model('categorical', 4); x = np.tile(m.sample(10**6).observations.astype('u1'), "
            "100)",
            "m.log_likelihood(x)",
        ),
        "default `fit` of 8 Gaussian states to one sequence of 10 million steps": (
            "x = model('gaussian', 8).sample(10**7, seed=0).observations",
            "hmmrs.fit(x, 8, hmmrs.Gaussian)",
        ),
    }
    script = (
        "import hmmrs, numpy as np; from workloads import model; {}\n"
        "read = lambda field: int(open('/proc/self/status').read().split(field)[1].split()[0])\n"
        "hmmrs.fit; print(5, file=open('/proc/self/clear_refs', 'w'), flush=True); before = "
        "read('VmRSS:')\n"
        "{}; print(f'{{(read(\"VmHWM:\") - before) / 1024:.1f}} MB')"
    )
    run = [
        [
            name,
            subprocess.check_output(
                [sys.executable, "-c", script.format(*code)], cwd=Path(__file__).parent, text=True
            ).strip(),
        ]
        for name, code in cases.items()
        if sys.platform == "linux"
    ]
    return [["Call", "Peak memory beyond the data"], *run]


ALL = [machine, other_calls, scaling, memory]
