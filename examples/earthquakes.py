"""How many levels of activity are there in yearly counts of major earthquakes?"""

import os

import pandas as pd

import hmmrs

counts = pd.read_csv(f"{os.environ['HMMRS_DATA']}/sequences/earthquakes.csv", index_col="year")[
    "count"
]

choice = hmmrs.select(counts, range(1, 5), hmmrs.Poisson, stationary=True)
print(choice, choice.best, sep="\n\n")
print("expected in the next three years:", choice.best.model.forecast(counts, 3).mean.round(1))

hmmrs.plot.selection(choice).figure.savefig("earthquakes-selection.png")
hmmrs.plot.densities(choice.best, counts).figure.savefig("earthquakes-densities.png")
