from os import PathLike

from . import models, text

__all__ = [
    "ImpossibleSequence",
    "__version__",
    "get_threads",
    "models",
    "read_model",
    "set_simd_level",
    "set_threads",
    "simd_level",
    "text",
    "write_model",
]

__version__: str

class ImpossibleSequence(ValueError): ...

def set_threads(n: int) -> None: ...
def get_threads() -> int: ...
def simd_level() -> str: ...
def set_simd_level(name: str) -> str: ...
def read_model(path: str | PathLike[str]) -> tuple[str, bytes]: ...
def write_model(path: str | PathLike[str], data: bytes) -> None: ...
