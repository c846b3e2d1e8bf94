"""The one place where bytes become text."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator

from ._core import get_threads

Path = str | os.PathLike[str]

# A larger chunk falls out of the processor's cache between decoding and cutting.
_BYTES_PER_THREAD = 1 << 17
_BYTE_ORDER_MARK = "\ufeff"


def open_binary(path: Path) -> io.BufferedIOBase:
    """Open a file for reading, unzipping it if its name ends in ``.gz``."""
    return gzip.open(path) if os.fsdecode(path).lower().endswith(".gz") else open(path, "rb")


def decode(
    stream: io.BufferedIOBase, name: str, encoding: str, count_bytes: Callable[[int], object] = int
) -> Iterator[str]:
    """The text of a stream as it arrives, with plain newlines and no byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"encoding {encoding!r} is not known") from None
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line, at_start, data = 1, True, b"?"
    while data:
        try:
            data = stream.read1(_BYTES_PER_THREAD * get_threads())
            text = decoder.decode(data, final=not data)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{name} is not a whole gzip file: {error}") from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise ValueError(f"{name}, line {line}: {wrong_encoding(encoding)}") from None
        if at_start and text:
            text, at_start = text.removeprefix(_BYTE_ORDER_MARK), False
        line += data.count(b"\n")
        count_bytes(len(data))
        yield text


def wrong_encoding(encoding: str) -> str:
    """What to tell the user about text that is not in ``encoding``."""
    return (
        f"the text is not {encoding}; name its encoding, such as gb18030, big5 or utf-16, "
        "with encoding= (--encoding on the command line)"
    )


def read_lines(path: Path, encoding: str) -> list[str]:
    """The lines of a corpus or dictionary."""
    with open_binary(path) as stream:
        return split_lines("".join(decode(stream, os.fsdecode(path), encoding)), path, encoding)


def split_lines(text: str, name: Path, encoding: str) -> list[str]:
    """The lines of a corpus or dictionary that is already in memory."""
    # UTF-16 can pass for UTF-8, but then it is full of NUL.
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        place = f"{os.fsdecode(name)}, line {line}"
        raise ValueError(f"{place}: it has a stray NUL character, or {wrong_encoding(encoding)}")
    # Files that were joined together keep their marks, and DOS ended files with Ctrl-Z.
    return text.replace(_BYTE_ORDER_MARK, "").removesuffix("\x1a").split("\n")
