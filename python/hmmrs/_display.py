"""Readable text and notebook tables."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

# Larger tables are cut short.
MOST_ROWS = 20


def brief(value: Any) -> str:
    """One value, with long arrays and lists shortened."""
    if isinstance(value, np.ndarray):
        return np.array2string(
            value, separator=", ", threshold=64, edgeitems=2, formatter={"all": "{:.7g}".format}
        )
    if isinstance(value, tuple) and len(value) > MOST_ROWS:
        return f"({', '.join(map(repr, value[:6]))}, ... {len(value) - 6} more)"
    if isinstance(value, tuple) and any("\n" in repr(item) for item in value):
        return "[" + ",\n ".join(repr(item).replace("\n", "\n ") for item in value) + "]"
    return repr(value)


def call_text(name: str, arguments: dict[str, Any]) -> str:
    """``name(key=value, ...)``, over several lines if it is long."""
    texts = {key: brief(value) for key, value in arguments.items()}
    line = f"{name}({', '.join(f'{key}={text}' for key, text in texts.items())})"
    if len(line) <= 88 and "\n" not in line:
        return line
    lines = []
    for key, text in texts.items():
        hang = len(key) + 1 if text.startswith("[") else 0
        lines.append(f"    {key}=" + text.replace("\n", "\n    " + " " * hang) + ",")
    return "\n".join([f"{name}(", *lines, ")"])


def cell(value: Any) -> str:
    """One cell of a table."""
    if isinstance(value, np.ndarray):
        return np.array2string(
            value.ravel(), 999, threshold=6, edgeitems=2, formatter={"all": "{:.4g}".format}
        )
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def text_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """Right-aligned columns."""
    cells = [[cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)).rstrip() for row in cells)


def html_table(caption: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """A table for a notebook. Names are escaped, so that text stays text."""

    def line(tag: str, row: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell(value))}</{tag}>" for value in row) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    head = f"<caption>{escape(caption)}</caption><thead>{line('th', header)}</thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"
