"""The recipes in docs/security.md. Here "localhost" plays a public host, 127.0.0.1 a private."""

import socket

import pytest
from manual import defined
from servers import moved

from robotrules import Reason
from robotrules.fetch import Blocked, Robots

httpx = pytest.importorskip("httpx")


def public(site):
    return f"http://localhost:{site.server_port}"


@pytest.fixture
def private(serve):
    return serve({"/": b"secret"})


@pytest.fixture
def recipe():
    return defined("docs/security.md", "def careful_client")


@pytest.fixture
def client(recipe):
    recipe["OWN_HOSTS"].add("localhost")
    with recipe["careful_client"]() as client:
        yield client


def test_a_private_page_is_refused_even_through_a_redirect(client, serve, private):
    site = serve({"/a": b"page", "/away": moved(private.url + "/")})
    assert client.get(public(site) + "/a").text == "page"
    for url in (private.url, public(site) + "/away"):
        with pytest.raises(httpx.ConnectError, match="not a public address"):
            client.get(url)
    assert private.requests == []


def test_a_robots_txt_that_leads_to_a_private_address_blocks_its_site(client, serve, private):
    site = serve({"/robots.txt": moved(private.url + "/")})
    for _ in range(2):
        with pytest.raises(Blocked, match=r"unreachable.*not a public address"):
            client.get(public(site))
    assert (site.paths, private.requests) == (["/robots.txt"], [])


def test_a_name_is_judged_by_its_addresses(recipe, monkeypatch):
    request = httpx.Request("GET", "http://localhost/")
    with pytest.raises(httpx.ConnectError, match="not a public address"):
        recipe["refuse_private"](request)

    def unknown(*_):
        raise socket.gaierror

    monkeypatch.setattr("socket.getaddrinfo", unknown)
    with pytest.raises(httpx.ConnectError, match="cannot look up"):
        recipe["refuse_private"](request)


def test_a_refused_redirect_makes_the_site_unreachable(serve, private):
    site = serve({"/robots.txt": moved("/r"), "/r": moved(private.url + "/")})
    robots = Robots("MyBot", allow_redirect=lambda url: "localhost" in url)
    assert robots.decide(public(site)).reason is Reason.UNREACHABLE
    assert (site.paths, private.requests) == (["/robots.txt", "/r"], [])
