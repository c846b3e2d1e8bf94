"""Four ways to get a segmenter for one corpus's standard, scored on sentences held out."""

import os
from pathlib import Path

from hmmrs import Segmenter
from hmmrs.corpus import read_segmented

sentences = read_segmented(
    Path(os.environ["HMMRS_DATA"]) / "chinese/research-only/msr_train_part.txt"
)
train, held_out = sentences[:-2000], sentences[-2000:]

segmenters = {
    "the classical HMM": Segmenter.train(train, method="counts"),
    "the embedded model": Segmenter(),
    "adapted with 300 sentences": Segmenter().adapt(train[:300]),
    "trained on all": Segmenter.train(train, lexicon="embedded"),
}
for name, segmenter in segmenters.items():
    words = "/".join(segmenter.cut("这是一个非常好的方案！"))
    print(f"{name:28} F1 {segmenter.evaluate(held_out).f1:.1%}  {words}")

print(segmenters["trained on all"].evaluate(held_out, mistakes=5))
