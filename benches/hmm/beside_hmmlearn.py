"""Measurements beside hmmlearn in one process. Each returns a table, header first."""

import logging
import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from hmmlearn import hmm as real
from runners.common import least_seconds
from timing import seconds, span
from workloads import model

import hmmrs
from hmmrs import hmm

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")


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


ALL = [inputs, adapter, left_right, whole_fits, reliability]
