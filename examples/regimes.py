"""Calm and turbulent regimes in daily returns of the DAX."""

import os

import matplotlib.pyplot as plt
import pandas as pd

import hmmrs

dax = pd.read_csv(
    f"{os.environ['HMMRS_DATA']}/sequences/dax_daily.csv", index_col="date", parse_dates=True
)

fit = hmmrs.fit(
    dax["logret"], 3, hmmrs.StudentT, stationary=True, states=["crisis", "normal", "calm"]
)
print(fit)

figure, (top, bottom) = plt.subplots(2, figsize=(10, 5.5), sharex=True, layout="constrained")
hmmrs.plot.states(fit, dax["logret"], top, y=dax["close"])
hmmrs.plot.probabilities(fit, dax["logret"], bottom)
figure.savefig("regimes.png")
hmmrs.plot.graph(fit).figure.savefig("regimes-graph.png")

# Live use: one return at a time, in constant memory.
stream = fit.model.stream()
stream.extend(dax["logret"])
print("after a fall of 5%:", stream.update(-0.05).round(3))
