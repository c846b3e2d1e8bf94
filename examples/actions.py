"""Standing, walking, running or badminton, from a smart watch's six sensors."""

import os

import pandas as pd
from sklearn.model_selection import GridSearchCV

import hmmrs


def read(part):
    table = pd.read_csv(f"{os.environ['HMMRS_DATA']}/sequences/basic_motions_{part}.csv")
    recordings = hmmrs.Batch(table.drop(columns=["activity", "t"]), by="sequence")
    return recordings, table.groupby("sequence", sort=False)["activity"].first()


# The options are chosen by cross-validation on the training recordings.
options = {"n_states": [2, 3, 5], "covariance": ["diag", "full"]}
search = GridSearchCV(hmmrs.SequenceClassifier(seed=0), options, scoring="neg_log_loss").fit(
    *read("train")
)
print(search.best_params_)
print(f"accuracy {search.best_estimator_.score(*read('test')):.1%}")
