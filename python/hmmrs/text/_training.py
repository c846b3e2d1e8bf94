"""What the trainers share on the Python side."""

import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

Method = Literal["crf", "counts"]

_MOST_EPOCHS = 1_000_000


def check_schedule(epochs: int, seed: int) -> None:
    """Refuse a number of epochs or a seed that is out of range."""
    for name, value, low, high in [
        ("epochs", epochs, 1, _MOST_EPOCHS),
        ("seed", seed, 0, 2**64 - 1),
    ]:
        try:
            in_range = low <= operator.index(value) <= high
        except TypeError:
            raise TypeError(f"{name} must be an int, not {value!r}") from None
        if not in_range:
            raise ValueError(f"{name} must be from {low} to {high}, not {value}")


def on_terminal() -> bool:
    """Whether someone is likely to be watching standard error."""
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[float], None] | None]:
    """A function that moves a bar to a share of the work, or ``None`` if none is shown."""
    if not (on_terminal() if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    layout = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1000, bar_format=layout) as bar:

        def move(done: float) -> None:
            bar.update(round(1000 * done) - bar.n)

        yield move
        move(1)
