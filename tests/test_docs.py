"""Runs the Python blocks of each page, top to bottom, and checks its links."""

import inspect
import re
from pathlib import Path

import pytest

import hmmrs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, request, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.S | re.M):
        if "spark.createDataFrame" in block:
            names["spark"] = request.getfixturevalue("spark")
        exec(compile(block, page.name, "exec"), names)


def test_every_public_name_has_a_docstring():
    modules = [hmmrs, hmmrs.hmm, hmmrs.plot, hmmrs.jieba, hmmrs.spark]
    things = [getattr(module, name) for module in modules for name in module.__all__]
    things = [thing for thing in [*things, hmmrs.SequenceClassifier] if callable(thing)]
    for cls in filter(inspect.isclass, list(things)):
        members = (member for name, member in vars(cls).items() if not name.startswith("_"))
        things += [
            member
            for member in members
            if inspect.isroutine(member) or isinstance(member, property)
        ]
    assert [thing for thing in things if not thing.__doc__] == []
