"""jieba's tokenising interface on the embedded model: ``from hmmrs import jieba``.

Part-of-speech tagging (``posseg``) and keyword extraction (``analyse``) are absent.
"""

import logging
from importlib import import_module

from ._tokenizer import Tokenizer

__all__ = [
    "Tokenizer",
    "add_word",
    "cut",
    "cut_for_search",
    "default_logger",
    "del_word",
    "disable_parallel",
    "dt",
    "enable_parallel",
    "get_FREQ",
    "initialize",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "setLogLevel",
    "set_dictionary",
    "suggest_freq",
    "tokenize",
]

default_logger = logging.getLogger(__name__)

dt = Tokenizer()
"""The tokenizer that the module's functions belong to."""

add_word = dt.add_word
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_FREQ = dt.get_FREQ
initialize = dt.initialize
lcut = dt.lcut
lcut_for_search = dt.lcut_for_search
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize


def setLogLevel(log_level: int | str) -> None:
    """Set the level of ``default_logger``, to which nothing is written."""
    default_logger.setLevel(log_level)


def enable_parallel(processnum: int | None = None) -> None:
    """Do nothing: a long text already uses every core."""


def disable_parallel() -> None:
    """Do nothing. ``hmmrs.set_threads(1)`` keeps to one core."""


def __getattr__(name: str) -> object:
    if name in ("analyse", "posseg"):
        try:
            import_module(f".{name}", __name__)
        except ImportError as absent:
            raise AttributeError(str(absent)) from None
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
