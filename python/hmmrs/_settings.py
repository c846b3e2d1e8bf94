"""The environment variables that the package reads when it is imported."""

import os

from ._core import set_simd_level, set_threads


def apply_environment() -> None:
    """Apply ``HMMRS_THREADS`` and ``HMMRS_SIMD``."""
    for name, apply in [
        ("HMMRS_THREADS", lambda text: set_threads(int(text))),
        ("HMMRS_SIMD", set_simd_level),
    ]:
        if text := os.environ.get(name, "").strip():
            try:
                apply(text)
            except (ValueError, OverflowError) as error:
                raise ValueError(f"{name}={text}: {error}") from None
