"""Timing a call, and showing a time."""

from runners.common import least_seconds


def seconds(call):
    return least_seconds(call, 0.2)[0]


def span(time):
    unit, size = next(
        (unit, size)
        for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)]
        if time >= size
    )
    return f"{float(f'{time / (size or 1e-9):.3g}'):g} {unit}"
