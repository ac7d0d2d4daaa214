"""A public site cannot lead to a private address. 127.0.0.2 plays the public one."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import socket

import pytest
from clients import crawler, guarded, own_crawler
from servers import moved, reply

from robotrules import Reason
from robotrules._clients import Downloader, PublicOnly
from robotrules._http.addresses import is_public
from robotrules.compat.urllib import RobotFileParser
from robotrules.fetch import Robots, Unreachable

RULES = b"User-agent: *\nDisallow: /private\n"


@pytest.fixture
def names(monkeypatch):
    """A stand-in resolver. Each lookup of a name takes its next answer, and the last stays."""
    answers, look_up = {}, socket.getaddrinfo

    def resolve(host, *arguments, **options):
        host = host.decode() if isinstance(host, bytes) else host
        if host in answers:
            found = answers[host].pop(0) if len(answers[host]) > 1 else answers[host][0]
        elif host.startswith("127."):
            found = host
        else:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return [each for ip in found.split() for each in look_up(ip, *arguments, **options)]

    monkeypatch.setattr("socket.getaddrinfo", resolve)
    return answers


def pages(bot, url, errors):
    entries = bot.robots.sitemap_urls(url, on_error=errors.append)

    async def collect():
        return [entry async for entry in entries]

    return [entry.url for entry in (bot.finish(collect()) if bot.is_async else entries)]


def test_which_addresses_are_public():
    """These are only classified. Nothing connects to them."""
    private = "0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.168.0.1 224.0.0.1 "
    private += ":: ::1 fe80::1%lo fc00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert list(filter(is_public, private.split())) == []
    assert all(map(is_public, ["1.0.0.2", "2600::1", "::ffff:1.0.0.2", "64:ff9b::100:2"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_redirect_to_a_private_address_is_a_failure(crawler, public_site, serve, host):
    inside, store = serve({"/r": RULES + b"# secret"}), {}
    site = public_site({"/robots.txt": moved(f"http://{host}:{inside.server_port}/r")})
    outcome = crawler(store=store).outcome(site.url)
    assert (outcome.reason, inside.requests) == (Reason.UNREACHABLE, [])
    assert "allow_private" in outcome.error and "secret" not in str(store)


def test_a_guard_says_why(guarded, public_site, serve):
    site = public_site({"/robots.txt": moved(serve({}).url)})
    with pytest.raises(Unreachable, match="allow_private"):
        guarded().get(site.url).result()


def test_allow_private_lifts_the_rule(crawler, public_site, serve):
    site = public_site({"/robots.txt": moved(serve({"/": RULES}).url)})
    assert crawler(allow_private=True).verdicts(site) == (True, False)


def test_a_private_site_may_lead_inside_but_not_by_way_of_a_public_one(crawler, public_site, serve):
    inside = serve({"/": RULES})
    site = serve({"/robots.txt": moved(f"http://localhost:{inside.server_port}/")})
    assert crawler().verdicts(site) == (True, False)
    site.routes["/robots.txt"] = moved(public_site({"/": moved(inside.url)}).url)
    assert (crawler().verdicts(site), len(inside.requests)) == ((False, False), 1)


def test_asking_again_without_credentials_starts_as_the_callers_own(guarded, public_site, serve):
    outside = public_site({"/": moved("/gone"), "/gone": reply(403)})
    site = serve({})
    site.routes["/robots.txt"] = lambda h: (moved(outside.url) if h.headers["X-Key"] else reply())(
        h
    )
    assert guarded().get(site.url + "/a", headers={"X-Key": "a"}).result() == 404


def test_our_own_client_judges_the_address_that_it_connects_to(
    own_crawler, public_site, serve, names
):
    inside = serve({"/": RULES})
    site = public_site({"/robots.txt": moved(f"http://a.test:{inside.server_port}/")})
    names["a.test"] = ["127.0.0.2", "127.0.0.1"]
    assert "allow_private" in own_crawler().outcome(f"http://a.test:{site.server_port}").error
    assert (len(site.requests), inside.requests) == (1, [])


def test_a_site_that_was_public_cannot_turn_private_for_its_sitemaps(
    own_crawler, public_site, serve, names
):
    inside, errors = serve({}), []
    site = public_site({"/robots.txt": f"Sitemap: {inside.url}/map".encode()})
    names["a.test"] = ["127.0.0.2", "127.0.0.1"]
    assert pages(own_crawler(), f"http://a.test:{site.server_port}", errors) == []
    assert "allow_private" in str(errors[0]) and inside.requests == []


def test_the_adapter_for_urllib_keeps_the_rule(public_site, serve):
    site = public_site({"/robots.txt": moved(serve({"/": RULES}).url)})
    with pytest.raises(OSError, match="allow_private"):
        RobotFileParser(site.url + "/robots.txt").read()
    parser = RobotFileParser(site.url + "/robots.txt", allow_private=True)
    parser.read()
    assert parser.can_fetch("MyBot", "/a")


def test_one_private_address_does_not_make_a_site_private(crawler, public_site, serve, names):
    inside = serve({"/": RULES})
    site = public_site({"/robots.txt": moved(inside.url)})
    names["a.test"] = ["127.0.0.2 127.0.0.1"]
    assert "allow_private" in crawler().outcome(f"http://a.test:{site.server_port}").error


def test_behind_a_proxy_a_name_that_does_not_resolve_is_public(
    own_crawler, serve, names, monkeypatch
):
    names["inside.test"] = ["127.0.0.1"]
    proxy = serve(
        {
            "http://a.test/robots.txt": moved("http://b.test/r"),
            "http://b.test/r": RULES,
            "http://c.test/robots.txt": moved("http://inside.test/r"),
            "http://d.test/robots.txt": moved("http://inside.test./r"),
        }
    )
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", proxy.url)
    assert own_crawler().decide("http://a.test/private").reason is Reason.RULE
    assert "allow_private" in own_crawler().outcome("http://c.test").error
    assert "allow_private" in own_crawler().outcome("http://d.test").error
    assert len(proxy.requests) == 4


def test_sitemaps_and_their_entries_lead_to_no_private_address(crawler, public_site, serve):
    inside, site, errors = serve({}), public_site({}), []
    inside.routes["/map"] = f"{inside.url}/c".encode()
    site.routes |= {
        "/robots.txt": f"Sitemap: {inside.url}/map\nSitemap: /away\nSitemap: /map".encode(),
        "/away": moved(inside.url + "/map"),
        "/map": f"{inside.url}/a\n{site.url}/a\n{inside.url}/b".encode(),
    }
    assert (pages(crawler(), site.url, errors), inside.requests) == ([site.url + "/a"], [])
    assert ["allow_private" in str(error) for error in errors] == [True] * 3
    assert len(pages(crawler(allow_private=True), site.url, errors)) == 5


def test_the_commands_downloader_keeps_the_rule(public_site, serve):
    inside = serve({"/": b"a"})
    site = public_site({"/": moved(inside.url)})
    assert "allow_private" in Downloader().get(site.url, 9).response.error
    assert "allow_private" in Downloader().get(inside.url, 9, named_by=site.url).response.error
    assert inside.requests == []
    assert Downloader(allow_private=True).get(site.url, 9).response.body == b"a"


def test_a_host_from_a_strangers_list_must_be_public(public_site, serve):
    robots, inside = Robots("MyBot", client=PublicOnly(None)), serve({})
    assert robots.can_fetch(public_site({}).url)
    assert (robots.can_fetch(inside.url), inside.requests) == (False, [])
