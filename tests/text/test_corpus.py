"""The readers, on files as people save them."""

import gzip

import pytest

from hmmrs.corpus import Entry, parse_dictionary, read_dictionary, read_segmented, read_tagged

WORDS = [["我们", "喝", "1/2", "杯"], ["好", "茶"]]
TAGS = [["PRON", "VERB", "NUM", "NOUN"], ["ADJ", "NOUN"]]
PAIRS = [list(zip(*pair, strict=True)) for pair in zip(WORDS, TAGS, strict=True)]


def conllu(pairs):
    rows = [
        f"{n}\t{word}\t_\t{tag}\t{tag[0]}" + "\t_" * 5 for n, (word, tag) in enumerate(pairs, 1)
    ]
    extra = ["1-2\t我们喝" + "\t_" * 8, "1.1\t了" + "\t_" * 8]
    return "\n".join(["# text = ...", extra[0], rows[0], extra[1], *rows[1:], "", ""])


CORPORA = {
    "words": "".join(" ".join(words) + "\n" for words in WORDS),
    "tagged": "".join(" ".join(map("/".join, pairs)) + "\n" for pairs in PAIRS),
    "conllu": "".join(map(conllu, PAIRS)),
}
SAVED = {
    "clean": lambda text: text,
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t"),
    "wide spaces": lambda text: text.replace(" ", "\u3000"),
    "double spaces": lambda text: text.replace(" ", "  "),
    "padded": lambda text: text.replace("\n", "  \n "),
}


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "sample.txt"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", CORPORA)
def test_a_corpus_however_it_was_saved(write, layout, saved):
    path = write(SAVED[saved](CORPORA[layout]))
    assert read_segmented(path) == WORDS
    if layout != "words":
        assert read_tagged(path) == PAIRS


@pytest.mark.parametrize("saved", SAVED)
def test_a_dictionary_however_it_was_saved(write, saved):
    assert read_dictionary(write(SAVED[saved]("绿茶\n红茶 5\n白茶 n\n黑茶 5 n\n"))) == [
        Entry("绿茶"),
        Entry("红茶", 5),
        Entry("白茶", None, "n"),
        Entry("黑茶", 5, "n"),
    ]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("Blue Kettle", Entry("Blue Kettle")),
        ("ice tea", Entry("ice tea")),
        ("ice tea 5", Entry("ice tea", 5)),
        ("ice tea nz", Entry("ice tea", None, "nz")),
        ("ice tea 5 drink", Entry("ice tea", 5, "drink")),
        ("冰 茶 drink", Entry("冰 茶", None, "drink")),
        ("Route 66", Entry("Route", 66)),
        ("Route 66\t", Entry("Route 66")),
        ("Route 66\t3\tns", Entry("Route 66", 3, "ns")),
        ("绿茶\t\tn", Entry("绿茶", None, "n")),
        ("绿茶\tn\t7", Entry("绿茶", 7, "n")),
        ("鸿蒙 2.0", Entry("鸿蒙 2.0")),
        ("996", Entry("996")),
        ("n", Entry("n")),
    ],
)
def test_dictionary_lines(line, entry):
    assert parse_dictionary([line]) == [entry]


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("read", [read_segmented, read_dictionary])
def test_other_encodings_must_be_named(write, read, encoding):
    expected = read(write("tea\n今天 5\n"))
    path = write("tea\n今天 5\n", encoding)
    with pytest.raises(ValueError, match=r"sample\.txt, line \d: .*encoding="):
        read(path)
    assert read(path, encoding=encoding) == expected


def test_gzip_whole_and_cut_short(tmp_path):
    path, packed = tmp_path / "corpus.gz", gzip.compress(CORPORA["conllu"].encode())
    path.write_bytes(packed)
    assert read_tagged(path, column="xpos")[1] == [("好", "A"), ("茶", "N")]
    for damaged in [packed[:-9], b"plain text"]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="not a whole gzip file"):
            read_segmented(path)


def test_peoples_daily_numbers_and_brackets(write):
    path = write("19990101-01-001-001/m [绿茶/n 协会/n]nt 成立/v [/w ]/w\n")
    assert read_segmented(path) == [["绿茶", "协会", "成立", "[", "]"]]
    assert read_tagged(path)[0][1] == ("协会", "n")


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_segmented, "好/a 茶/n\n绿茶/n 水\n", "line 2: '水' is not of the form word/tag"),
        (read_segmented, CORPORA["conllu"] + "1\t茶\t_\n", "line 15: a CoNLL-U line has"),
        (read_segmented, "我们喜欢在茶馆里下棋喝茶\n", "does not look segmented"),
        (read_segmented, "绿\tB\n茶\tE\n", "a character and its label"),
        (read_tagged, "绿茶\n", "line 1: '绿茶' is not of the form"),
        (read_dictionary, "茶\n绿茶\t-5\n", "line 2: after the word and a tab"),
    ],
)
def test_a_wrong_layout_is_named(write, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(text))


def test_options_are_checked(write):
    path = write("a/b c/d\n")
    assert read_segmented(path, format="words") == [["a/b", "c/d"]]
    for option in ["format", "encoding"]:
        with pytest.raises(ValueError, match=f"{option} 'hex' is not"):
            read_segmented(path, **{option: "hex"})


def test_the_bakeoff_files(gold):
    msr = read_segmented(gold / "msr_test_gold.utf8")
    assert sum(map(len, msr)) == 106_873
    assert sum(map(len, read_segmented(gold / "msr_test_gold.gbk.txt", encoding="gbk"))) == 106_873
    assert read_segmented(gold / "pd1998_tagged.txt.gz") == read_segmented(
        gold / "pd1998_train.txt"
    )
