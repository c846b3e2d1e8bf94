"""Accuracy and training, for the segmenter and the tagger."""

import random
import sys
import time
from functools import partial
from itertools import accumulate, pairwise

import jieba
import pycrfsuite
from nltk.tag.perceptron import PerceptronTagger
from runner import best_seconds
from speed import measured
from workloads import WORK, data, script

import hmmrs
from hmmrs.corpus import read_segmented, read_tagged

CRFSUITE_OPTIONS = {"max_iterations": 100, "c2": 0.1}
# People's Daily writes digits and letters in full width, and the PKU test set does not.
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
TEST_SETS = {
    "PKU": "research-only/pku_test_gold.utf8",
    "MSR": "research-only/msr_test_gold.utf8",
    "CityU": "research-only/cityu_test_gold.utf8",
    "GCDT": "open/gcdt_test.txt",
    "GSDSimp": "open/gsdsimp_test.txt",
}
TRAINING_SETS = {"PKU": "pd1998_train.txt", "MSR": "msr_train_part.txt"}


def score(cut, gold):
    """F1 in percent and crossing errors per 1,000 words, apart from hmmrs's own scorer."""
    right = given = found = crossings = 0
    for words in gold:
        wanted, got = (
            set(pairwise(accumulate(map(len, x), initial=0))) for x in (words, cut("".join(words)))
        )
        right, given, found = right + len(wanted), given + len(got), found + len(wanted & got)
        missed = wanted - got
        crossings += sum(
            any(a < c < b < d or c < a < d < b for c, d in missed) for a, b in got - wanted
        )
    return {"F1": 200 * found / (right + given), "crossings": 1000 * crossings / right}


def accuracy():
    """The embedded model and jieba."""
    jieba.setLogLevel(60)
    rows = {}
    for name, path in TEST_SETS.items():
        gold = read_segmented(data(f"chinese/{path}"))
        ours, own = score(hmmrs.cut, gold), hmmrs.Segmenter().evaluate(gold)
        assert (
            abs(ours["F1"] - 100 * own.f1) + abs(ours["crossings"] - own.crossings_per_1000) < 1e-9
        )
        both = [("hmmrs", ours), ("jieba", score(jieba.lcut, gold))]
        rows[name] = {
            f"{who} {key}": value for who, result in both for key, value in result.items()
        }
    return rows


def character_features(text):
    padded = f"^^{text.translate(NARROW)}$$"
    return [
        [f"{k}={padded[at + k]}" for k in range(5)]
        + [f"p{k}={padded[at + k : at + k + 2]}" for k in range(4)]
        for at in range(len(text))
    ]


def train_crfsuite(examples, model):
    trainer = pycrfsuite.Trainer(params=CRFSUITE_OPTIONS, verbose=False)
    for features, labels in examples:
        trainer.append(features, labels)
    trainer.train(str(model))


def open_crfsuite(model):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return tagger


def training(wanted=lambda name: True):
    """From a corpus on disk to a model on disk, each in a process of its own."""
    rows, model = {}, WORK / "trained.model"
    for name, file in TRAINING_SETS.items():
        corpus, gold = (
            data(f"chinese/research-only/{file}"),
            read_segmented(data(f"chinese/{TEST_SETS[name]}")),
        )
        for label, options in [
            ("hmmrs", []),
            ("hmmrs, embedded word list", ["--lexicon", "embedded"]),
            ("hmmrs, counts", ["--method", "counts"]),
        ]:
            if wanted(f"{name}: {label}"):
                usage = measured([script("hmmrs"), "train", corpus, "-o", model, *options])
                rows[f"{name}: {label}"] = {"F1": score(hmmrs.load(model), gold)["F1"]} | usage
        if wanted(f"{name}: CRFsuite"):
            usage, tagger = (
                measured([sys.executable, __file__, corpus, model]),
                open_crfsuite(model),
            )

            def cut(text, tagger=tagger):
                labels = tagger.tag(character_features(text))
                starts = [at for at, label in enumerate(labels) if at == 0 or label in "BS"]
                return [text[start:end] for start, end in pairwise([*starts, len(text)])]

            rows[f"{name}: CRFsuite"] = {"F1": score(cut, gold)["F1"]} | usage
    return rows


def word_features(words):
    lower = ["^", *map(str.lower, words), "$"]
    return [
        [
            f"w={lower[at]}",
            f"-1={lower[at - 1]}",
            f"+1={lower[at + 1]}",
            f"s1={word[-1:]}",
            f"s2={word[-2:]}",
            f"s3={word[-3:]}",
            f"p1={word[:1]}",
            f"p2={word[:2]}",
            f"shape={word.istitle():d}{word.isupper():d}{word.isdigit():d}",
        ]
        for at, word in enumerate(words, 1)
    ]


def tagging():
    """English parts of speech beside two peers, and Chinese ones."""
    english = [
        read_tagged(data(f"sequences/en_ewt-ud-{part}.conllu.gz")) for part in ("train", "test")
    ]
    chinese = read_tagged(data("chinese/research-only/pd1998_tagged.txt.gz"))
    tenth = len(chinese) // 10

    def crfsuite(train):
        columns = (zip(*sentence, strict=True) for sentence in train)
        train_crfsuite(
            ((word_features(words), tags) for words, tags in columns), WORK / "tags.model"
        )
        tagger = open_crfsuite(WORK / "tags.model")
        return lambda sentences: [tagger.tag(word_features(words)) for words in sentences]

    def perceptron(train):
        random.seed(0)
        (tagger := PerceptronTagger(load=False)).train(list(train))
        return lambda sentences: [[tag for _, tag in tagger.tag(words)] for words in sentences]

    def ours(train, method="crf"):
        tag = hmmrs.Tagger.train(train, method=method, progress=False).tag
        return lambda sentences: list(map(tag, sentences))

    rows = {}
    for name, make, (train, test) in [
        ("EWT: python-crfsuite", crfsuite, english),
        ("EWT: NLTK perceptron", perceptron, english),
        ("EWT: hmmrs tag", ours, english),
        (
            "EWT: hmmrs tag_batch",
            lambda train: hmmrs.Tagger.train(train, progress=False).tag_batch,
            english,
        ),
        ("EWT: hmmrs tag, counts", lambda train: ours(train, "counts"), english),
        ("People's Daily: hmmrs tag", ours, (chinese[:-tenth], chinese[-tenth:])),
    ]:
        start = time.perf_counter()
        tag_all, seconds = make(train), time.perf_counter() - start
        sentences = [[word for word, _ in sentence] for sentence in test]
        tags = [tag for sentence in test for _, tag in sentence]
        given = [tag for sentence in tag_all(sentences) for tag in sentence]
        rows[name] = {
            "accuracy": 100 * sum(a == b for a, b in zip(tags, given, strict=True)) / len(tags),
            "thousand words a second": len(tags) / 1e3 / best_seconds(partial(tag_all, sentences)),
            "seconds to train": seconds,
        }
    return rows


def labels(words):
    return [
        label
        for word in words
        for label in ("B" + "M" * (len(word) - 2) + "E" if word[1:] else "S")
    ]


if __name__ == "__main__":
    train_crfsuite(
        ((character_features("".join(w)), labels(w)) for w in read_segmented(sys.argv[1])),
        sys.argv[2],
    )
