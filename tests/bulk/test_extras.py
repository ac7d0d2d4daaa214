"""`collect` and `filter` with and without their extras, and on a terminal."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from manual import ROOT
from servers import reply

import robotrules

LIBRARY = str(Path(robotrules.__file__).parent.parent)
EXTRAS = ["httpx", "httpx2", "pyarrow", "warcio", "tqdm"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("robots").mkdir()
    Path("robots/example.com").write_bytes((ROOT / "docs/robots.txt").read_bytes())
    Path("a.csv").write_text("url\nhttps://example.com/\n")
    Path("a.parquet").write_bytes(b"PAR1")
    Path("empty.txt").touch()


def command(line, without=()):
    """Return the arguments that run a command in which some libraries cannot be imported."""
    code = f"import sys; sys.modules.update(dict.fromkeys({without})); sys.path[:0] = [{LIBRARY!r}]"
    code += "; from robotrules.cli import main; sys.exit(main())"
    return [sys.executable, "-c", code, *line.split()]


def on_a_terminal(arguments):
    """Return what a command shows on standard error, if that is a terminal."""
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    shown = b""
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # raised at its end
            for piece in iter(lambda: terminal.read(4096), b""):
                shown += piece
    return shown.decode()


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("collect robots.db --warc empty.txt", "warc"),
        ("filter a --robots robots --input a.parquet", "parquet"),
        ("filter a --robots robots --input a.csv --output a.parquet", "parquet"),
    ],
)
def test_a_missing_extra_is_named(line, extra):
    result = subprocess.run(command(line, EXTRAS), capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"[{extra}]" in result.stderr


def test_text_tables_need_no_extra():
    line = "filter a --robots robots --input a.csv --output b.jsonl.gz"
    result = subprocess.run(command(line, EXTRAS), capture_output=True, text=True)
    assert (result.returncode, result.stderr[:16]) == (0, "1 URL: 1 allowed")


@pytest.fixture
def long_collect(serve):
    def slowly(handler):
        time.sleep(0.6)
        reply(404)(handler)

    Path("urls.txt").write_text("\n".join(serve({"/robots.txt": slowly}).url for _ in range(3)))
    return "collect robots.db --urls urls.txt --agent a --concurrency 1 --allow-private"


def test_a_long_run_shows_its_rate_and_the_time_left(long_collect):
    pytest.importorskip("tqdm")
    assert re.search(r"<\d\d:\d\d, .* origins", on_a_terminal(command(long_collect)))


def test_without_the_library_it_names_the_extra_once(long_collect):
    assert on_a_terminal(command(long_collect, ["tqdm"])).count("[progress]") == 1


def test_a_log_gets_no_bar(long_collect):
    assert subprocess.run(command(long_collect), capture_output=True).stderr == b""
