"""`fix`, and the options `--fix` and `--diff`."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import urllib.robotparser
from pathlib import Path

import pytest
import strategies
from corpus import make_urls, read_files
from hypothesis import given
from hypothesis import strategies as st

import robotrules
from robotrules import Dialect, parse
from robotrules.diff import Diff, diff
from robotrules.lint import fix, lint, patch, repair
from robotrules.lint._check import Hit
from robotrules.lint._checks import ALL_CHECKS

STAR = "User-agent: *\n"
UNTIDY = STAR + "Disalow: /a/\n\nDisallow: /b/\nDisallow: /a/\n"
TIDY = STAR + "Disallow: /a/\nDisallow: /b/\n"


@pytest.mark.parametrize(
    ("body", "fixed"),
    [
        (UNTIDY, TIDY),
        (
            "\ufeffuser agent : *\r\n  disalow /a  # b\r",
            "\ufeffUser-agent: *\r\n  Disallow: /a  # b\r",
        ),
        (STAR + "Dissallow:# all\ncrawl delay: 2", STAR + "Disallow:# all\nCrawl-delay: 2"),
        ("Site-map https://example.com/s.xml", "Sitemap: https://example.com/s.xml"),
        (STAR + "Content-Signals: ai-train=no", STAR + "Content-Signal: ai-train=no"),
        (TIDY + "\ufeffUser-agent: a\nDisallow: /", TIDY + "User-agent: a\nDisallow: /"),
        ("User_agent: a\u2011b # \u2013\nDisallow: /", "User-agent: a-b # \u2013\nDisallow: /"),
        (STAR + "Disallow: /a\nDisalow: /a", STAR + "Disallow: /a\n"),
        (STAR + "\n \n# a\n\nDisallow: /a\n\n", STAR + "# a\nDisallow: /a\n\n"),
        ("Sitemap: https://a.b/c\n" * 3, "Sitemap: https://a.b/c\n"),
        (STAR + "Allow: /a\rAllow: /a\n\n# end", STAR + "Allow: /a\r\r# end"),
    ],
)
def test_fixes(body, fixed):
    assert fix(body) == fixed
    assert fix(body.encode()) == fixed.encode()


@pytest.mark.parametrize(
    "body",
    [
        "USER-AGENT :*\ndisallow:/a",
        STAR + "Allow: /a\nDisallow: /a\n",
        STAR + "Disallow: /a\nAllow: /\nDisallow: /a*\n",  # first-match crawlers need line 2
        STAR + "Disallow: /a\nDisallow: /a*\n",  # so do those that know no wildcards
        TIDY + TIDY,
        STAR + "Disallow: /a/\nDisallow: /a/b\n",
        STAR + "Disallow: /a\nDisallow: /a # see the ticket\n",
        STAR + "Disallow: /a/ /b/\nDisallow: /a/ /b/\n",
        STAR + "Disallow: /*?a[\nDisallow: /*?a%5B\n",
        STAR + "Disalow: /a # robotrules: ignore[misspelt-key]\n",
        "User-agent: a\nDisallow: /\nUser-agent: a\nDisallow: /\nUser-agent: b\nAllow: /\n",
        "User-agent: a\nDisallow: /\nUser-agent: a\nUser-agent: b\nDisallow: /\nAllow: /b\n",
        "User-agent: a\nCrawl-delay: 5\n\nUser-agent: b\nDisallow: /\n",
        "User-agent: a\nDisallow: /\nDisallow: /a\n\nUser-agnet: b\nDisallow: /\nAllow: /b\n",
        "<html>\n" + UNTIDY,
    ],
)
def test_what_is_left_alone(body):
    assert fix(body) == body
    assert not any(finding.fixable for finding in lint(body))


def test_a_stored_repair_gives_the_same_patch_for_bytes_and_text():
    repairs = [pickle.loads(pickle.dumps(repair(body))) for body in (UNTIDY, UNTIDY.encode())]
    assert (repairs[0].original, repairs[0].body) == (UNTIDY, TIDY)
    assert patch({"r": repairs[0]}) == patch({"r": repairs[1]}) != b""


def test_bytes_that_are_not_utf8_stay():
    assert fix(b"# \xe9\nUseragent: *\nDisalow: /\xe9") == b"# \xe9\nUser-agent: *\nDisallow: /\xe9"


def test_select_and_ignore_limit_the_fixes():
    assert fix(UNTIDY, select="RR103") == UNTIDY.replace("Disalow", "Disallow")
    assert fix(UNTIDY, ignore=["RR103"]) == TIDY.replace("Disallow: /a", "Disalow: /a")
    with pytest.raises(ValueError, match="no check is called 'RR999'"):
        fix(UNTIDY, select=["RR999"])


def test_a_fix_that_changes_a_verdict_is_caught(monkeypatch):
    def unsafe(file):
        return [Hit(token.line, "", fix="") for token in file.tokens if token.value == "/b/"]

    monkeypatch.setitem(ALL_CHECKS, "dead-rule", ALL_CHECKS["dead-rule"]._replace(find=unsafe))
    with pytest.raises(ValueError, match="would change the file's meaning"):
        fix(TIDY)


def test_a_fix_that_changes_only_a_first_match_verdict_is_caught(monkeypatch):
    def unsafe(file):
        return [Hit(token.line, "", fix="") for token in file.tokens if token.value == "/a"]

    monkeypatch.setitem(ALL_CHECKS, "dead-rule", ALL_CHECKS["dead-rule"]._replace(find=unsafe))
    with pytest.raises(ValueError, match="would change the file's meaning"):
        fix(STAR + "Disallow: /a\nAllow: /\nDisallow: /a*\n")


def test_an_unfinished_proof_is_refused(monkeypatch):
    monkeypatch.setattr("robotrules.lint._fix.diff", lambda old, new: diff(old, new, budget=0))
    with pytest.raises(ValueError, match="to prove the fixes safe"):
        fix(UNTIDY)


def test_a_fix_cannot_push_a_line_past_the_limit():
    body = (UNTIDY[:27] + "#").ljust(2 * 1024 * 1024 - 13) + "\nDisallow: /z"
    with pytest.raises(ValueError, match="over 2 MiB"):
        fix(body)


def assert_safe_and_final(body, urls):
    fixed = fix(body)
    assert fix(fixed) == fixed
    if fixed == body:
        return False
    old, new = parse(body), parse(fixed)
    assert diff(old, new) == Diff((), (), complete=True)
    # The same again without the prover, on which `fix` itself relies.
    agents = {"other", *[agent for group in old.groups[:9] for agent in group.agents[:3]]}
    for agent in agents:
        assert list(old.for_agent(agent).filter(urls)) == list(new.for_agent(agent).filter(urls))
        assert old.crawl_delay(agent) == new.crawl_delay(agent)
    assert old.sitemaps == new.sitemaps
    return True


_repetitive_lines = st.tuples(
    st.sampled_from(["User-agent: ", "user agent:"]),
    st.sampled_from(["*", "a", "a-b", "a\u2011b", "a, b"]),
) | st.tuples(
    st.sampled_from(["Allow: ", "Disallow: ", "Disallow: ", "Disalow ", "\ufeffAllow:"]),
    st.sampled_from(["", "/", "/a", "/a", "/a*", "*/a", "/%61", "/a$", "/*b", "/a # c"]),
)
_other_lines = st.sampled_from(["", "", "# c", "Crawl delay: 1", "Crawl-delay: 2", "Sitemap: /s"])
repetitive_files = st.lists(
    st.tuples(
        _repetitive_lines.map("".join) | _repetitive_lines.map("".join) | _other_lines,
        st.sampled_from(["\n", "\n", "\r\n", "\r"]),
    ).map("".join),
    min_size=4,
    max_size=16,
).map(lambda lines: (STAR + "".join(lines)).encode())


@given(strategies.messy_files | repetitive_files, st.lists(strategies.paths, max_size=6))
def test_any_file_keeps_its_verdicts_and_is_fixed_in_one_run(body, urls):
    changed = assert_safe_and_final(body, [*urls, "/", "/a", "/ab", "/b", "/b/a"])
    assert changed == any(finding.fixable for finding in lint(body))
    assert not any(finding.fixable for finding in lint(fix(body)))


def older_verdicts(body):
    """The verdicts of first-match crawlers: our dialect, and the standard library's parser."""
    stdlib = urllib.robotparser.RobotFileParser()
    stdlib.parse(body.splitlines())
    parsers = parse(body, dialect=Dialect.FIRST_MATCH), stdlib
    paths = ["/", "/a", "/ab", "/a/b", "/b", "/ba", "/b/a"]
    return [each.can_fetch(agent, path) for each in parsers for agent in "xy" for path in paths]


_colliding_rules = st.tuples(
    st.sampled_from(["Allow: ", "Disallow: ", "Disallow: "]),
    st.sampled_from(["/", "/a", "/a", "/a*", "/%61", "/*a", "/a$", "/a/"]),
).map("".join)
_groups = st.tuples(
    st.sampled_from([STAR, STAR, "User-agent: x\n", "User-agent: x\nUser-agent: y\n"]),
    st.lists(_colliding_rules, min_size=2, max_size=7).map("\n".join),
).map("".join)


@given(st.lists(_groups, min_size=1, max_size=3).map("\n".join))
def test_removing_rules_keeps_the_verdicts_of_first_match_crawlers(body):
    assert older_verdicts(fix(body)) == older_verdicts(body)


@pytest.mark.parametrize("archive", ["real-files.zip", "recent-files.zip"])
def test_real_files_keep_their_verdicts_and_are_fixed_in_one_run(data, archive):
    files = read_files(data / archive)
    changed = [assert_safe_and_final(body, make_urls(n, body, 40)) for n, body in files.items()]
    assert sum(changed) > len(files) / 10


# The command


def test_fix_rewrites_the_file_and_reports_the_rest(run):
    status, out, _ = run("lint", "r.txt", "--fix", r=UNTIDY + "Disallow: c\n")
    assert (status, Path("r.txt").read_text()) == (1, TIDY + "Disallow: c\n")
    assert "r.txt: fixed RR503 blank-line-in-group on 1 line\n" in out
    assert "    4 | Disallow: c\n  try | Disallow: /c\n" in out


def test_fix_keeps_links_and_modes_and_leaves_a_tidy_file_untouched(run):
    Path("real").write_text(UNTIDY)
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    status, out, err = run("lint", "link", "--fix", "--format", "json")
    assert (status, json.loads(out), err.count("fixed")) == (0, [], 3)
    assert (Path("link").is_symlink(), Path("real").read_text()) == (True, TIDY)
    before = Path("real").stat()
    assert before.st_mode & 0o777 == 0o640
    assert run("lint", "link", "--fix") == (0, "0 findings\n", "")
    assert Path("real").stat().st_ino == before.st_ino
    assert sorted(os.listdir()) == ["link", "real"]


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device", "r.txt")

    monkeypatch.setattr(Path, "replace", fail)
    monkeypatch.setattr(os, "replace", fail)
    status, out, err = run("lint", "r.txt", "--fix", r=UNTIDY)
    assert (status, out, "No space left" in err) == (2, "", True)
    assert (Path("r.txt").read_text(), os.listdir()) == (UNTIDY, ["r.txt"])


@pytest.mark.parametrize("flag", ["--fix", "--diff"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (UNTIDY.encode("utf-16"), "UTF-16"),
        (b"<html>\n" + UNTIDY.encode(), "an HTML page"),
        (UNTIDY.encode().ljust(3 * 1024 * 1024, b"#"), "over the size limit"),
    ],
    ids=["utf-16", "html", "huge"],
)
def test_what_is_not_read_whole_is_refused_by_name(run, flag, body, cause):
    status, _, err = run("lint", "r.txt", flag, r=body)
    assert (status, f"cannot fix r.txt: it is {cause}" in err) == (2, True)
    assert Path("r.txt").read_bytes() == fix(body) == body


def test_a_file_that_takes_too_long_stays_and_the_next_is_fixed(run, slow_machine):
    slow = STAR + "Disalow: /a\n" * 1000
    status, _, err = run("lint", "a.txt", "b.txt", "--fix", a=slow, b=UNTIDY)
    assert (status, "too tangled for dead-rule" in err) == (2, True)
    assert (Path("a.txt").read_text(), Path("b.txt").read_text()) == (slow, TIDY)


def test_fix_needs_a_file(run, serve):
    site = serve({})
    for source in ("-", site.url, "."):
        status, _, err = run("lint", source, "--fix", stdin=UNTIDY.encode())
        assert (status, "--diff shows the fixes" in err) == (2, True)
    assert run("lint", "r.txt", "--fix", "--diff", r=UNTIDY)[0] == 2


def test_diff_only_shows(run):
    status, out, _ = run("lint", "r.txt", "--diff", "--format", "json", r=UNTIDY)
    assert (status, Path("r.txt").read_text()) == (1, UNTIDY)
    assert [(change["line"], change["code"], change["after"]) for change in json.loads(out)] == [
        (2, "RR103", "Disallow: /a/"),
        (3, "RR503", None),
        (5, "RR208", None),
    ]
    assert run("lint", "-", "--diff", stdin=TIDY.encode()) == (0, "", "")


def test_diff_spells_out_control_characters(run):
    _, out, _ = run("lint", "r.txt", "--diff", r="::error::x\n# \x1b[2J ##[error]\n" + UNTIDY)
    assert " \\x3a:error::x\n # \\x1b[2J #\\x23[error]\n" in out


def test_a_patch_that_would_be_slow_is_refused_and_json_lists_the_fixes(run):
    body = STAR + "".join(f"Disallow: /{n}/\nDisalow: /x{n}/\n" for n in range(3000))
    flags = ["--diff", "--select", "misspelt-key"]
    status, out, err = run("lint", "r.txt", *flags, r=body)
    assert (status, out, "too large to show as a patch" in err) == (2, "", True)
    assert len(json.loads(run("lint", "r.txt", *flags, "--format", "json")[1])) == 3000


GAPS = ["".join(f"Disallow: /{gap}/{n}/\n" for n in range(gap)) for gap in range(10)]
LONG = UNTIDY + "Disallow: /a/\n".join(GAPS) + "Disalow: /z\n"
SAVED_AS = {
    "plain": LONG.encode(),
    "CRLF": LONG.replace("\n", "\r\n").encode(),
    "CR": LONG.replace("\n", "\r").encode(),
    "tabs": LONG.replace(": ", ":\t").encode(),
    "BOM": LONG.encode("utf-8-sig"),
    "BOM before a fix": LONG.replace("User-agent", "Useragent").encode("utf-8-sig"),
    "no last line end": LONG.rstrip().encode(),
    "no line end after the context": (LONG + "# end").encode(),
    "Latin-1": LONG.replace("/b/", "/b/ # café").encode("latin-1"),
}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("folder", [".", "public"])
def test_git_applies_the_diff_with_the_result_of_fix(tmp_path, folder):
    (tmp_path / folder).mkdir(exist_ok=True)
    bodies = {f"{folder}/{name}.txt": body for name, body in SAVED_AS.items()}
    for path, body in bodies.items():
        (tmp_path / path).write_bytes(body)
    command = [sys.executable, "-m", "robotrules", "lint", "--diff", *bodies]
    env = {**os.environ, "PYTHONPATH": str(Path(robotrules.__file__).parents[1])}
    output = subprocess.run(command, capture_output=True, cwd=tmp_path, env=env).stdout
    assert output.count(b"\n@@") > 2 * len(bodies)
    subprocess.run(["git", "apply"], input=output, cwd=tmp_path, check=True)
    for path, body in bodies.items():
        assert (tmp_path / path).read_bytes() == fix(body) != body, path
