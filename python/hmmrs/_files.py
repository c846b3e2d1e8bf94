"""Opening saved files of any kind."""

import os
from importlib import import_module
from typing import Any

from ._core import read_model

_CLASSES = {
    "hmm": ("models", "HMM"),
    "markov-chain": ("models", "MarkovChain"),
    "segmenter": ("text", "Segmenter"),
    "tagger": ("text", "Tagger"),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model, Markov chain, segmenter or tagger written by its ``save``.

    The file holds numbers and text alone, so opening it runs no code. A damaged file, or one from
    a newer format version, raises ``ValueError``.
    """
    try:
        kind, data = read_model(path)
        if kind not in _CLASSES:
            raise ValueError(f"this version of hmmrs does not know models of kind {kind!r}")
        module, name = _CLASSES[kind]
        return getattr(import_module(f".{module}", __package__), name)._from_bytes(data)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
