"""Stretches rich in G and C in the genome of phage lambda."""

import os
from pathlib import Path

import numpy as np

import hmmrs

lines = Path(os.environ["HMMRS_DATA"], "sequences/lambda_phage.fasta").read_text().splitlines()
genome = "".join(lines[1:])

guess = hmmrs.HMM(
    start=[0.5, 0.5],
    transition=[[0.9998, 0.0002], [0.0003, 0.9997]],
    emission=hmmrs.Categorical(
        [[0.27, 0.21, 0.20, 0.32], [0.25, 0.25, 0.30, 0.20]], symbols="ACGT"
    ),
    states=["AT-rich", "GC-rich"],
)
fit = hmmrs.fit(genome, init=guess)
print(fit)

path = fit.model.viterbi(genome).states
for start in [0, *np.flatnonzero(path[1:] != path[:-1]) + 1]:
    print(f"{start:>6} {path[start]}")
