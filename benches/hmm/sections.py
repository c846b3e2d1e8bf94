"""The measurements that need only Python: each returns the rows of one table, header first."""

import logging
import os
import platform
import subprocess
import sys
import timeit
import warnings
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from hmmlearn import hmm as real
from runners.common import least_seconds
from scipy import sparse
from workloads import model

import hmmrs
from hmmrs import Batch, hmm

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")


def seconds(call):
    return least_seconds(call, 0.2)[0]


def span(time):
    unit, size = next(
        (unit, size)
        for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)]
        if time >= size
    )
    return f"{float(f'{time / (size or 1e-9):.3g}'):g} {unit}"


def versus(ours, theirs):
    """Cells for two timed calls and their ratio."""
    ours, theirs = seconds(ours), seconds(theirs)
    return [span(ours), span(theirs), f"{theirs / ours:.1f}"]


def estimators(source, **options):
    """Our estimator and hmmlearn's, both holding ``source``."""
    ours = hmm.from_hmm(source).set_params(**options)
    theirs = getattr(real, type(ours).__name__)(**ours.get_params())
    vars(theirs).update({key: value for key, value in vars(ours).items() if key != "monitor_"})
    return ours, theirs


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


def inputs():
    plane, letters = model("diag", 8), model("categorical", 4)
    x, codes = (
        plane.sample(50_000, seed=0).observations,
        letters.sample(50_000, seed=0).observations,
    )
    alphabet, indices = "abcdefghijklmnopqrst", codes.tolist()
    named = hmmrs.HMM(
        letters.start, letters.transition, hmmrs.Categorical(letters.emission.probs, alphabet)
    )
    text, index = (
        "".join(alphabet[code] for code in codes),
        {letter: at for at, letter in enumerate(alphabet)},
    )
    gaps = np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x)
    cases = [
        ("`float64` array", plane, x, None),
        ("`float32` array", plane, x.astype(np.float32), None),
        ("strided array", plane, np.repeat(x, 2, axis=1)[:, ::2], None),
        ("list of rows", plane, x.tolist(), None),
        ("pandas frame", plane, pd.DataFrame(x), None),
        ("Polars frame", plane, pl.DataFrame(x), None),
        ("a tenth missing (hmmlearn: none missing)", plane, gaps, lambda: x),
        (
            "list of indices",
            letters,
            indices,
            lambda: np.array(indices)[:, None],
        ),
        (
            "`str` of symbols",
            named,
            text,
            lambda: np.array([index[letter] for letter in text])[:, None],
        ),
        (
            "list of symbols",
            named,
            list(text),
            lambda: np.array([index[letter] for letter in text])[:, None],
        ),
    ]
    rows = [["Likelihood of 50,000 steps", "hmmrs", "hmmlearn, scaling", "Ratio"]]
    for name, source, given, convert in cases:
        theirs = estimators(source, implementation="scaling")[1]
        calls = (
            lambda s=source, g=given: s.log_likelihood(g),
            lambda t=theirs, g=given, c=convert: t.score(c() if c else g),
        )
        assert given is gaps or np.isclose(*(call() for call in calls), rtol=1e-6)
        rows.append([name, *versus(*calls)])
    return rows


def adapter():
    rows = [["Estimator", "Call", "Steps", "hmmrs.hmm", "hmmlearn, defaults", "Ratio"]]
    for family in ["categorical", "gaussian", "full", "poisson"]:
        both = estimators(model(family, 4))
        for steps in (100_000, 10):
            X = both[0].sample(steps, random_state=0)[0]
            assert np.isclose(*(each.score(X) for each in both))
            name = type(both[0]).__name__ + ", full, 13 features" * (family == "full")
            for call in ("score", "predict", "predict_proba"):
                rows.append(
                    [
                        name,
                        call,
                        f"{steps:,}",
                        *versus(*(partial(getattr(each, call), X) for each in both)),
                    ]
                )
            if steps > 10:
                fresh = [
                    type(each)(
                        **{**each.get_params(), "init_params": each.params, "random_state": 0}
                    )
                    for each in both
                ]
                rows.append(
                    [
                        name,
                        "fit",
                        f"{steps:,}",
                        *versus(*(lambda each=each, X=X: each.fit(X) for each in fresh)),
                    ]
                )
    return rows


def left_right():
    rows = [["Left-right, 16 states, 100,000 steps, one thread", "hmmrs", "hmmlearn, log", "Ratio"]]
    source, threads = model("categorical", 16, 100_000), hmmrs.get_threads()
    theirs, x = estimators(source)[1], source.sample(100_000, seed=0).observations[:, None]
    assert np.isclose(source.log_likelihood(x), theirs.score(x))
    hmmrs.set_threads(1)
    for ours, peer in [
        (source.log_likelihood, theirs.score),
        (source.viterbi, theirs.decode),
        (source.posterior, theirs.predict_proba),
    ]:
        rows.append([ours.__name__, *versus(lambda f=ours: f(x), lambda f=peer: f(x))])
    hmmrs.set_threads(threads)
    return rows


def whole_fits():
    rows = [
        [
            "Default fit",
            "Steps",
            "hmmrs, with restarts",
            "hmmlearn, one run",
            "Ratio",
            "Log-likelihood, ours minus theirs",
        ]
    ]
    for family, n in [
        ("categorical", 3),
        ("gaussian", 2),
        ("gaussian", 4),
        ("poisson", 3),
        ("multinomial", 3),
        ("diag", 4),
        ("full", 4),
        ("mixture", 3),
    ]:
        for steps in (10_000,) if family == "mixture" else (10_000, 50_000):
            source = model(family, n)
            x = source.sample(steps, seed=0).observations.reshape(steps, -1)
            shape = (
                {"covariance": source.emission.covariance}
                if hasattr(source.emission, "covariance")
                else {}
            )
            shape |= {"components": 3} if family == "mixture" else {}
            ours, fit = least_seconds(
                lambda x=x, n=n, source=source, shape=shape: hmmrs.fit(
                    x, n, type(source.emission), **shape
                )
            )
            template = estimators(source)[1]
            options = {
                "init_params": template.params,
                "implementation": "scaling",
                "tol": 1e-8 * steps,
                "n_iter": 100 if family == "mixture" else 500,
                "random_state": 0,
            }
            theirs, fitted = least_seconds(
                lambda x=x, t=template, o=options: type(t)(**t.get_params() | o).fit(x)
            )
            rows.append(
                [
                    f"{family}, {n} states",
                    f"{steps:,}",
                    span(ours),
                    span(theirs),
                    f"{theirs / ours:.1f}",
                    f"{fit.log_likelihood - fitted.score(x):+.2f}"
                    if np.isfinite(fitted.startprob_).all()
                    else "theirs ends in NaN",
                ]
            )
    return rows


def reliability():
    rows = [["Series", "States", "Best known", "hmmrs", "hmmlearn", "hmmlearn, 1,000 iterations"]]
    cases = [
        ("earthquakes", "count", 2),
        ("earthquakes", "count", 3),
        ("geyser", "waiting", 3),
        ("speed", "rt", 2),
        ("dax_daily", "logret", 2),
        ("dax_daily", "logret", 3),
    ]
    for name, column, n in cases:
        x = pd.read_csv(Path(os.environ["HMMRS_DATA"], "sequences", f"{name}.csv"))[
            [column]
        ].to_numpy()
        family, peer = (
            (hmmrs.Poisson, real.PoissonHMM)
            if column == "count"
            else (hmmrs.Gaussian, real.GaussianHMM)
        )
        found = [[hmmrs.fit(x, n, family, seed=seed).log_likelihood for seed in range(20)]]
        found += [
            [peer(n, random_state=seed, **options).fit(x).score(x) for seed in range(20)]
            for options in ({}, {"n_iter": 1000, "tol": 1e-4, "implementation": "scaling"})
        ]
        best = np.max(found)
        rows.append(
            [
                f"{name}, {column}",
                n,
                f"{best:.3f}",
                *(f"{np.sum(np.array(each) > best - 0.01)} of 20" for each in found),
            ]
        )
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


ALL = [machine, inputs, adapter, left_right, whole_fits, reliability, other_calls, scaling, memory]
