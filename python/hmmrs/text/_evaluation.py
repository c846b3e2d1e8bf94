"""The result of scoring a segmenter."""

from typing import NamedTuple


class Mistake(NamedTuple):
    """A stretch of text that was cut wrongly, and how many times."""

    gold: tuple[str, ...]
    predicted: tuple[str, ...]
    times: int

    def __str__(self) -> str:
        return f"{self.times:6}  {'/'.join(self.gold)}  was cut as  {'/'.join(self.predicted)}"


class Evaluation(NamedTuple):
    """How a segmenter's words compare with a corpus's, span by span. Rates are fractions."""

    precision: float
    recall: float
    f1: float
    oov_recall: float
    """The recall of words that are not in the segmenter's word list; 1 if there are none."""
    oov_rate: float
    """The share of the corpus's words that are not in the word list."""
    crossing_errors: int
    """Predicted words that overlap a right word with neither holding the other."""
    words: int
    """How many words the corpus has."""
    mistakes: tuple[Mistake, ...]
    """The most frequent mistakes, as many as were asked for."""

    @property
    def crossings_per_1000(self) -> float:
        """Crossing errors for each 1,000 words of the corpus."""
        return 1000 * self.crossing_errors / self.words

    def __str__(self) -> str:
        lines = [
            f"words            {self.words}",
            f"precision        {self.precision:.2%}",
            f"recall           {self.recall:.2%}",
            f"F1               {self.f1:.2%}",
            f"unseen words     {self.oov_rate:.2%}",
            f"their recall     {self.oov_recall:.2%}",
            f"crossing errors  {self.crossing_errors} ({self.crossings_per_1000:.2f} per 1,000)",
        ]
        return "\n".join([*lines, *map(str, self.mistakes)])
