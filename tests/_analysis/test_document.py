"""A `Document` changes only what it is told to, and the real git applies its diff."""

import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robotrules import Dialect
from robotrules._analysis.document import Document, Place, unified_diff, with_value
from robotrules._parsing import source_lines
from robotrules._util.text import decode, encode

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

PIECES = ["a", "\tb ", "# \udce9", "-- c", "\\", "\x0b\x85\u2028", "\n", "\n", "\r\n", "\r\n", "\r"]
texts = st.tuples(st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(PIECES), max_size=40))
texts = texts.map(lambda parts: parts[0] + "".join(parts[1]))


@given(texts)
def test_a_document_has_the_lines_of_the_parser_and_gives_its_text_back(text):
    document = Document(text)
    assert document.text() == text
    lines = [document.take(place.line) for place in document.places()]
    assert source_lines(text, Dialect.STANDARD)[1:] in (lines, [*lines, ""])


def test_each_kind_of_change():
    document = Document("\ufeffa: 1 # 1\r\nb # why\r\nc\nd\r\n\r\ne")
    document.replace_value(1, "1", "2")
    document.remove(2)
    assert document.take(3) == "c"
    inserted = document.insert(3, ["x"])
    document.append([["y"], [], ["z"]])
    assert document.text() == "\ufeffa: 2 # 1\r\n# why\r\nx\r\nd\r\n\r\ne\r\n\r\ny\r\n\r\nz\r\n"
    assert [document.places().index(place) + 1 for place in (inserted, Place(6))] == [3, 6]


def test_a_removal_does_not_join_a_cr_and_an_lf():
    document = Document("a\rb\n\nc")
    document.take(2)
    assert document.text() == "a\r\rc"


def test_with_value_leaves_the_key_and_the_comment():
    assert with_value("Allow:\tl # l", "l", "/l") == "Allow:\t/l # l"
    assert with_value("Allow: # l", "", "/l") == "Allow: /l# l"


def test_the_text_of_a_diff():
    kept = "".join(f"{n}\n" for n in range(2, 13))
    assert decode(unified_diff({"./r.txt": (f"1\n{kept}13", f"{kept}x")})).splitlines() == [
        *("--- r.txt", "+++ r.txt", "@@ -1,4 +1,3 @@", "-1", " 2", " 3", " 4"),
        *("@@ -10,4 +9,4 @@", " 10", " 11", " 12", "-13", "\\ No newline at end of file"),
        *("+x", "\\ No newline at end of file"),
    ]


def assert_git_applies(folder, changed):
    """`changed` has a pair of an old text and its document for each path."""
    for path, (text, _) in changed.items():
        Path(folder, path).parent.mkdir(exist_ok=True)
        Path(folder, path).write_bytes(encode(text))
    patch = unified_diff({path: (old, new.text()) for path, (old, new) in changed.items()})
    if patch:
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)
    for path, (_, document) in changed.items():
        assert Path(folder, path).read_bytes() == encode(document.text())


@needs_git
@settings(max_examples=settings().max_examples // 2)
@given(texts, st.data())
def test_git_applies_any_change(tmp_path_factory, text, data):
    document = Document("first\n".join([text[:1], text[1:]]))
    text = document.text()
    for line in data.draw(st.sets(st.integers(1, document.last_line), min_size=1, max_size=3)):
        change = data.draw(st.sampled_from(["take", "replace", "insert"]))
        if change == "take":
            document.take(line)
        elif change == "replace":
            document.replace(line, "\tnew")
        else:
            document.insert(line - data.draw(st.integers(0, 1)), ["new"])
    assert_git_applies(tmp_path_factory.mktemp("git"), {"r.txt": (text, document)})


@needs_git
@pytest.mark.parametrize(
    "paths", [["r.txt", "public/r.txt"], ["./www/r.txt"], ["my café.txt"], ['"a\n+++ b\t.txt']]
)
def test_git_finds_each_file(tmp_path, paths):
    changed = {path: ("a\n", Document("a\n")) for path in paths}
    for number, (_, document) in enumerate(changed.values()):
        document.replace(1, str(number))
    assert_git_applies(tmp_path, changed)
