"""Fast, exact hidden Markov models, and a Chinese word segmenter built on them."""

from importlib import import_module

from ._core import ImpossibleSequence, __version__, get_threads, set_threads, simd_level
from ._settings import apply_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._files import load
    from .text import Segmenter, Tagger, cut

# Names load on first use, so that a program that only cuts text never imports NumPy.
_HOMES = {
    "load": "_files",
    "Segmenter": "text",
    "Tagger": "text",
    "cut": "text",
}
_SUBMODULES = ("corpus", "hmm", "jieba", "plot", "spark")

__all__ = [
    "ImpossibleSequence",
    "Segmenter",
    "Tagger",
    "__version__",
    "cut",
    "get_threads",
    "load",
    "set_threads",
    "simd_level",
]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'hmmrs' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]


apply_environment()
