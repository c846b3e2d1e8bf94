"""Reading a workload, timing a call, and log-densities for runners that work on arrays."""

import sys
import time
from pathlib import Path

import numpy as np

# Each call is repeated for this many seconds, and the fastest time counts.
BUDGET = 0.1


def least_seconds(call, budget=BUDGET):
    """The call's fastest time, and its result. Quick calls are timed in groups."""
    least, repeats, end = np.inf, 1, time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        now = time.perf_counter()
        least = min(least, (now - start) / repeats)
        if now > end:
            return least, result
        repeats = int(1e-4 / least) + 1


def read_pairs(path):
    return dict(line.split() for line in path.read_text().splitlines())


class Workload:
    """A workload's arrays and settings, as attributes."""

    def __init__(self, folder):
        about = read_pairs(folder / "about.txt")
        self.family, self.covariance, self.trials = (
            about["family"],
            about.get("covariance"),
            int(about.get("trials", 0)),
        )
        self.n, self.d = n, d = int(about["states"]), int(about["features"])
        vars(self).update({path.stem: np.fromfile(path, "<f8") for path in folder.glob("*.f64")})
        self.transition, self.lengths = self.transition.reshape(n, n), self.lengths.astype(int)
        self.values = self.values.reshape(-1, d).astype(
            int if self.family in ("categorical", "poisson", "multinomial") else float
        )
        self.is_even = len(set(self.lengths)) == 1
        lead = (n, 3) if self.family == "gaussian-mixture" else (n,)
        for name in {"probs", "rates", "means", "weights", "coefficients"} & set(vars(self)):
            setattr(
                self, name, getattr(self, name).reshape(*lead[: 2 if name == "means" else 1], -1)
            )
        if self.covariance:
            self.covariances = self.covariances.reshape(
                *lead, *[d] * (2 if self.covariance in ("full", "tied") else 1)
            )

    def log_densities(self, x, xp, special):
        """(..., T, D) observations to (..., T, N), with NumPy or JAX as ``xp``."""

        def diagonal(means, variances):
            squares = x**2 @ (1 / variances).T - 2 * x @ (means / variances).T
            return -0.5 * (squares + (means**2 / variances + np.log(2 * np.pi * variances)).sum(-1))

        match self.family:
            case "categorical":
                return xp.asarray(np.log(self.probs.T))[x[..., 0]]
            case "gaussian" if self.covariances.ndim == 2:
                return diagonal(self.means, self.covariances)
            case "gaussian":
                whitening = np.linalg.inv(np.linalg.cholesky(self.covariances))
                white = (
                    x @ whitening.reshape(-1, self.d).T
                    - (whitening @ self.means[..., None]).ravel()
                )
                squares = (white**2).reshape(*x.shape[:-1], self.n, self.d).sum(-1)
                return -0.5 * (squares + np.linalg.slogdet(2 * np.pi * self.covariances)[1])
            case "gaussian-mixture":
                parts = diagonal(
                    self.means.reshape(-1, self.d), self.covariances.reshape(-1, self.d)
                )
                return special.logsumexp(
                    parts.reshape(*x.shape[:-1], self.n, -1) + np.log(self.weights), axis=-1
                )
            case "poisson":
                return (
                    x @ np.log(self.rates.T)
                    - self.rates.sum(1)
                    - special.gammaln(x + 1.0).sum(-1, keepdims=True)
                )
            case "multinomial":
                return (
                    x @ np.log(self.probs.T)
                    + special.gammaln(self.trials + 1.0)
                    - special.gammaln(x + 1.0).sum(-1, keepdims=True)
                )
            case "student-t":
                peaks = (
                    special.gammaln((self.dofs + 1) / 2)
                    - special.gammaln(self.dofs / 2)
                    - np.log(self.scales * np.sqrt(np.pi * self.dofs))
                )
                return peaks - (self.dofs + 1) / 2 * xp.log1p(
                    ((x - self.means.T) / self.scales) ** 2 / self.dofs
                )
            case "autoregressive":
                errors = (
                    x
                    - self.intercepts
                    - sum(
                        xp.roll(x, lag + 1, axis=-2) * column
                        for lag, column in enumerate(self.coefficients.T)
                    )
                )
                logs = -0.5 * (errors**2 / self.covariances + np.log(2 * np.pi * self.covariances))
                return logs * (np.arange(x.shape[-2]) >= self.coefficients.shape[1])[:, None]

    def moments(self, x, gamma, xp):
        """The sums that an M-step needs, for flat (T, D) observations; less for the richer
        families.
        """
        if self.family == "categorical":
            return gamma.T @ (x == xp.arange(self.probs.shape[1]))
        if self.covariance in ("full", "tied"):
            return gamma.T @ x, (gamma[:, :, None] * x[:, None, :]).reshape(len(x), -1).T @ x
        return gamma.T @ x, gamma.T @ x**2


def main(operations):
    """Runs ``operations(workload)``, a dict of (call, answer from its result), on each folder."""
    for folder in map(Path, sys.argv[1:]):
        for name, (call, answer) in operations(Workload(folder)).items():
            try:
                seconds, result = least_seconds(call)
                print(folder.name, name, seconds, float(answer(result)), flush=True)
            except ValueError as error:
                print(folder.name, name, "failed:", error, file=sys.stderr)
