"""The command line: ``hmmrs cut``, ``hmmrs train`` and ``hmmrs evaluate``."""

import argparse
import io
import json
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import NoReturn, cast, get_args

from . import __version__
from ._core.text import LineCutter
from ._files import load
from ._textfile import decode, open_binary
from .corpus import read_segmented
from .text import Mode, Segmenter
from .text._training import on_terminal

# What a shell reports for a program that Ctrl-C stopped.
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hmmrs", description="Cut Chinese text into words.")
    parser.add_argument("--version", action="version", version=f"hmmrs {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str, model: str
    ) -> Callable[..., object]:
        sub = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        sub.set_defaults(run=run)
        sub.add_argument("-m", "--model", help=model)
        sub.add_argument(
            "-w",
            "--words",
            action="append",
            default=[],
            metavar="FILE",
            help="add a dictionary in jieba's format; may be repeated",
        )
        sub.add_argument("-e", "--encoding", default="utf-8", help="of the input (utf-8)")
        sub.add_argument("--words-encoding", help="of the dictionaries (as --encoding)")
        sub.add_argument("--json", action="store_true", help="write JSON")
        sub.add_argument("-q", "--quiet", action="store_true", help="show no progress")
        return sub.add_argument

    saved = "a saved segmenter (the embedded model)"
    add = command("cut", _cut, "write a line of words for each line of text", saved)
    add("files", nargs="*", metavar="FILE", help="plain or gzipped (standard input)")
    add("-d", "--delimiter", default=" ", help="what goes between words (a space)")
    add("--mode", choices=get_args(Mode), default="default", help="search is for an index")

    base = 'adapt this saved segmenter, or "embedded", instead of starting afresh'
    add = command("train", _train, "learn from a segmented corpus", base)
    add("corpus", nargs="+", metavar="CORPUS", help="spaced words, word/tag or CoNLL-U")
    add("-o", "--output", required=True, metavar="MODEL", help="where to save the segmenter")
    add("--method", choices=["crf", "counts"], default="crf")
    add("--lexicon", metavar="FILE", help='a word list to train with, or "embedded"')
    add("--epochs", type=int, default=10, help="passes over the corpus (10)")
    add("--seed", type=int, default=0, help="the same seed gives the same model (0)")

    add = command("evaluate", _evaluate, "score against a segmented corpus", saved)
    add("gold", metavar="GOLD", help="spaced words, word/tag or CoNLL-U")
    add("--mistakes", type=int, default=0, metavar="N", help="list the N most frequent")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError, MemoryError) as error:
        problem = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename is not None:
            problem = f"{error.filename}: {error.strerror}"
        print(f"hmmrs: {problem}", file=sys.stderr)
        return 1
    return 0


def _write(data: bytes) -> None:
    # A failed write to sys.stdout would fail again, noisily, when Python flushes it on the way out.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(data)


def _open_model(path: str | None) -> Segmenter:
    model = Segmenter() if path in (None, "embedded") else load(str(path))
    if not isinstance(model, Segmenter):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a Segmenter")
    return model


def _with_words(segmenter: Segmenter, arguments: argparse.Namespace) -> Segmenter:
    for path in arguments.words:
        try:
            encoding = arguments.words_encoding or arguments.encoding
            segmenter = segmenter.with_words(path, encoding=encoding)
        except ValueError as error:
            raise ValueError(str(error).replace("--encoding", "--words-encoding")) from None
    return segmenter


def _refuse_to_overwrite(output: os.stat_result, inputs: dict[str, os.stat_result]) -> None:
    for name, status in inputs.items():
        if stat.S_ISREG(output.st_mode) and os.path.samestat(output, status):
            raise ValueError(f"{name} is both an input and the output")


@contextmanager
def _byte_counter(total: int | None, shown: bool) -> Iterator[Callable[[int], object]]:
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="B", unit_scale=True, delay=0.2) as bar:
        yield bar.update


def _read_ahead(chunks: Iterator[str]) -> Iterator[str]:
    """Decode the next chunk while this one is cut."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while (text := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield text


def _cut(arguments: argparse.Namespace) -> None:
    paths: list[str] = arguments.files or ["-"]
    inputs = {path: os.stat(sys.stdin.fileno() if path == "-" else path) for path in paths}
    _refuse_to_overwrite(os.fstat(sys.stdout.fileno()), inputs)
    segmenter = _with_words(_open_model(arguments.model), arguments)
    # Under an ASCII locale, an argument's bytes arrive undecoded.
    delimiter = arguments.delimiter.encode(errors="surrogateescape").decode().replace("\\t", "\t")
    cutter = LineCutter(segmenter, arguments.mode, None if arguments.json else delimiter)

    is_sized = all(
        stat.S_ISREG(inputs[path].st_mode) and not path.endswith(".gz") for path in paths
    )
    total = sum(inputs[path].st_size for path in paths) if is_sized else None
    # A bar would garble words that go to the same terminal.
    shown = on_terminal() and not (arguments.quiet or sys.stdout.isatty())
    with _byte_counter(total, shown) as count:
        for path in paths:
            stdin = nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
            with stdin if path == "-" else open_binary(path) as stream:
                name = "standard input" if path == "-" else path
                chunks = decode(stream, name, arguments.encoding, count)
                # A pipe may never send more, and its reader could then not be stopped.
                for text in _read_ahead(chunks) if stat.S_ISREG(inputs[path].st_mode) else chunks:
                    _write(cutter.feed(text))
            _write(cutter.finish())


def _train(arguments: argparse.Namespace) -> None:
    output, encoding = arguments.output, arguments.encoding
    if os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or "."):
        raise ValueError(f"{output}: the output must be a file in a folder that exists")
    if os.path.exists(output):
        paths = [*arguments.corpus, *arguments.words, arguments.lexicon, arguments.model]
        inputs = {path: os.stat(path) for path in paths if path not in (None, "embedded")}
        _refuse_to_overwrite(os.stat(output), inputs)
    if arguments.model and (arguments.lexicon or arguments.method != "crf"):
        raise ValueError("--model adapts a segmenter, so --lexicon and --method do not apply")
    sentences = [s for path in arguments.corpus for s in read_segmented(path, encoding=encoding)]
    options = {
        "epochs": arguments.epochs,
        "seed": arguments.seed,
        "encoding": arguments.words_encoding or encoding,
        "progress": False if arguments.quiet else None,
    }
    if arguments.model:
        segmenter = _open_model(arguments.model).adapt(sentences, **options)
    else:
        options.update(method=arguments.method, lexicon=arguments.lexicon)
        segmenter = Segmenter.train(sentences, **options)
    _with_words(segmenter, arguments).save(output)
    if arguments.json:
        summary = {"model": output, "sentences": len(sentences), "words": sum(map(len, sentences))}
        _write(f"{json.dumps(summary)}\n".encode())


def _evaluate(arguments: argparse.Namespace) -> None:
    segmenter = _with_words(_open_model(arguments.model), arguments)
    score = segmenter.evaluate(
        arguments.gold, mistakes=arguments.mistakes, encoding=arguments.encoding
    )
    fields = score._asdict() | {"mistakes": [mistake._asdict() for mistake in score.mistakes]}
    _write(f"{json.dumps(fields, ensure_ascii=False) if arguments.json else score}\n".encode())
