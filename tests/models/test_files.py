"""Saved models: files of each format version keep opening, and damaged ones are refused."""

import json
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import hmmrs

from .reference import C, G

FILES = Path(__file__).parent / "files"


def test_format_version_1_still_opens():
    model = hmmrs.load(FILES / "hmm-1.hmmrs")
    assert [type(part).__name__ for part in model.emission.emissions] == [
        "Categorical",
        "Gaussian",
        "Poisson",
        "StudentT",
        "GaussianMixture",
        "Multinomial",
        "Autoregressive",
    ]
    x = [["晴", 0, 1, 2, 0.5, -1, 3, 1, 0.2], ["雨", 3, 2, 7, 4.0, 5, 0, 4, 1.1]]
    assert model.log_likelihood(x) == pytest.approx(-18.348883432088964, rel=1e-12)
    assert model.viterbi(x).states.tolist() == ["dry", ("wet", 2)]
    chain = hmmrs.load(FILES / "chain-1.hmmrs")
    assert np.exp(chain.log_likelihood("aab")) == pytest.approx(0.25 * 0.9 * 0.1)


def resigned(data, edit):
    """The file with its header edited, under a checksum that fits."""
    (size,) = struct.unpack("<Q", data[:8])
    header = json.loads(data[8 : 8 + size])
    inner = json.loads(header["__metadata__"]["hmmrs"])
    edit(header, inner)
    header["__metadata__"]["hmmrs"] = json.dumps(inner)
    text = json.dumps(header, separators=(",", ":")).encode()
    body = struct.pack("<Q", len(text)) + text + data[8 + size : -4]
    return body + struct.pack("<I", zlib.crc32(body))


def test_every_truncation_and_every_altered_byte_is_refused(tmp_path):
    data, path = (FILES / "chain-1.hmmrs").read_bytes(), tmp_path / "damaged"
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged: .*(damaged|not a model file)"):
                hmmrs.load(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda _, inner: inner.update(version=2), "format version 2.*upgrade"),
        (lambda _, inner: inner.update(kind="teapot"), "teapot"),
        (lambda header, _: header["start"].update(shape=[2**60]), "damaged"),
        (
            lambda _, inner: inner["fields"]["emission"]["parts"][0]["shapes"].update(
                probs=[2**40, 2**40]
            ),
            "damaged",
        ),
        (lambda _, inner: inner["fields"].update(names='{"states": ["one"]}'), "damaged"),
        (lambda _, inner: inner["fields"].update(names="[]"), "damaged"),
    ],
)
def test_a_misleading_header_is_refused(tmp_path, edit, message):
    (tmp_path / "edited").write_bytes(resigned((FILES / "hmm-1.hmmrs").read_bytes(), edit))
    with pytest.raises(ValueError, match=message):
        hmmrs.load(tmp_path / "edited")


@pytest.mark.skipif(os.name == "nt", reason="limits on file size are a Unix feature")
def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    import resource

    path = tmp_path / "model"
    C.save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            G.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert repr(hmmrs.load(path)) == repr(C)
    assert list(tmp_path.iterdir()) == [path]


def test_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    C.save("模型")
    assert repr(hmmrs.load("模型")) == repr(C)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        C.save("nowhere/model")
    with pytest.raises(FileNotFoundError, match="absent"):
        hmmrs.load("absent")
