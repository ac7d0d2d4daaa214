"""`sitemap_urls`, with every client. The formats and the limits of a walk are tested with `_io`."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import gzip
from datetime import UTC, datetime

import pytest
from clients import crawler, given_crawler, guarded, make_guarded, own_crawler
from servers import drip, in_order, moved, reply

from robotrules.fetch import Robots, SitemapEntry, TooSoon, Unreachable

RULES = b"User-agent: *\nDisallow: /private\nSitemap: /index.xml\n"
DELAY = 0.05


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(
        f"<s:{entry}><s:loc>{url}</s:loc><s:lastmod>2026-01-02</s:lastmod></s:{entry}>"
        for url in urls
    )
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<s:{root} xmlns:s="{namespace}">{entries}</s:{root}>'.encode()


def index(*urls):
    return sitemap(*urls, root="sitemapindex", entry="sitemap")


def listed(bot, url, **options):
    entries = bot.robots.sitemap_urls(url, **options)

    async def collect():
        return [entry async for entry in entries]

    return bot.finish(collect()) if bot.is_async else list(entries)


def test_only_the_pages_that_their_own_origins_allow_are_yielded(crawler, serve):
    site = serve({"/robots.txt": RULES})
    other = serve({"/robots.txt": b"User-agent: *\nDisallow: /a"})
    pages = [origin.url + path for origin in (site, other) for path in ("/a", "/private")]
    odd = ["ftp://127.0.0.1/a", "/relative", "http://[/", site.url + "/" + "a" * 40_000]
    site.routes |= {
        "/index.xml": index(site.url + "/old.xml", site.url + "/index.xml", other.url + "/map.txt"),
        "/old.xml": moved("/new.xml.gz"),
        "/new.xml.gz": gzip.compress(sitemap(*pages, *odd)),
    }
    other.routes["/map.txt"] = f"{other.url}/b\n".encode()
    date = datetime(2026, 1, 2, tzinfo=UTC)
    assert listed(crawler(), site.url + "/any/page") == [
        SitemapEntry(site.url + "/a", date),
        SitemapEntry(other.url + "/private", date),
        SitemapEntry(other.url + "/b", None),
    ]
    assert site.paths == ["/robots.txt", "/index.xml", "/old.xml", "/new.xml.gz"]


def test_each_bad_sitemap_is_named_and_passed_over(own_crawler, serve, caplog):
    site, down = serve({"/robots.txt": RULES}), serve({"/robots.txt": reply(503)})
    bad = [site.url + path for path in ("/private", "/to-private", "/gone", "/loop", "/html")]
    bad += [down.url + "/map", "http://[/"]
    site.routes |= {
        "/index.xml": index(*bad, site.url + "/good"),
        "/to-private": moved("/private"),
        "/loop": moved("/round"),
        "/round": moved("/loop"),
        "/html": b"<html></html>",
        "/good": sitemap(site.url + "/a"),
    }
    errors = []
    (entry,) = listed(own_crawler(), site.url, on_error=errors.append)
    assert [url in str(error) for url, error in zip(bad, errors, strict=True)] == [True] * 7
    assert (entry.url, down.paths) == (site.url + "/a", ["/robots.txt"])
    assert "/private" not in site.paths and "passed over" not in caplog.text
    assert listed(own_crawler(), site.url) == [entry]
    assert caplog.text.count("a sitemap is passed over") == 7


def test_a_sitemap_is_fetched_only_when_its_pages_are_wanted(serve):
    site = serve({"/robots.txt": RULES + b"Sitemap: /second.xml"})
    site.routes["/index.xml"] = sitemap(site.url + "/a")
    entries = Robots("MyBot").sitemap_urls(site.url)
    assert site.paths == []
    assert (next(entries).url, site.paths) == (site.url + "/a", ["/robots.txt", "/index.xml"])


def test_a_site_that_is_down_is_not_taken_for_one_without_sitemaps(own_crawler, serve):
    assert listed(own_crawler(), serve({}).url) == []
    with pytest.raises(Unreachable):
        listed(own_crawler(), serve({"/robots.txt": reply(503)}).url)


def test_sitemaps_and_pages_keep_one_pace(guarded, serve):
    site = serve({"/robots.txt": RULES + b"Crawl-delay: %g" % DELAY, "/index.xml": moved("/map")})
    site.routes["/map"] = sitemap(site.url + "/a")
    bot = guarded()
    pages = [bot.get(site.url + "/a") for _ in range(2)]
    assert len(list(bot.call(bot.robots.sitemap_urls, site.url))) == 1
    assert [page.result(30) for page in pages] == [404] * 2
    assert len(site.gaps) == 3 and min(site.gaps) >= 0.95 * DELAY


def test_a_sitemap_that_is_refused_is_asked_for_again_after_the_pause(own_crawler, serve):
    site, busy = serve({"/robots.txt": RULES}), reply(429, Retry_After=19)
    site.routes["/index.xml"] = in_order(
        busy, reply(503), reply(200, sitemap(site.url + "/a")), busy
    )
    bot, errors = own_crawler(), []
    assert (len(listed(bot, site.url)), bot.slept) == (1, [19, 2])  # `timeout` is 10
    assert listed(bot, site.url, on_error=errors.append) == []
    assert "status 429" in str(errors[0]) and site.paths.count("/index.xml") == 3 + 4
    with pytest.raises(TooSoon):
        listed(own_crawler(max_wait=5), site.url)


def test_the_usual_path_is_tried_if_no_sitemap_is_named(own_crawler, serve):
    site = serve({})
    site.routes["/sitemap.xml"] = index(site.url + "/gone", site.url + "/map")
    site.routes["/map"], errors = sitemap(site.url + "/a"), []
    assert len(listed(own_crawler(), site.url, on_error=errors.append)) == len(errors) == 1


@pytest.mark.parametrize(
    ("routes", "errors"),
    [
        ({}, 0),
        ({"/sitemap.xml": reply(403)}, 0),
        ({"/sitemap.xml": moved("/"), "/": b"<!doctype html><title>Home</title>"}, 0),
        ({"/robots.txt": b"User-agent: *\nDisallow: /"}, 0),
        ({"/sitemap.xml": reply(500)}, 1),
        ({"/sitemap.xml": b"<urlset><url>"}, 1),
    ],
)
def test_it_is_no_error_that_the_usual_path_has_none(own_crawler, serve, routes, errors):
    found = []
    assert listed(own_crawler(), serve(routes).url, on_error=found.append) == []
    assert len(found) == errors


def test_the_entries_before_a_fault_come_before_its_error(own_crawler, serve):
    site, seen = serve({"/robots.txt": RULES}), []
    site.routes["/index.xml"] = sitemap(site.url + "/a", site.url + "/b?x=1&y=2")
    assert listed(own_crawler(), site.url, on_error=seen.append)[0].url == site.url + "/a"
    assert len(seen) == 1


def test_the_clients_credentials_go_to_no_origin_that_a_sitemap_names(given_crawler, serve):
    site, other, third = serve({"/robots.txt": RULES}), serve({}), serve({})
    site.routes["/index.xml"] = index(other.url + "/map")
    other.routes["/map"] = sitemap(third.url + "/a")
    bot = given_crawler(headers={"Authorization": "secret", "X-Key": "secret"})
    assert len(listed(bot, site.url)) == 1
    counts = [[str(sent).count("secret") for _, sent in s.requests] for s in (site, other, third)]
    assert counts == [[2, 2], [0, 0], [0]]


def test_an_endless_sitemap_is_given_up_at_the_limit(serve):
    endless = drip(b"HTTP/1.1 200 OK\r\n\r\n<urlset>", b" " * 2**20, 0)
    site, errors = serve({"/robots.txt": RULES, "/index.xml": endless}), []
    assert list(Robots("MyBot", timeout=60).sitemap_urls(site.url, on_error=errors.append)) == []
    assert "50 MB" in str(errors[0])
