"""pomegranate, on PyTorch in float64, for batches of equal length."""

import torch
from pomegranate.distributions import Categorical, Normal
from pomegranate.hmm import DenseHMM

from .common import main

torch.set_default_dtype(torch.float64)
torch.set_grad_enabled(False)


def operations(w):
    if not w.is_even or w.family not in ("categorical", "gaussian"):
        return {}

    def build():
        if w.family == "categorical":
            states = [Categorical(torch.tensor(row[None]), check_data=False) for row in w.probs]
        else:
            kind = "diag" if w.covariances.ndim == 2 else "full"
            pairs = zip(torch.tensor(w.means), torch.tensor(w.covariances), strict=True)
            states = [
                Normal(mean, covariance, covariance_type=kind, check_data=False)
                for mean, covariance in pairs
            ]
        # It insists on end probabilities. Even ones only add a constant to the log-likelihood.
        edges, starts, ends = map(torch.tensor, (w.transition, w.start, [1 / w.n] * w.n))
        return DenseHMM(states, edges, starts, ends, check_data=False).double()

    model, x = build(), torch.tensor(w.values).reshape(len(w.lengths), -1, w.d)
    ending = len(x) * torch.log(torch.tensor(w.n))
    return {
        "likelihood": (lambda: model.log_probability(x), lambda logs: logs.sum() + ending),
        "posterior": (lambda: model.predict_proba(x), lambda rows: rows[..., 0].sum()),
    }


main(operations)
