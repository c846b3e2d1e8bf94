"""Plain NumPy. Sequences of equal length step together, so each step is one matrix product."""

import numpy as np
from scipy import special

from .common import main


def operations(w):
    if not w.is_even:
        return {}
    count, steps = len(w.lengths), w.lengths[0]
    x, rng = w.values.reshape(count, steps, w.d), np.random.default_rng(0)

    def logs():
        return np.ascontiguousarray(w.log_densities(x, np, special).transpose(1, 0, 2))

    def forward():
        if w.family == "categorical":
            scores, offset = np.ascontiguousarray(w.probs.T)[x[..., 0].T], 0
        else:
            top = (scores := logs()).max(axis=2, keepdims=True)
            scores, offset = np.exp(scores - top), top.sum()
        alpha, totals, ahead = np.empty_like(scores), np.empty((steps, count, 1)), w.start
        for t in range(steps):
            joint = ahead * scores[t]
            totals[t] = joint.sum(axis=1, keepdims=True)
            ahead = np.divide(joint, totals[t], out=alpha[t]) @ w.transition
        return scores, alpha, totals, offset + np.log(totals).sum()

    def smooth():
        scores, alpha, totals, _ = forward()
        scores /= totals
        beta = np.ones_like(alpha)
        for t in range(steps - 1, 0, -1):
            scores[t] *= beta[t]
            np.matmul(scores[t], w.transition.T, out=beta[t - 1])
        return alpha, scores, alpha * beta

    def iterate():
        alpha, ahead, gamma = smooth()
        moves = w.transition * (alpha[:-1].reshape(-1, w.n).T @ ahead[1:].reshape(-1, w.n))
        return moves / moves.sum(axis=1, keepdims=True), w.moments(
            x.transpose(1, 0, 2).reshape(-1, w.d), gamma.reshape(-1, w.n), np
        )

    def viterbi():
        delta, incoming = logs(), np.log(w.transition.T.copy())
        delta[0] += np.log(w.start)
        for t in range(1, steps):
            delta[t] += (delta[t - 1][:, None, :] + incoming).max(axis=2)
        path = [delta[-1].argmax(axis=1)]
        for t in range(steps - 2, -1, -1):
            path.append((delta[t] + incoming[path[-1]]).argmax(axis=1))
        return path, delta[-1].max(axis=1).sum()

    def sample():
        rows = np.vstack([w.transition, w.start]).cumsum(axis=1)[:, :-1]
        states, draws, state = (
            np.empty((steps, count), int),
            rng.random((steps, count, 1)),
            np.full(count, w.n),
        )
        for t in range(steps):
            states[t] = state = (rows[state] < draws[t]).sum(axis=1)
        if w.family == "categorical":
            return (w.probs.cumsum(axis=1)[states] < rng.random((steps, count, 1))).sum(axis=2)
        return (
            w.means[states]
            + np.sqrt(w.covariances)[states] * rng.standard_normal((steps, count, w.d))
        )[..., 0]

    can_sample = w.family == "categorical" or (w.family == "gaussian" and w.covariances.ndim == 2)
    return {
        "likelihood": (forward, lambda result: result[3]),
        "viterbi": (viterbi, lambda result: result[1]),
        "posterior": (smooth, lambda result: result[2][..., 0].sum()),
        "em": (iterate, lambda result: result[0][0, 0]),
        **({"sample": (sample, np.size)} if can_sample else {}),
    }


with np.errstate(all="ignore"):
    main(operations)
