"""The record of an estimator's EM iterations."""

import sys
from collections import deque


class ConvergenceMonitor:
    """Holds the log-likelihood before each iteration, and says whether the fit has converged."""

    _template = "{iter:>10d} {log_prob:>16.8f} {delta:>+16.8f}"

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self._reset()

    def _reset(self) -> None:
        self.history: deque[float] = deque()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Record one iteration, and with ``verbose`` print it to standard error."""
        gain = log_prob - self.history[-1] if self.history else float("nan")
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            print(
                self._template.format(iter=self.iter, log_prob=log_prob, delta=gain),
                file=sys.stderr,
            )

    @property
    def converged(self) -> bool:
        """Whether the last gain was under ``tol``. Running out of iterations does not count."""
        return len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol

    def __repr__(self) -> str:
        return (
            f"ConvergenceMonitor(history={list(self.history)}, iter={self.iter}, "
            f"n_iter={self.n_iter}, tol={self.tol}, verbose={self.verbose})"
        )
