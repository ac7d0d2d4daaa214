"""`collect --urls`, against servers on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest
from servers import moved, reply

from robotrules import bulk
from robotrules._answers import key_of
from robotrules.bulk import Collected, Filter
from robotrules.fetch import Policy, Robots
from robotrules.store import Store

SHOP = b"User-agent: *\nDisallow: /shop/\nAllow: /shop/sale/\n"
collect = partial(bulk.collect, allow_private=True)


def test_each_origin_is_fetched_once_and_counted(run, serve):
    routes = [SHOP, moved("/moved"), reply(404), reply(503)]
    sites = [serve({"/robots.txt": route, "/moved": SHOP}) for route in routes]
    urls = [f"{site.url}/{page}" for page in range(3) for site in sites]
    urls += [sites[0].url.upper(), sites[0].url + " /", "junk", "ftp://127.0.0.1/a"]
    argv = ["collect", "robots.db", "--urls", "urls.txt", "--agent", "MyBot", "--allow-private"]
    assert run(*argv, urls="\n".join(urls)) == (
        0,
        "4 origins: 2 with a robots.txt, 1 with none, 1 unreachable; 3 malformed URLs skipped\n",
        "",
    )
    assert [site.paths.count("/robots.txt") for site in sites] == [1, 1, 1, 1]
    assert sites[0].requests[0][1]["User-Agent"] == "MyBot"

    sites[3].routes["/robots.txt"] = SHOP
    report = json.loads(run(*argv, "--format", "json")[1])
    assert (report["origins"], report["up_to_date"], report["files"]) == (4, 3, 1)
    assert [site.paths.count("/robots.txt") for site in sites] == [1, 1, 1, 2]
    keep = Filter("MyBot", "robots.db")
    assert [keep(site.url + "/shop/") for site in sites] == [False, False, True, False]


def test_a_stale_copy_is_fetched_again_and_outlives_an_outage(serve):
    site, store = serve({"/robots.txt": SHOP}), {}
    with Robots("MyBot", store=store, clock=lambda: 1000.0) as robots:
        robots.outcome(site.url)
    site.routes["/robots.txt"] = reply(503)
    assert collect(store, [site.url], "MyBot") == Collected(old_copy=1)
    assert Filter("MyBot", store).verdict(site.url + "/shop/").line == 2


def test_a_second_failure_a_month_later_is_no_missing_file(serve):
    site, store = serve({"/robots.txt": reply(503)}), {}
    with Robots("MyBot", store=store, clock=lambda: 1000.0) as robots:
        robots.outcome(site.url)
    assert collect(store, [site.url], "MyBot") == Collected(unreachable=1)


def test_a_site_that_had_a_file_and_now_refuses_keeps_it(serve):
    sites, store = [serve({"/robots.txt": route}) for route in [SHOP, reply(404)]], {}
    with Robots("MyBot", store=store, clock=lambda: 1000.0) as robots:
        for site in sites:
            robots.outcome(site.url)
            site.routes["/robots.txt"] = reply(403)
    urls = [site.url for site in sites]
    assert collect(store, urls, "MyBot") == Collected(no_file=1, old_copy=1)


@pytest.mark.parametrize("policy", [Policy(max_bytes=9), Policy(cross_host_redirects=False)])
def test_what_a_narrower_policy_stored_is_fetched_again(serve, policy):
    site, store = serve({"/r": SHOP}), {}
    site.routes["/robots.txt"] = moved(f"http://localhost:{site.server_port}/r")
    with Robots("MyBot", store=store, policy=policy) as robots:
        assert robots.can_fetch(site.url + "/shop/")
    assert collect(store, [site.url], "MyBot") == Collected(files=1)
    assert not Filter("MyBot", store)(site.url + "/shop/")


def test_a_part_of_a_file_is_no_file(serve):
    site = serve({"/robots.txt": reply(206, SHOP[:14], Content_Range=f"bytes 0-13/{len(SHOP)}")})
    assert collect({}, [site.url], "MyBot") == Collected(unreachable=1)


def test_a_damaged_record_is_fetched_again(serve):
    site = serve({"/robots.txt": SHOP})
    assert collect({key_of(site.url): b"junk"}, [site.url], "MyBot") == Collected(files=1)


def test_retry_after_is_honoured(serve):
    site, store = serve({"/robots.txt": reply(429, Retry_After=3600)}), {}
    for _ in range(2):
        assert collect(store, [site.url], "MyBot") == Collected(unreachable=1)
    assert len(site.requests) == 1


def test_fetches_overlap_up_to_the_limit(serve):
    together = threading.Barrier(4, timeout=30)
    under_way, most = [], []

    def answer(handler):
        under_way.append(1)
        most.append(len(under_way))
        together.wait()
        under_way.pop()
        reply(200, SHOP)(handler)

    urls = [serve({"/robots.txt": answer}).url for _ in range(12)]
    seen = []
    counts = collect({}, urls, "a", concurrency=4, timeout=60, progress=lambda *n: seen.append(n))
    assert (counts.files, max(most), seen[-1]) == (12, 4, (12, 12))


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_run_is_resumed(run, serve, stop, status):
    quick = [serve({"/robots.txt": SHOP}) for _ in range(5)]
    slow = serve({"/robots.txt": lambda handler: handler.server.stopped.wait()})
    Path("urls.txt").write_text("\n".join(site.url for site in [*quick, slow]))
    argv = ["collect", "robots.db", "--urls", "urls.txt", "--agent", "a", "--timeout", "500"]
    argv.append("--allow-private")
    # A shell's background job ignores SIGINT, and so would its children.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    start += "import runpy; runpy.run_module('robotrules', run_name='__main__')"
    with (
        Store("robots.db") as store,
        subprocess.Popen([sys.executable, "-c", start, *argv], stderr=-1) as process,
    ):
        try:
            while process.poll() is None and not (len(store) == 5 and slow.requests):
                time.sleep(0.05)
            process.send_signal(getattr(signal, stop))
            assert (process.wait(60), process.stderr.read()) == (status, b"")
        finally:
            process.kill()
    slow.routes["/robots.txt"] = SHOP
    assert "1 with a robots.txt, 0 with none, 0 unreachable, 5 up to date" in run(*argv)[1]
    assert [len(site.requests) for site in quick] == [1] * 5


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_host_is_fetched_only_if_that_is_allowed(run, serve, host):
    site = serve({"/robots.txt": SHOP})
    argv = ["collect", "robots.db", "--urls", "a.txt", "--agent", "a"]
    status, out, err = run(*argv, a=f"http://{host}:{site.server_port}/")
    assert (status, "1 unreachable" in out, "--allow-private" in err) == (1, True, True)
    assert site.requests == []
    assert "1 with a robots.txt" in run(*argv, "--allow-private")[1]


def test_a_private_host_is_refused_with_the_callers_client_too(serve):
    site = serve({"/robots.txt": SHOP})
    with pytest.importorskip("httpx").Client() as client:
        counts = bulk.collect({}, [site.url], "MyBot", client=client)
    assert (counts, site.requests) == (Collected(unreachable=1, private=1), [])


def test_several_files_of_urls_add_up(run, serve):
    first, second = (serve({"/robots.txt": SHOP}).url for _ in range(2))
    argv = ["robots.db", "--urls", "a.txt", "--urls", "b.txt", "--agent", "a", "--allow-private"]
    assert run("collect", *argv, a=first, b=second)[1].startswith("2 origins: 2 with a robots.txt")


def test_the_urls_before_a_fault_in_a_sitemap_are_collected(run, serve):
    url = serve({"/robots.txt": SHOP}).url
    sitemap = f"<urlset><url><loc>{url}/a</loc></url><url><loc>{url}/b?x=1&y=2</loc></url></urlset>"
    argv = ["robots.db", "--urls", "a.txt", "--agent", "a", "--allow-private"]
    status, out, err = run("collect", *argv, a=sitemap)
    assert (status, "1 with a robots.txt" in out, err.count("error")) == (2, True, 1)


def test_a_run_with_no_answer_is_no_success(run, serve):
    url = serve({"/robots.txt": reply(503)}).url
    status, _, err = run(
        "collect", "robots.db", "--urls", "-", "--agent", "a", "--allow-private", stdin=url.encode()
    )
    assert (status, "no site gave an answer" in err) == (1, True)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("robots.db", "give either"),
        ("robots.db --warc junk.txt --from junk.txt", "give either"),
        ("robots.db --urls junk.txt --agent a --until 2025-01-01", "--until goes with"),
        ("robots.db --from junk.txt --until June", "such as 2025-06-30, not 'June'"),
        ("robots.db --from junk.txt --until 2025-01-01T12:00", "no time of day"),
        ("robots.db --from junk.txt", "junk.txt is not a robotrules store"),
        ("robots.db --from absent.db", "No such file"),
        ("robots.db --urls - --urls - --agent a", "only one input"),
        ("robots.db --urls junk.txt", "needs --agent"),
        ("robots.db --urls junk.txt --agent a", "no value in junk.txt starts with http"),
        ("robots.db --urls empty.txt --agent a", "there are no URLs"),
        ("robots.db --urls absent.txt --agent a", "No such file"),
        ("robots.db --urls junk.txt --agent a --concurrency 0", "at least 1"),
        ("junk.txt --urls junk.txt --agent a", "junk.txt is not a robotrules store"),
    ],
)
def test_a_mistake_is_one_line(run, argv, message):
    status, out, err = run("collect", *argv.split(), junk="junk", empty="")
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)
    assert Path("junk.txt").read_text() == "junk"
