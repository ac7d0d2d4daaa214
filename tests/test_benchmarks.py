"""Someone without the outside data can get a corpus, and run a benchmark on it."""

import shutil
import subprocess
import sys

import pytest
from benchmarks import get_corpus
from corpus import read_files
from manual import ROOT, blocks

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
FILES = {"a.example": b"User-agent: *\r\nDisallow: /a\r\n", "b.example": b"\xe9"}


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "mirror/tests/test_data"
    folder.mkdir(parents=True)
    for name, body in FILES.items():
        (folder / name).write_bytes(body)
    git = ["git", "-C", tmp_path / "mirror", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for step in (["init"], ["-c", "core.autocrlf=false", "add", "."], ["commit", "-m", "Add"]):
        subprocess.run(git + step, check=True, capture_output=True)
    return (tmp_path / "mirror").as_uri()


def test_the_corpus_comes_byte_for_byte_and_the_benchmark_runs(mirror, tmp_path):
    corpus = str(tmp_path / "files.zip")
    get_corpus.main([corpus, "--git", mirror, "--commit", "HEAD"])
    assert read_files(corpus) == FILES
    with pytest.raises(SystemExit, match="exists"):
        get_corpus.main([corpus, "--git", mirror, "--commit", "HEAD"])

    pytest.importorskip("protego")
    (commands,) = blocks("docs/performance.md", "text")
    speed = commands.splitlines()[-1].replace("real-files.zip", corpus).split()[1:]
    command = [sys.executable, *speed, "--rounds", "1"]
    assert subprocess.check_output(command, cwd=ROOT / "tests", text=True).count(" times as ") == 10


@pytest.mark.parametrize(("suffix", "advice"), [("", "--commit"), ("-gone", "--git")])
def test_a_failure_names_the_option_and_leaves_no_file(mirror, tmp_path, suffix, advice):
    with pytest.raises(SystemExit, match=advice):
        get_corpus.main([str(tmp_path / "files.zip"), "--git", mirror + suffix])
    assert not (tmp_path / "files.zip").exists()
