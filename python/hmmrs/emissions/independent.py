"""Several emissions side by side."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._checks import whole
from .._core import models as core
from ..sequences import Lengths, as_array
from ..sequences.arrays import widen_gaps
from .base import Builtin, Emission
from .custom import adopt


def _split(x: Any, widths: Sequence[int]) -> Iterator[NDArray[Any]]:
    """Groups of columns, from left to right."""
    table = widen_gaps(as_array(x), sum(widths))
    if table.ndim == 1 and sum(widths) == 1:
        table = table.reshape(len(table), sum(widths))
    if table.shape[1:] != (sum(widths),):
        raise ValueError(
            f"the observations have the shape {table.shape}, but from position 0 on, each step "
            f"needs {sum(widths)} features"
        )
    for end, width in zip(np.cumsum(widths), widths, strict=True):
        yield table[:, end - 1] if width == 1 else table[:, end - width : end]


class Independent(Builtin, family="independent"):
    """Groups of columns that are independent given the state.

    Each of ``emissions`` takes as many columns, from left to right, as it has features.
    """

    _scalar = False

    def __init__(self, emissions: Iterable[Emission]) -> None:
        if not isinstance(emissions, Iterable):
            raise TypeError(f"emissions must be a list of emissions, not {emissions!r:.60}")
        self._join([adopt(emission) for emission in emissions])
        self._native = core.Emission.independent([part._native for part in self._parts])

    def _join(self, parts: list[Builtin]) -> None:
        self._parts, self._widths = parts, [part.n_features for part in parts]
        self._whole = all(part._whole for part in parts)

    @property
    def emissions(self) -> tuple[Emission, ...]:
        """The emissions, from left to right."""
        return tuple(part._public() for part in self._parts)

    @classmethod
    def template(cls, x: Any, n_states: int, *, families: Sequence[Any] = ()) -> Self:
        """``families`` has a family for each column, or ``(family, columns)`` or
        ``(family, columns, options)`` for a group of them.
        """
        if not families:
            raise TypeError(
                "to fit mixed columns, pass a list of families, such as [Gaussian, Categorical]"
            )
        groups: list[Any] = [
            (*entry, {})[:3] if isinstance(entry, tuple) else (entry, 1, {}) for entry in families
        ]
        for group in groups:
            if len(group) != 3 or not (
                isinstance(group[0], type) and issubclass(group[0], Emission)
            ):
                raise TypeError(
                    "each entry of family must be a class, such as Gaussian, or (class, "
                    f"columns), not {group[0]!r:.60}"
                )
        columns = _split(x, [whole("columns", width, 1) for _, width, _ in groups])
        return cls(
            family.template(part, n_states, **options)
            for (family, _, options), part in zip(groups, columns, strict=True)
        )

    def _arguments(self) -> dict[str, Any]:
        return {"emissions": self.emissions}

    def _columns(self) -> dict[str, Any]:
        return {
            f"{index}: {name}": column
            for index, part in enumerate(self._parts)
            for name, column in part._columns().items()
        }

    def _with(self, native: core.Emission) -> Self:
        twin = super()._with(native)
        twin._join([old._with(new) for old, new in zip(self._parts, native.parts(), strict=True)])
        return twin

    def _stored(self) -> dict[str, Any]:
        return {"parts": [part._stored() for part in self._parts]}

    def _restore(self, stored: dict[str, Any]) -> None:
        natives = self._native.parts()
        self._join(
            [
                Builtin._load(*pair)
                for pair in zip(natives, stored.get("parts", [{}] * len(natives)), strict=True)
            ]
        )

    def _reads_numbers(self) -> bool:
        return all(part._reads_numbers() for part in self._parts)

    def _encode(self, x: Any, lengths: Lengths) -> NDArray[Any]:
        if self._reads_numbers():
            return super()._encode(x, lengths)
        groups = zip(self._parts, _split(x, self._widths), strict=True)
        return np.column_stack([part._encode(columns, lengths) for part, columns in groups])

    def _decode(self, values: NDArray[Any]) -> NDArray[Any]:
        if self._reads_numbers():
            return values
        groups = zip(self._parts, _split(values, self._widths), strict=True)
        return np.column_stack(
            [
                part._decode(
                    columns.reshape(-1 if part._scalar else (-1, part.n_features)).astype(
                        int if part._whole else float
                    )
                ).astype(object)
                for part, columns in groups
            ]
        )

    def _has_mean(self) -> list[bool]:
        return [flag for part in self._parts for flag in part._has_mean()]
