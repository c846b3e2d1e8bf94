"""Markov chains and hidden Markov models."""

from .._core.models import Counts, Stream
from .chain import MarkovChain
from .model import HMM
from .results import Forecast, Sample, ScoredPath

__all__ = ["HMM", "Counts", "Forecast", "MarkovChain", "Sample", "ScoredPath", "Stream"]
