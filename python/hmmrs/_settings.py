"""The environment variables that the package reads when it is imported."""

import os

from ._core import set_simd_level, set_threads


def apply_environment() -> None:
    """Apply ``HMMRS_THREADS`` and ``HMMRS_SIMD``."""
    for name in ("HMMRS_THREADS", "HMMRS_SIMD"):
        if text := os.environ.get(name, "").strip():
            try:
                set_simd_level(text) if name == "HMMRS_SIMD" else set_threads(int(text))
            except (ValueError, OverflowError) as error:
                raise ValueError(f"{name}={text}: {error}") from None
