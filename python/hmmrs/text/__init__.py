"""Word segmentation and tagging."""

from .._core.text import cut
from ._evaluation import Evaluation, Mistake
from ._segmenter import Mode, Segmenter
from ._tagger import Tagger

__all__ = ["Evaluation", "Mistake", "Mode", "Segmenter", "Tagger", "cut"]
