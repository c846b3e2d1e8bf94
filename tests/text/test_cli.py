import gzip
import json
import os
import signal
import subprocess
import sys
import time
from subprocess import PIPE

import pytest

import hmmrs

from .samples import CORPUS, LINES, TAGGED

COMMAND = [sys.executable, "-m", "hmmrs"]
TEXT = "\n".join(LINES)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def run(*arguments, text="", **options):
    options = {"stdout": PIPE, "stderr": PIPE, "input": text.encode()} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], timeout=120, **options)


def output(*arguments, **options):
    result = run(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


def failure(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode != 0
    [line] = result.stderr.decode().splitlines()
    return line


def spaced(lines, delimiter=" "):
    words = ([word for word in hmmrs.cut(line) if not word.isspace()] for line in lines)
    return "".join(delimiter.join(line) + "\n" for line in words)


def test_a_line_out_for_each_line_in():
    assert output("cut", text=TEXT) == spaced(LINES)
    assert output("cut", text="\ufeff" + "\r\n".join(LINES * 5000) + "\r\n") == spaced(LINES) * 5000
    assert output("cut", text="") == ""
    assert output("cut", text="\n \n") == "\n\n"


def test_delimiter_json_and_mode():
    assert output("cut", "-d", " / ", text=TEXT) == spaced(LINES, " / ")
    lines = output("cut", "--json", "--mode", "search", text=TEXT).splitlines()
    assert list(map(json.loads, lines)) == [hmmrs.cut(line, "search") for line in LINES]


def test_one_huge_line():
    line = "".join(LINES) * 20_000
    assert output("cut", text=f"茶\n{line}\n水") == spaced(["茶", line, "水"])
    assert json.loads(output("cut", "--json", text=line)) == hmmrs.cut(line)


def test_files_encodings_and_words(tmp_path):
    (tmp_path / "a.txt").write_text("研究生命的起源", encoding="gbk")
    (tmp_path / "b.gz").write_bytes(gzip.compress("绿茶\n".encode("gbk")))
    (tmp_path / "words").write_text("生命的\n", encoding="gbk")
    arguments = ["cut", "a.txt", "b.gz", "--words", "words", "--encoding", "gbk"]
    assert output(*arguments, cwd=tmp_path) == "研究 生命的 起源\n绿茶\n"
    assert "a.txt, line 1" in (message := failure("cut", "a.txt", cwd=tmp_path))
    assert "--encoding" in message
    assert "--words-encoding" in failure("cut", "--words", "words", cwd=tmp_path)


def test_utf8_under_any_locale():
    hostile = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "ascii",
    }
    assert output("cut", "-d", "｜", text=TEXT, env=os.environ | hostile) == spaced(LINES, "｜")


def test_each_line_is_answered_at_once():
    with subprocess.Popen([*COMMAND, "cut"], stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        for line in LINES:
            process.stdin.write(f"{line}\n".encode())
            assert process.stdout.readline().decode() == spaced([line])
    assert process.returncode == 0


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "big").write_text(TEXT * 20_000, encoding="utf-8")
    with subprocess.Popen([*COMMAND, "cut", tmp_path / "big"], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_train_cut_and_evaluate(corpus_file, tmp_path):
    model = tmp_path / "model"
    assert json.loads(output("train", corpus_file, "-o", model, "--json"))["sentences"] == len(
        CORPUS
    )
    assert (
        output("cut", "--model", model, text="这是一个非常好的方案！")
        == "这 是 一个 非常 好 的 方案 ！\n"
    )
    assert "F1               100.00%" in output("evaluate", corpus_file, "--model", model)
    score = json.loads(output("evaluate", corpus_file, "--json", "--mistakes", "1"))
    assert score["f1"] == hmmrs.Segmenter().evaluate(corpus_file).f1
    assert len(score["mistakes"]) == 1
    output("train", corpus_file, "-o", model, "--model", "embedded")
    assert hmmrs.load(model).evaluate(corpus_file).f1 > score["f1"]


def test_the_classical_segmenter_on_real_data(gold, tmp_path):
    model = tmp_path / "model"
    output("train", gold / "msr_train_part.txt", "-o", model, "--method", "counts")
    assert (
        json.loads(output("evaluate", gold / "msr_test_gold.utf8", "-m", model, "--json"))["f1"]
        >= 0.79
    )
    assert (
        output("cut", "-m", model, text="这是一个非常好的方案！")
        == "这是 一个 非常 好 的 方案 ！\n"
    )


def test_bad_input_gets_one_line(corpus_file, tmp_path):
    hmmrs.Tagger.train(TAGGED).save(tmp_path / "tagger")
    assert "COMMAND" in failure()
    assert "missing: No such file" in failure("cut", "missing", cwd=tmp_path)
    assert "not a model file" in failure("cut", "--model", corpus_file)
    assert "holds a Tagger" in failure("cut", "--model", tmp_path / "tagger")
    assert "'klingon' is not known" in failure("cut", "--encoding", "klingon")
    assert "folder that exists" in failure("train", corpus_file, "-o", tmp_path / "no" / "model")
    assert "epochs" in failure("train", corpus_file, "-o", tmp_path / "model", "--epochs", "-1")


def test_output_never_overwrites_input(corpus_file):
    before = corpus_file.read_bytes()
    os.link(corpus_file, alias := corpus_file.with_name("alias"))
    assert "both an input and the output" in failure("train", corpus_file, "-o", alias)
    with corpus_file.open("ab") as appended:
        assert "both an input and the output" in failure("cut", corpus_file, stdout=appended)
    assert corpus_file.read_bytes() == before


@posix
def test_training_shows_progress_and_an_interruption_keeps_the_old_file(corpus_file):
    (model := corpus_file.with_name("model")).write_bytes(b"old")
    screen, terminal = os.openpty()
    pytest.importorskip("termios").tcsetwinsize(terminal, (24, 80))
    arguments = ["train", corpus_file, "-o", model, "--epochs", "1000000"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=terminal) as process:
        shown = b""
        while b"training" not in shown:
            shown += os.read(screen, 1000)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    os.close(terminal)
    assert model.read_bytes() == b"old"
    assert sorted(os.listdir(model.parent)) == ["corpus.txt", "model"]
