"""Whose face is this? An image becomes a sequence of strips, from the hair down to the chin.

The images are from the Olivetti Research Laboratory.
"""

import os

import numpy as np
from scipy.fft import dctn
from sklearn.model_selection import GridSearchCV

import hmmrs

faces = np.load(f"{os.environ['HMMRS_DATA']}/sequences/orl_faces.npz")
train = faces["shot"] <= 5

# Overlapping strips of ten rows, each reduced to its lowest spatial frequencies.
strips = np.lib.stride_tricks.sliding_window_view(faces["images"], 10, axis=1)[:, ::2]
features = dctn(strips.astype(float), axes=(2, 3), norm="ortho")[:, :, :6, :5].reshape(400, -1, 30)

# The options are chosen by cross-validation on shots 1 to 5.
classifier = hmmrs.SequenceClassifier(topology="left-right", covariance="diag", restarts=1, seed=0)
search = GridSearchCV(classifier, {"n_states": [5, 10]})
search.fit(features[train], faces["subject"][train])
print(search.best_params_)
print(f"accuracy {search.score(features[~train], faces['subject'][~train]):.1%}")
