"""dynamax's recursions in float64, under jit and vmap. Compiling is not timed."""

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import (
    CategoricalHMM,
    hmm_filter,
    hmm_posterior_mode,
    hmm_two_filter_smoother,
)
from jax.scipy import special

from .common import main

jax.config.update("jax_enable_x64", True)


def operations(w):
    # Ragged sequences are padded with steps that carry no evidence.
    real = np.arange(w.lengths.max()) < w.lengths[:, None]
    padded = np.zeros((*real.shape, w.d), w.values.dtype)
    padded[real] = w.values
    start, transition, x = map(jnp.asarray, (w.start, w.transition, padded))

    def each(recursion, start, transition, x):
        logs = w.log_densities(x, jnp, special)
        logs = logs if w.is_even else logs * real[..., None]
        if len(logs) == 1:
            return jax.tree.map(lambda part: part[None], recursion(start, transition, logs[0]))
        return jax.vmap(recursion, (None, None, 0))(start, transition, logs)

    def iterate(start, transition, x):
        smoothed = each(hmm_two_filter_smoother, start, transition, x)
        moves = smoothed.trans_probs.sum(axis=0)
        return moves / moves.sum(axis=1, keepdims=True), w.moments(
            x.reshape(-1, w.d), smoothed.smoothed_probs.reshape(-1, w.n), jnp
        )

    def path_log_prob(paths):
        logs = np.take_along_axis(
            np.asarray(w.log_densities(x, jnp, special)), np.asarray(paths)[..., None], axis=2
        )
        return (
            np.log(w.start[paths[:, 0]]).sum()
            + np.log(w.transition[paths[:, :-1], paths[:, 1:]]).sum()
            + logs.sum()
        )

    if w.family == "categorical":
        model = CategoricalHMM(w.n, 1, w.probs.shape[1])
        parameters, _ = model.initialize(
            initial_probs=start,
            transition_matrix=transition,
            emission_probs=jnp.asarray(w.probs)[:, None, :],
        )

    def sample(_start, _transition, x):
        keys = jax.random.split(jax.random.key(x[0, 0, 0]), len(w.lengths))
        return jax.vmap(lambda key: model.sample(parameters, key, int(w.lengths[0])))(keys)

    table = {
        "likelihood": (lambda *args: each(hmm_filter, *args).marginal_loglik, np.sum),
        "posterior": (
            lambda *args: each(hmm_two_filter_smoother, *args).smoothed_probs,
            lambda rows: np.asarray(rows)[real][:, 0].sum(),
        ),
    }
    if w.is_even:
        table["viterbi"] = (lambda *args: each(hmm_posterior_mode, *args), path_log_prob)
        table["em"] = (iterate, lambda result: result[0][0, 0])
        if w.family == "categorical":
            table["sample"] = (sample, lambda drawn: drawn[0].size)

    def compiled(function):
        call = jax.jit(function).lower(start, transition, x).compile()
        return lambda: jax.block_until_ready(call(start, transition, x))

    return {name: (compiled(function), answer) for name, (function, answer) in table.items()}


main(operations)
