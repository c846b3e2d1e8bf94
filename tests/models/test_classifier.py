import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from hmmrs import HMM, Batch, Categorical, Gaussian, SequenceClassifier

from .reference import G

# The same values as G, in another order.
RESTLESS = HMM(G.start, [[0.2, 0.8], [0.8, 0.2]], G.emission)
SEQUENCES = [x for model in (G, RESTLESS) for x in model.sample(range(20, 40), seed=0).observations]
LABELS = ["steady"] * 20 + ["restless"] * 20


def test_follows_scikit_learn():
    classifier = SequenceClassifier(2, seed=0)
    assert is_classifier(classifier)
    with pytest.raises(NotFittedError):
        classifier.predict(SEQUENCES)
    for sequences in (SEQUENCES, Batch(SEQUENCES)):
        assert cross_val_score(classifier, sequences, LABELS, cv=2).min() >= 0.95
    fitted = pickle.loads(pickle.dumps(clone(classifier).fit(SEQUENCES, LABELS)))
    probabilities = fitted.predict_proba([*SEQUENCES, []])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(probabilities[-1], 0.5)
    assert_array_equal(
        fitted.classes_[probabilities[:-1].argmax(axis=1)], fitted.predict(SEQUENCES)
    )


def test_symbols_that_a_class_or_the_training_data_lacks():
    classifier = SequenceClassifier(1, Categorical).fit(
        ["aaab", "abaa", "cccb", "bccc"], [0, 0, 1, 1]
    )
    assert classifier.predict(["aacaa", "ccxa"]).tolist() == [0, 1]


def test_unknown_symbols_among_mixed_columns():
    classifier = SequenceClassifier(1, [Gaussian, Categorical])
    classifier.fit([[(0.0, "a"), (1.0, "a")], [(8.0, "b"), (9.0, "b")]], [0, 1])
    assert classifier.predict([[(8.5, "z")]]).tolist() == [1]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="40 sequences"):
        SequenceClassifier().fit(SEQUENCES, [0, 1])
    with pytest.raises(ValueError, match=r"class 1: .*inf at position 1"):
        SequenceClassifier(1).fit([[1.0, 2.0], [0, np.inf]], [0, 1])
