"""Runs every example, and holds the classifiers to their accuracy."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
LEAST_ACCURACY = {"speech": 97, "actions": 95, "faces": 87}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, request, tmp_path, monkeypatch, capsys):
    if "HMMRS_DATA" in example.read_text(encoding="utf-8"):
        monkeypatch.setenv("HMMRS_DATA", str(request.getfixturevalue("data")))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    output = capsys.readouterr().out
    assert output
    if example.stem in LEAST_ACCURACY:
        assert float(re.search(r"accuracy ([\d.]+)%", output)[1]) >= LEAST_ACCURACY[example.stem]
