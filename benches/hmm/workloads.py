"""The grid of workloads, written as plain files that a runner in any language can read.

Each workload is a folder. ``about.txt`` has one ``key value`` pair a line: ``family``, ``states``,
``features`` and, for some families, ``covariance``. Each array is a file of little-endian float64,
row by row: ``start``, ``transition``, ``values``, ``lengths``, and the emission's parameters under
their names in hmmrs. ``expected.txt`` has the right answer to each operation.

A runner takes folders as arguments. For each operation that it can do, it prints the folder's name,
the operation, the least seconds that it took, and its answer:

- ``likelihood``: the total log-likelihood.
- ``viterbi``: the total log-probability of the best paths, which it must also produce.
- ``posterior``: the sum over steps of the first state's probability.
- ``em``: after one iteration, the probability that the first state stays.
- ``sample``: the number of steps drawn, in sequences of the same lengths.
"""

import numpy as np

import hmmrs

OPERATIONS = ["likelihood", "viterbi", "posterior", "em", "sample"]


def emission(family, n, rng):
    means = rng.normal(0, 1, (n, 13))
    factors = rng.normal(0, 0.2, (n, 13, 13))
    matrices = factors @ factors.transpose(0, 2, 1) + np.eye(13)
    match family:
        case "categorical":
            return hmmrs.Categorical(rng.dirichlet(np.ones(20), n))
        case "gaussian":
            return hmmrs.Gaussian(2.0 * np.arange(n), rng.uniform(0.5, 2, n), covariance="diag")
        case "diag":
            return hmmrs.Gaussian(means, rng.uniform(0.5, 2, (n, 13)))
        case "spherical":
            return hmmrs.Gaussian(means, rng.uniform(0.5, 2, n), covariance="spherical")
        case "full":
            return hmmrs.Gaussian(means, matrices)
        case "tied":
            return hmmrs.Gaussian(means, matrices[0], covariance="tied")
        case "poisson":
            return hmmrs.Poisson(3.0 + 6 * np.arange(n))
        case "multinomial":
            return hmmrs.Multinomial(rng.dirichlet(np.full(6, 3), n), trials=12)
        case "mixture":
            return hmmrs.GaussianMixture(
                rng.dirichlet(np.full(3, 5), n),
                rng.normal(0, 2, (n, 3, 5)),
                rng.uniform(0.5, 2, (n, 3, 5)),
            )
        case "student-t":
            return hmmrs.StudentT(2.0 * np.arange(n), rng.uniform(0.5, 2, n), np.full(n, 5))
        case "autoregressive":
            return hmmrs.Autoregressive(np.arange(n), rng.uniform(-0.4, 0.4, (n, 2)), np.ones(n))


def model(family, n, left_right_steps=None, seed=0):
    """A random model. A left-right one takes about ``left_right_steps`` to reach its last state."""
    rng = np.random.default_rng([seed, n])
    if left_right_steps:
        move = n / left_right_steps
        start, transition = np.eye(n)[0], (1 - move) * np.eye(n) + move * np.eye(n, k=1)
    else:
        start, transition = rng.dirichlet(np.ones(n)), rng.dirichlet(np.ones(n), n) + np.eye(n)
    return hmmrs.HMM(start, transition, emission(family, n, rng), normalize=True)


def grid():
    """Each workload's family, number of states, shape and sequence lengths."""
    ragged = np.random.default_rng(0).geometric(1 / 80, 400).tolist()
    for n in [2, 3, 4, 8, 13, 16, 33, 64, 128, 256, 512]:
        yield "categorical", n, "long", [50_000 if n <= 16 else 500_000 // n]
    for n, count, steps in [
        (2, 2500, 20),
        (4, 2500, 20),
        (16, 2500, 20),
        (64, 200, 100),
        (128, 200, 30),
        (512, 64, 16),
    ]:
        yield "categorical", n, "batch", [steps] * count
    for n in [4, 33]:
        yield "categorical", n, "ragged", ragged
    for n in [4, 16]:
        yield "categorical", n, "tiny", [10]
    for n in [4, 16, 64]:
        yield "categorical", n, "left-right", [50_000 if n <= 16 else 10_000]
    yield "diag", 8, "left-right-batch", [100] * 200
    yield "diag", 8, "batch", [100] * 200
    for family in ["diag", "spherical", "full", "tied"]:
        yield family, 8, "long", [20_000]
    for family in ["gaussian", "poisson", "multinomial", "mixture", "student-t", "autoregressive"]:
        yield family, 3, "long", [50_000]


def operations(hmm, x, lengths):
    """What each operation is for hmmrs: a call, and how to read the answer from its result."""
    return {
        "likelihood": (lambda: hmm.log_likelihood(x), np.sum),
        "viterbi": (lambda: hmm.viterbi(x), lambda found: np.sum(found.log_prob)),
        "posterior": (
            lambda: hmm.posterior(x),
            lambda rows: getattr(rows, "values", rows)[:, 0].sum(),
        ),
        "em": (lambda: hmm.maximize(hmm.expected_counts(x)), lambda new: new.transition[0, 0]),
        "sample": (
            lambda: hmm.sample(lengths, seed=0),
            lambda drawn: len(getattr(drawn.states, "values", drawn.states)),
        ),
    }


def write(root):
    """Writes every workload under ``root``, and returns their folders."""
    folders = []
    for family, n, shape, lengths in grid():
        hmm = model(family, n, lengths[0] if "left-right" in shape else None)
        x = hmm.sample(lengths, seed=1).observations
        kind, parameters, options = hmm.emission._native.spec()
        folder = root / f"{family}_{n}_{shape}"
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {
            "start": hmm.start,
            "transition": hmm.transition,
            "values": x.values,
            "lengths": lengths,
            **parameters,
        }
        for name, array in arrays.items():
            np.asarray(array, "<f8").tofile(folder / f"{name}.f64")
        about = {"family": kind, "states": n, "features": hmm.emission.n_features, **options}
        expected = {
            name: answer(call()) for name, (call, answer) in operations(hmm, x, lengths).items()
        }
        for name, pairs in [("about", about), ("expected", expected)]:
            (folder / f"{name}.txt").write_text(
                "".join(f"{key} {value}\n" for key, value in pairs.items())
            )
        folders.append(folder)
    return folders
