"""Every public door gives one answer for the same file, crawler and URL."""

import io
import json
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from robotrules import Dialect, Reason, parse
from robotrules._analysis.site import Site, group_names
from robotrules.audit import Access, access, audit
from robotrules.bulk import Filter, filter_urls
from robotrules.check import check
from robotrules.cli import main
from robotrules.diff import diff_urls
from robotrules.fetch import Policy
from robotrules.usage import preferences
from robotrules.verify import verify

# The groups that each crawler tries, written out here apart from the crawler table.
TRIES = {
    "Applebot": ["applebot", "googlebot", "*"],
    "Applebot-Extended": ["applebot-extended", "*"],
    "AdsBot-Google": ["adsbot-google"],
    "bingbot": ["bingbot", "msnbot", "*"],
    "Googlebot-Image": ["googlebot-image", "googlebot", "*"],
    "MyBot-News": ["mybot-news", "mybot", "*"],
}
NAMES = sorted({name for names in TRIES.values() for name in names})
LINES = [
    *(f"{key}: {path}" for key in ("Allow", "Disallow") for path in ("/", "/a", "/*b$", "/a|")),
    *(f"Content-Signal: {path}ai-train={word}" for path in ("", "/a ") for word in ("yes", "no")),
    "Content-Usage: train-ai=n",
]
groups = st.dictionaries(
    st.sampled_from([*NAMES, "*", "*", "googlebot"]), st.lists(st.sampled_from(LINES), max_size=3)
)
paths = st.sampled_from(["/", "/a", "/ab", "/b", "/a|b", "/%61"])


def file_of(groups):
    return "".join(
        "\n".join([f"User-agent: {name}", *lines, "Disallow: /end\n"])
        for name, lines in groups.items()
    )


def command(body, *words):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "robots.txt")
        file.write_text(body)
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
            status = main([words[0], str(file), *words[1:], "--format", "json"])
    return status, json.loads(out.getvalue())


@given(groups, st.sampled_from(sorted(TRIES)), paths, st.sampled_from(Dialect))
@example({"googlebot": ["Content-Signal: ai-train=no"]}, "Applebot", "/", Dialect.STANDARD)
@example({"*": ["Content-Signal: ai-train=no"]}, "AdsBot-Google", "/", Dialect.STANDARD)
def test_every_door_gives_one_answer(groups, crawler, path, dialect):
    body, url = file_of(groups), "https://example.com" + path
    rules = parse(body, dialect=dialect)

    # The answer comes from the core, on a file that holds only the group that is obeyed.
    tries = TRIES[crawler]
    if dialect is Dialect.GOOGLE and crawler == "MyBot-News":
        tries = ["mybot-news", "*"]  # that parser cuts no name at a hyphen
    group = next((name for name in tries if name in groups), None)
    alone = parse(file_of({"*": groups[group]} if group else {}), dialect=dialect)
    allowed, train = alone.can_fetch("x", url), preferences(alone, "x", url).train

    (verdict,) = check(rules, crawler, [url])
    assert (bool(verdict), verdict.decision.agent, verdict.usage.train) == (allowed, group, train)
    assert preferences(rules, crawler, url).train is train
    assert bool(verify(rules, f"allowed {crawler} {path}")) is allowed
    assert bool(verify(rules, f"blocked {crawler} {path}")) is not allowed
    assert command(body, "check", crawler, url, "--dialect", dialect.value)[0] == int(not allowed)

    (row,) = audit(rules, crawler)
    assert (row.group, row.access) == (group, access(rules, crawler))
    assert row.access is not (Access.BLOCKED if allowed else Access.OPEN)

    if group:
        changes = diff_urls(parse("", dialect=dialect), rules, [url])
        assert any(group in change.agents for change in changes) is not allowed

    files = {"example.com": body}
    keep = Filter(crawler, files, dialect=dialect)
    assert (keep(url), keep.mask([url]), bool(keep.verdict(url))) == (allowed, [allowed], allowed)
    assert list(filter_urls([url], crawler, files, dialect=dialect)) == [url] * allowed
    trainable = Filter(crawler, files, dialect=dialect, trainable=True, also=crawler)
    assert trainable(url) is (allowed and train is not False)


@pytest.mark.parametrize("crawler", TRIES)
@pytest.mark.parametrize(
    ("status", "allowed", "reason"),
    [(404, True, Reason.NO_FILE), (403, False, Reason.FORBIDDEN), (503, False, Reason.UNREACHABLE)],
)
def test_a_status_decides_for_every_crawler_alike(crawler, status, allowed, reason):
    outcome = Policy(forbidden_blocks=True).evaluate(status, {}, b"", 0)
    site = Site(outcome, crawler)
    assert (site.can_fetch("/a"), site.decide("/a").reason, site.note) == (allowed, reason, None)
    (verdict,) = check(outcome, crawler, ["/a"])
    assert (bool(verdict), verdict.decision.reason) == (allowed, reason)


@pytest.mark.parametrize("crawler", TRIES)
def test_the_order_of_the_groups_that_a_crawler_tries(crawler):
    assert list(group_names(crawler)) == TRIES[crawler]
