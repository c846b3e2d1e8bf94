"""Boxes and balls, and why the forward pass is needed."""

import itertools
import math

from hmmrs import HMM, Categorical

boxes = HMM(
    start=[0.2, 0.4, 0.4],
    transition=[[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]],
    emission=Categorical([[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]], symbols=["red", "white"]),
    states=["A", "B", "C"],
)
balls = ["red", "white", "red"]

# The probability of the balls is a sum over every way to choose the boxes.
paths = list(itertools.product(boxes.states, repeat=len(balls)))
total = sum(math.exp(boxes.path_log_prob(balls, path)) for path in paths)
print(f"sum over {len(paths)} paths: {total:.6f}")

# The forward pass shares the work among paths with the same last box.
print(f"forward pass: {math.exp(boxes.log_likelihood(balls)):.6f}")

many = boxes.sample(100, seed=7).observations
print(f"100 balls have {3**100:.0e} paths, but take the forward pass {9 * 100} products:")
print(f"log-likelihood {boxes.log_likelihood(many):.2f}")

for path, log_prob in boxes.best_paths(balls, 3):
    print(" ".join(path), f"{math.exp(log_prob):.5f}")
