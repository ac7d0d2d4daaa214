"""What a response means and for how long, without a server."""

import pickle
from dataclasses import FrozenInstanceError

import pytest

from robotrules import Decision, Dialect, Reason
from robotrules._answers import Response, outcome_of, updated_record
from robotrules.fetch import Outcome, Policy, robots_url

DAY = 86_400
RULES = b"User-agent: *\nDisallow: /private\n"
START = "http://a/robots.txt"


@pytest.mark.parametrize(
    ("root", "covered", "others"),
    [
        (
            "https://example.com",
            "https://example.com/ https://example.com/folder/file https://example.com:443/"
            " HTTPS://a:b@EXAMPLE.com?x https://example.com: https://example.com:0443 https://%65xample.com",
            "https://other.example.com/ http://example.com/ https://example.com:8181/"
            " https://example.com:444/ https://example.com@other.example/ https://example.com:80/",
        ),
        (
            "https://www.example.com",
            "https://www.example.com/",
            "https://example.com/ https://shop.www.example.com/ https://www.shop.example.com/",
        ),
        (
            "https://www.xn--exmple-cua.com",
            "https://www.exämple.com/ https://www.EXA\u0308MPLE.com/ https://www.xn--exmple-cua.com/",
            "https://www.example.com/",
        ),
        ("https://xn--fa-hia.de", "https://faß.de/", "https://fass.de/"),
        ("ftp://example.com", "ftp://example.com/ ftp://example.com:21/a", "https://example.com/"),
        ("https://212.96.82.21", "https://212.96.82.21/", "https://example.com/"),
        ("https://example.com:8181", "https://example.com:8181/", "https://example.com/"),
        ("http://[::1]", "http://[0:0::1]:80/", "http://[::1]:81/"),
    ],
)
def test_origins(root, covered, others):
    urls = f"{covered} {others}".split()
    assert [url for url in urls if robots_url(url) == root + "/robots.txt"] == covered.split()


@pytest.mark.parametrize(
    "url",
    [
        "/a",
        "example.com",
        "file:///a",
        "http://",
        "http://[::1",
        "http://a:99999",
        "http://a b/",
        "http://a\\@b/",
        "http://a\r\n.b/",
        "http://a\u2100b/",
    ],
)
def test_a_url_without_a_usable_origin_is_refused(url):
    with pytest.raises(ValueError, match="absolute URL"):
        robots_url(url)


@pytest.mark.parametrize(
    ("status", "header", "value", "seconds"),
    [
        (200, "X", "", DAY),
        (200, "Cache-Control", "public, MAX-AGE=600", 600),
        (200, "cache-control", "max-age=" + "9" * 5000, DAY),
        (200, "Cache-Control", "s-maxage=600", DAY),
        (200, "Cache-Control", "max-age=0", 60),
        (404, "Cache-Control", "no-store", 60),
        (200, "Expires", "Thu, 01 Jan 1970 00:26:40 GMT", 600),
        (200, "Expires", "Thu, 01 Jan 1970 00:00:01 GMT", 60),
        (200, "Expires", "Fri, 01 Jan 2100 00:00:00 GMT", DAY),
        (200, "Expires", "0", 60),
        (200, "Age", "500000", DAY),
        (503, "Cache-Control", "max-age=600", 60),
        (429, "Retry-After", "7200", 7200),
        (429, "Retry-After", "0", 1),
        (503, "Retry-After", "Thu, 01 Jan 1970 01:00:00 GMT", 2600),
        (503, "Retry-After", "Thu, 01 Jan 1970 00:16:40 GMT", 60),
        (429, "Retry-After", "9" * 5000, DAY),
        (503, "Retry-After", "Thu, 01 Jan 1970 00:20:00 GMT", 200),
        (503, "Retry-After", "Thu, 01 Jan 1970 00:00:01 GMT", 60),
        (503, "Retry-After", "Thu, 01 Jan 99999999999 00:00:01 GMT", 60),
        (503, "Retry-After", "soon", 60),
    ],
)
def test_expiry(status, header, value, seconds):
    assert Policy().evaluate(status, {header: value}, b"", 1000).expires == 1000 + seconds


def test_a_404_is_no_copy_to_fall_back_on():
    missing = Policy().evaluate(404, {}, b"", 0)
    assert Policy().evaluate(503, {}, b"", DAY, previous=missing).reason is Reason.UNREACHABLE


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Cache-Control": "max-age=600", "Age": "100"}, 500),
        ({"Cache-Control": "max-age=600", "Age": "9" * 5000}, 60),
        ({"Cache-Control": "max-age=600", "Age": "-5"}, 600),
        ({"Cache-Control": "max-age=" + "9" * 20, "Age": str(2**31 - 100)}, 100),
        ({"Cache-Control": "max-age=31536000", "Age": "500000"}, DAY),
        ({"Cache-Control": "max-age=600", "Expires": "0"}, 600),
        (
            {"Date": "Sat, 01 Jan 2000 00:00:00 GMT", "Expires": "Sat, 01 Jan 2000 01:00:00 GMT"},
            3600,
        ),
    ],
)
def test_expiry_from_several_headers(headers, seconds):
    assert Policy().evaluate(200, headers, b"", 1000).expires == 1000 + seconds


@pytest.mark.parametrize(
    ("status", "story"),
    [
        (404, "/a is allowed: the site has no robots.txt"),
        (410, "/a is allowed: the site has no robots.txt"),
        (403, "/a is allowed: the site answered 403 for robots.txt"),
        (400, "/a is allowed: the site answered 400 for robots.txt"),
        (202, "/a is blocked: robots.txt is unreachable and there is no earlier copy (status 202)"),
    ],
)
def test_a_decision_names_its_true_cause(status, story):
    decision = Policy().evaluate(status, {}, b"", 0).decide("MyBot", "/a")
    plain = Decision(decision.allowed, decision.reason, "/a")
    assert str(decision) == str(pickle.loads(pickle.dumps(decision))) == story
    assert (decision, plain, hash(decision)) == (plain, decision, hash(plain))
    assert decision != Decision(decision.allowed, decision.reason, "/b")
    assert (repr(decision), hasattr(decision, "__dict__")) == (f"<Decision: {story}>", False)


@pytest.mark.parametrize(("status", "expected"), [(304, (200, 0, DAY)), (503, (503, 1, 7))])
def test_evaluate_keeps_the_previous_copy(status, expected):
    first = Policy().evaluate(200, {}, RULES, 7, url=START)
    second = Policy().evaluate(status, {}, b"", DAY, previous=first, url=first.url)
    assert (second.rules, second.body, second.reason) == (first.rules, first.body, None)
    assert (second.status, second.failures, second.fetched) == expected


@pytest.mark.parametrize("forbidden_blocks", [False, True])
def test_the_meaning_of_every_status(forbidden_blocks):
    expected = dict.fromkeys([None, *range(100, 1000)], Reason.UNREACHABLE)
    expected |= dict.fromkeys(range(200, 300), None)
    expected |= dict.fromkeys(range(400, 500), Reason.NO_FILE)
    expected |= dict.fromkeys([202, 304, 407, 408, 425, 429], Reason.UNREACHABLE)
    if forbidden_blocks:
        expected |= dict.fromkeys([401, 403], Reason.FORBIDDEN)
    policy = Policy(forbidden_blocks=forbidden_blocks)
    for status, reason in expected.items():
        outcome = policy.evaluate(status, {}, RULES, 0)
        assert (outcome.status, outcome.reason) == (status, reason)
        assert outcome.can_fetch("a", "/") is (reason in (None, Reason.NO_FILE))
        assert outcome.can_fetch("a", "/private") is (reason is Reason.NO_FILE)
        assert outcome.body == (RULES if reason is None else b"")
        assert outcome.decide("a", "/robots.txt").reason is Reason.ROBOTS_TXT


def test_only_five_statuses_redirect():
    followed = [n for n in range(1000) if Policy().redirect([START], n, {"Location": "/r"})]
    assert followed == [301, 302, 303, 307, 308]


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("r?x#y", "http://b/dir/r?x"),
        ("HTTPS://user:password@C:443", "https://c/"),
        ("", None),
        ("ftp://a/r", None),
        ("file:///r", None),
        ("http://[", None),
        ("http://A:80/robots.txt", None),
    ],
)
def test_where_a_redirect_leads(location, target):
    assert Policy().redirect([START, "http://b/dir/"], 301, {"LOCATION": location}) == target


def test_redirects_end_after_five_and_a_cookie_excuses_a_loop():
    targets = [
        Policy().redirect([START] * count, 302, {"Location": START}, cookies=True)
        for count in range(1, 8)
    ]
    assert targets == [START] * 5 + [None] * 2


@pytest.mark.parametrize(("host", "followed"), [("a", False), ("mm", True), ("z", False)])
def test_redirects_can_be_kept_to_the_first_host(host, followed):
    urls, headers = ["http://mm/robots.txt", "http://z/"], {"Location": f"https://{host}:8/r"}
    assert bool(Policy(cross_host_redirects=False).redirect(urls, 301, headers)) is followed


def test_the_pause_doubles_up_to_an_hour_and_an_answer_ends_it():
    outcome, pauses = None, []
    for now in range(1000, 1020):
        outcome = Policy().evaluate(None, {}, b"", now, previous=outcome)
        pauses.append(outcome.expires - now)
    assert pauses == [60, 120, 240, 480, 960, 1920] + [3600] * 14
    assert (outcome.failures, outcome.failing_since) == (20, 1000)
    outcome = Policy().evaluate(404, {}, b"", 2000, previous=outcome)
    assert (outcome.failures, outcome.failing_since) == (0, None)


@pytest.mark.parametrize(("status", "body"), [(200, b"# new"), (404, b"")])
def test_a_new_answer_replaces_the_copy(status, body):
    first = Policy().evaluate(200, {}, RULES, 0)
    second = Policy().evaluate(status, {}, b"# new", DAY, previous=first)
    assert (second.can_fetch("a", "/private"), second.body) == (True, body)


def test_a_304_renews_the_copy_with_its_own_headers_and_age():
    headers = {"ETag": "1", "Cache-Control": "max-age=600", "Age": "500", "Date": "x", "X": "y"}
    first = Response(status=200, fetched=0, url=START, headers=headers, body=RULES)
    second = Response(status=304, fetched=1000, headers={"etag": " 2 "}, redirects=(START,))
    record = updated_record(Policy(), updated_record(Policy(), None, first), second)
    assert record.copy.headers == {"etag": "2", "cache-control": "max-age=600"}
    assert (record.expires, record.copy.body, record.copy.redirects) == (1600, RULES, (START,))


@pytest.mark.parametrize(("name", "failures"), [("a", 1), ("m", 0), ("z", 1)])
def test_a_304_from_another_url_confirms_nothing(name, failures):
    first = Policy().evaluate(200, {}, RULES, 0, url="http://a/m")
    second = Policy().evaluate(304, {}, b"", DAY, previous=first, url=f"http://a/{name}")
    assert (second.failures, second.body) == (failures, RULES)


@pytest.mark.parametrize("body", [RULES, RULES.decode(), bytearray(RULES)])
@pytest.mark.parametrize("spare", [-9, -2, 0, 1])
def test_a_body_is_kept_up_to_one_byte_past_the_limit(body, spare):
    limit = len(RULES) + spare
    outcome = Policy(max_bytes=limit).evaluate(200, {}, body, 0)
    assert (outcome.body, type(outcome.body)) == (RULES[: limit + 1], bytes)
    assert outcome.rules.truncated is outcome.can_fetch("a", "/private") is (spare < 0)


def test_the_default_limit_is_the_dialects():
    assert Policy().read_limit == 2 * 2**20 + 1
    assert Policy(dialect=Dialect.GOOGLE).read_limit == 500 * 1024 + 1
    with pytest.raises(ValueError, match="max_bytes"):
        Policy(max_bytes=-1)


@pytest.mark.parametrize("spare", [-2, -1, 0])
def test_a_whole_copy_is_read_up_to_the_readers_limit(spare):
    body = RULES.rstrip()
    record = updated_record(Policy(), None, Response(status=200, fetched=0, body=body))
    rules = outcome_of(Policy(max_bytes=len(body) + spare), record).rules
    assert rules.truncated is rules.can_fetch("a", "/private") is (spare < 0)


@pytest.mark.parametrize(("body", "allowed"), [(b"", True), (b"#", True), (RULES, False)])
def test_a_cut_copy_is_read_up_to_its_last_byte_but_one(body, allowed):
    record = updated_record(Policy(), None, Response(status=200, fetched=0, body=body, cut=True))
    rules = outcome_of(Policy(max_bytes=len(body)), record).rules
    assert (rules.can_fetch("a", "/private"), rules.truncated) == (allowed, bool(body))


def test_the_body_of_an_error_is_not_kept():
    response = Response(status=404, fetched=0, body=RULES, cut=True)
    assert updated_record(Policy(), None, response).latest == Response(status=404, fetched=0)


def test_an_outcome_needs_three_fields_and_does_not_print_its_body():
    outcome = Policy().evaluate(200, {}, b"# a comment", 0)
    assert "a comment" not in repr(outcome)
    assert Outcome(outcome.rules, 0, 200).failures == 0


def test_options_are_given_by_keyword():
    with pytest.raises(TypeError, match="positional"):
        Policy(Dialect.GOOGLE)
    with pytest.raises(TypeError, match="positional"):
        Policy().redirect([START], 301, {}, True)
    with pytest.raises(TypeError, match="positional"):
        Policy().evaluate(200, {}, b"", 0, None)


def test_an_outcome_finds_the_token_in_an_agent_for_the_google_dialect():
    outcome = Policy(dialect=Dialect.GOOGLE).evaluate(200, {}, b"User-agent: MyBot\nDisallow: /", 0)
    assert not outcome.can_fetch("MyBot/1.0", "/") and not outcome.decide("MyBot/1.0", "/").allowed


def test_a_refused_redirect_is_named():
    response = Response(status=301, fetched=0, error="why")
    decision = outcome_of(Policy(), updated_record(Policy(), None, response)).decide("MyBot", "/a")
    assert (
        str(decision)
        == "/a is blocked: robots.txt is unreachable and there is no earlier copy (why)"
    )


def test_policies_outcomes_and_decisions_are_frozen():
    outcome = Policy().evaluate(404, {}, b"", 0)
    for value, name in (
        (Policy(), "dialect"),
        (outcome, "rules"),
        (outcome.decide("a", "/"), "path"),
    ):
        with pytest.raises(FrozenInstanceError):
            setattr(value, name, None)


@pytest.mark.parametrize(
    ("headers", "is_whole"),
    [
        ({}, True),
        ({"Content-Range": "bytes 0-32/33"}, True),
        ({"Content-Range": "bytes 0-49/50", "Content-Encoding": "gzip"}, True),
        ({"Content-Range": "bytes 0-49/50"}, False),
        ({"Content-Range": "bytes 0-32/34"}, False),
        ({"Content-Range": "bytes 0-32/*"}, False),
        ({"Content-Range": "bytes 1-33/34"}, False),
        ({"Content-Range": "junk"}, False),
        ({"Content-Type": "multipart/byteranges; boundary=a"}, False),
    ],
)
def test_a_206_is_a_failure_unless_it_holds_the_whole_file(headers, is_whole):
    policy = Policy()
    first = policy.evaluate(206, headers, RULES, 0)
    assert first.reason is (None if is_whole else Reason.UNREACHABLE)
    earlier = policy.evaluate(200, {}, b"User-agent: *\nDisallow: /", 0)
    later = policy.evaluate(206, headers, RULES, 1, previous=earlier)
    assert (later.can_fetch("a", "/"), later.failures) == (is_whole, not is_whole)


def test_a_part_counts_if_it_reaches_the_limit_from_the_start_of_the_file():
    policy = Policy(max_bytes=len(RULES) + 2)
    outcome = policy.evaluate(206, {"Content-Range": "bytes 0-34/99"}, RULES + b"Al", 0)
    assert (outcome.rules.truncated, outcome.can_fetch("a", "/private")) == (True, False)
    late = policy.evaluate(206, {"Content-Range": "bytes 9-43/99"}, RULES + b"Al", 0)
    assert late.reason is Reason.UNREACHABLE
