"""Which of nine speakers said this vowel? One model for each speaker, on cepstra."""

import os

import pandas as pd

import hmmrs


def read(part):
    table = pd.read_csv(f"{os.environ['HMMRS_DATA']}/sequences/japanese_vowels_{part}.csv")
    utterances = hmmrs.Batch(table.drop(columns=["speaker", "t"]), by="utterance")
    return utterances, table.groupby("utterance", sort=False)["speaker"].first()


classifier = hmmrs.SequenceClassifier(seed=0).fit(*read("train"))
print(f"accuracy {classifier.score(*read('test')):.1%}")
