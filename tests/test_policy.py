import subprocess
import sys

import pytest

from robotrules import Reason
from robotrules.fetch import Policy, robots_url

DAY = 86_400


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
        (503, "Cache-Control", "max-age=600", 60),
        (429, "Retry-After", "7200", 7200),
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


def test_the_policy_needs_no_extra_and_the_clients_say_what_they_need():
    code = """
import sys; sys.modules["httpx"] = None
from robotrules.fetch import Policy, Robots
print(Policy().evaluate(503, {}, b"", 0).can_fetch("a", "/"))
Robots("a")
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "False\n"
    assert "http extra" in result.stderr.splitlines()[-1]
