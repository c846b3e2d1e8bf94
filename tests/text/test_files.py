"""Saved segmenters and taggers."""

import json
import pickle
import random
import struct
import zlib
from pathlib import Path

import pytest

import hmmrs

from .samples import CORPUS, LINES, TAGGED

FILES = Path(__file__).parent / "files"


def test_a_saved_segmenter_is_the_same_segmenter(any_seg, tmp_path):
    any_seg.save(tmp_path / "first")
    loaded = hmmrs.load(tmp_path / "first")
    assert loaded.cut_batch(LINES, "search") == any_seg.cut_batch(LINES, "search")
    assert pickle.loads(pickle.dumps(any_seg)).cut_batch(LINES) == any_seg.cut_batch(LINES)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_files_of_the_first_format_version_give_the_same_answers():
    text = "他们在图书馆喝Blue Kettle的绿茶。"
    expected = ["他们", "在", "图书馆", "喝", "Blue Kettle", "的", "绿", "茶", "。"]
    assert hmmrs.load(FILES / "segmenter.hmmrs").cut(text) == expected
    counted = hmmrs.load(FILES / "counts.hmmrs")
    assert counted.cut("我们喜欢下棋。") == ["我们", "喜欢", "下棋", "。"]
    assert counted.to_hmm().start.tolist() == pytest.approx([7 / 8, 0, 0, 1 / 8])
    tags = hmmrs.load(FILES / "tagger.hmmrs").tag(["the", "foxes", "painted", "brightly"])
    assert tags == ["DET", "NOUN", "VERB", "ADV"]


def saved(kind):
    if kind == "tagger":
        return hmmrs.Tagger.train(TAGGED)
    return hmmrs.Segmenter.train(CORPUS, method=kind).with_words({"红茶": 5, "a b": None})


@pytest.mark.parametrize("kind", ["crf", "counts", "tagger"])
def test_a_file_cut_short_or_altered_is_refused(tmp_path, kind):
    saved(kind).save(path := tmp_path / "model")
    whole = path.read_bytes()
    for damaged in [whole[:-1], whole[:50], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="model: the model file is damaged"):
            hmmrs.load(path)


@pytest.mark.parametrize("kind", ["crf", "counts", "tagger"])
def test_a_forged_file_with_a_right_checksum_is_refused_or_works(tmp_path, kind):
    saved(kind).save(path := tmp_path / "model")
    whole, choose = path.read_bytes(), random.Random(0)
    body = 8 + struct.unpack_from("<Q", whole)[0]
    arrays = [
        entry["data_offsets"] for entry in json.loads(whole[8:body]).values() if "dtype" in entry
    ]
    regions = [(8, body), *((body + start, body + end) for start, end in arrays if end > start)]
    refused = 0
    for _ in range(400):
        forged, region = bytearray(whole), choose.choice(regions)
        for _ in range(choose.choice([1, 1, 20])):
            forged[choose.randrange(*region)] = choose.choice([0, 1, 57, 127, 128, 255])
        path.write_bytes(forged[:-4] + struct.pack("<I", zlib.crc32(forged[:-4])))
        try:
            model = hmmrs.load(path)
        except ValueError:
            refused += 1
        else:
            if kind == "tagger":
                assert len(model.tag(["the", "foxes", "sleep"])) == 3
            else:
                text = "".join([*LINES, *map("".join, CORPUS)])
                assert "".join(model.with_words({"茶馆里": 9}).cut(text)) == text
                assert model.cut(text, "search")
                assert pickle.loads(pickle.dumps(model)).cut(text) == model.cut(text)
    assert 0 < refused < 400
