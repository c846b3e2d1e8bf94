"""Fast, exact hidden Markov models, and a Chinese word segmenter built on them."""

from importlib import import_module

from ._core import ImpossibleSequence, __version__, get_threads, set_threads, simd_level
from ._settings import apply_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._files import load
    from .classifier import SequenceClassifier as SequenceClassifier
    from .emissions import (
        Autoregressive,
        Categorical,
        Emission,
        Gaussian,
        GaussianMixture,
        Independent,
        Multinomial,
        Poisson,
        StudentT,
    )
    from .learning import Fit, Selection, fit, select
    from .models import HMM, Counts, Forecast, MarkovChain, Sample, ScoredPath, Stream
    from .sequences import Batch
    from .text import Segmenter, Tagger, cut

# Names load on first use, so that a program that only cuts text never imports NumPy.
_MODULES = {
    "_files": "load",
    "classifier": "SequenceClassifier",
    "emissions": "Autoregressive Categorical Emission Gaussian GaussianMixture Independent "
    "Multinomial Poisson StudentT",
    "learning": "Fit Selection fit select",
    "models": "HMM Counts Forecast MarkovChain Sample ScoredPath Stream",
    "sequences": "Batch",
    "text": "Segmenter Tagger cut",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_SUBMODULES = ("corpus", "hmm", "jieba", "plot", "spark")

# SequenceClassifier is left out, since `import *` must work without scikit-learn.
__all__ = [
    "HMM",
    "Autoregressive",
    "Batch",
    "Categorical",
    "Counts",
    "Emission",
    "Fit",
    "Forecast",
    "Gaussian",
    "GaussianMixture",
    "ImpossibleSequence",
    "Independent",
    "MarkovChain",
    "Multinomial",
    "Poisson",
    "Sample",
    "ScoredPath",
    "Segmenter",
    "Selection",
    "Stream",
    "StudentT",
    "Tagger",
    "__version__",
    "cut",
    "fit",
    "get_threads",
    "load",
    "select",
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
    return sorted({*__all__, *_HOMES, *_SUBMODULES})


apply_environment()
