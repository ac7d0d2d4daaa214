import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotrules._io.logs import Log

TIME = datetime(2026, 10, 9, 20, 55, 36, tzinfo=UTC).timestamp()
ISO, LOCAL = "2026-10-09T20:55:36Z", "09/Oct/2026:13:55:36 -0700"
LINE = f'192.0.2.1 - - [{LOCAL}] "GET /a?b HTTP/1.1" 200 5 "https://r.test/" "MyBot/1.0"'
AGENT = "MyBot/1.0"


def read(text):
    log = Log(io.BytesIO(text.encode()))
    return list(log), log.unreadable


@pytest.mark.parametrize(
    ("line", "host"),
    [
        (LINE, ""),
        ("\ufeff" + LINE + "\r\n", ""),
        (LINE + ' "198.51.100.1" 0.003', ""),
        (LINE.replace("192.0.2.1", "2001:db8::1"), ""),
        (LINE.replace("- -", "- a [01/Jan/1999:00:00:00 +0000] b"), ""),
        (LINE.replace("- -", '- ""'), ""),
        ("a.test:80 " + LINE.replace("- -", '- ""'), "a.test"),
        (LINE.replace(" HTTP/1.1", ""), ""),
        (LINE.replace("] ", "]  www "), ""),
        ("a.test:443 " + LINE, "a.test"),
    ],
)
def test_the_combined_format(line, host):
    assert read(line) == ([(TIME, "/a?b", AGENT, "200", host)], 0)


@pytest.mark.parametrize("escaped", [r"\"\\\xc3\xa9", r"\x22\x5C\xC3\xA9"], ids=["Apache", "nginx"])
def test_escapes_are_undone(escaped):
    ((_, target, agent, _, _),), _ = read(LINE.replace("?b", escaped).replace("1.0", escaped))
    assert (target, agent) == ('/a"\\é', 'MyBot/"\\é')


JSON = {
    "nginx": {"time_local": LOCAL, "request": "GET /a?b HTTP/2.0", "http_user_agent": AGENT},
    "nginx, in parts": {"time_iso8601": ISO, "uri": "/a", "args": "b", "http_user_agent": AGENT},
    "nginx, msec": {"msec": f"{TIME:.3f}", "request_uri": "/a?b", "uri": "/i", "agent": AGENT},
    "nginx, misnamed": {"time": ISO, "uri": "/a?b", "args": "b", "http_user_agent": AGENT},
    "Apache": {"time": f"[{LOCAL}]", "request": "/a", "query": "?b", "userAgent": AGENT},
    "an HTTP date": {"date": "Fri, 09 Oct 2026 20:55:36 GMT", "url": "/a?b", "ua": AGENT},
    "Caddy": {"ts": TIME, "request": {"uri": "/a?b", "headers": {"User-Agent": [AGENT]}}},
    "Traefik": {"StartUTC": ISO, "RequestPath": "/a?b", "request_User-Agent": AGENT},
    "Cloudflare": {
        "EdgeStartTimestamp": int(TIME) * 10**9,
        "ClientRequestURI": "/a?b",
        "ClientRequestUserAgent": AGENT,
    },
    "Google Cloud": {"timestamp": ISO, "httpRequest": {"requestUrl": "/a?b", "userAgent": AGENT}},
    "ECS": {"@timestamp": ISO, "url": {"original": "/a?b"}, "user_agent": {"original": AGENT}},
}


@pytest.mark.parametrize("name", JSON)
def test_json_lines(name):
    assert read(json.dumps(JSON[name])) == ([(TIME, "/a?b", AGENT, "", "")], 0)


def test_ingress_nginx_gives_its_query_and_host():
    record = {"time": ISO, "path": "/a", "request_query": "b", "http_user_agent": AGENT}
    line = json.dumps(record | {"status": 301, "vhost": "a.test", "request_time": 0.1})
    assert read(line) == ([(TIME, "/a?b", AGENT, "301", "a.test")], 0)


@pytest.mark.parametrize(
    "fields",
    [
        {"url": {"original": "/a?b", "domain": "a.test"}, "host": {"name": "web-1"}},
        {"url": {"path": "/a", "query": "b", "domain": "a.test"}, "host": "web-1"},
        {"url.original": "/a", "url.query": "b", "url.domain": "a.test"},
    ],
)
def test_elastic_gives_its_status_and_host(fields):
    record = {"@timestamp": ISO, "http": {"response": {"status_code": 301}}}
    record |= {"user_agent": {"original": AGENT}, "agent": {"name": "filebeat"}}
    assert read(json.dumps(record | fields)) == ([(TIME, "/a?b", AGENT, "301", "a.test")], 0)


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"uri": "/a?b#c%41 é", "args": "d%20"}, "/a%3Fb%23c%2541%20%C3%A9?d%20"),
        ({"path": "/a?b", "request_query": ""}, "/a%3Fb"),
        ({"request_path": "/i.php", "request": "GET /a%41 HTTP/1.1", "args": ""}, "/a%41"),
        ({"path": "/a%20b", "query": "c"}, "/a%20b?c"),
        ({"uri": "/a%20b?c"}, "/a%20b?c"),
    ],
)
def test_only_nginxs_decoded_path_is_encoded_again(fields, target):
    assert read(json.dumps({"time": ISO, "ua": AGENT} | fields))[0][0][1] == target


def test_a_field_that_is_left_out_when_empty_is_found_when_it_comes():
    urls = [{"path": "/a"}, {"path": "/a", "query": "b"}, {"path": "/a"}]
    requests, _ = read("\n".join(json.dumps({"time": ISO, "url": url, "ua": ""}) for url in urls))
    assert [request[1] for request in requests] == ["/a", "/a?b", "/a"]


@pytest.mark.parametrize(
    "fields",
    [
        {"request": {"remote_ip": "192.0.2.1", "uri": "/a", "headers": {}}},
        {"httpRequest": {"requestUrl": "/a"}},
        {"url": {"original": "/a"}},
        {"uri": "/a", "ua": None},
    ],
    ids=["Caddy", "Google Cloud", "ECS", "null"],
)
def test_a_request_that_came_without_a_user_agent_can_be_read(fields):
    assert read(json.dumps({"ts": TIME} | fields)) == ([(TIME, "/a", "", "", "")], 0)


def test_formats_may_change_within_a_file_which_may_be_compressed():
    text = "\n".join([*map(json.dumps, JSON.values()), LINE])
    requests = list(Log(io.BytesIO(gzip.compress(text.encode()))))
    assert [request[:3] for request in requests] == [(TIME, "/a?b", AGENT)] * (len(JSON) + 1)


@pytest.mark.parametrize(
    "line",
    [
        LINE[:-1],
        LINE.replace("Oct", "Okt"),
        LINE.replace('"GET', '"a.test" "GET'),
        '{"ts": 1, "uri": "/a"}',
        '{"ts": "nan", "uri": "/a", "ua": "x"}',
        '{"ts": 1, "uri": 5, "ua": "x"}',
        '{"a":' * 5000,
    ],
    ids=range(7),
)
def test_a_line_that_cannot_be_read_is_counted_and_the_next_is_read(line):
    requests, unreadable = read(f"{line}\n{LINE}")
    assert (len(requests), unreadable) == (1, 1)


@given(st.sampled_from([LINE, *map(json.dumps, JSON.values())]), st.data())
def test_a_damaged_line_is_a_request_or_is_counted(line, data):
    start = data.draw(st.integers(1, len(line)))
    junk = data.draw(st.text('"\\x[]{}/: 09e-', max_size=4))
    requests, unreadable = read(line[:start] + junk + line[start + data.draw(st.integers(0, 4)) :])
    assert len(requests) + unreadable == 1
