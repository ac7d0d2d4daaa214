"""Real Scrapy crawls, each in a process of its own, as Twisted's reactor runs only once.

Tests call `crawl`, and its settings may name the classes here. Importing Scrapy takes far longer
than a small crawl, so each process is forked from one that has done so.
"""

import json
import multiprocessing
import os
import sys
import time
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.settings import default_settings
from scrapy.spiders import SitemapSpider
from servers import reply

from robotrules import Dialect
from robotrules.compat.scrapy import RobotsMiddleware
from robotrules.fetch import Policy

ADDON = {"ADDONS": {"robotrules.compat.scrapy.Addon": 0}}
THEIRS = "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"
BY_HAND = {
    "ROBOTSTXT_OBEY": True,
    "DOWNLOADER_MIDDLEWARES": {THEIRS: None, "robotrules.compat.scrapy.RobotsMiddleware": 100},
}
OTHER_QUEUE = {"SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue"}
NO_WAIT = {"ROBOTRULES_OUTAGE_WAIT": 0}
NO_ASYNCIO = {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"}


def page(*links, **headers):
    body = "".join(f'<a href="{link}"></a>' for link in links)
    return reply(200, f"<p>{body}".encode(), Content_Type="text/html", **headers)


def pages(site):
    return sorted(path for path in site.paths if path != "/robots.txt")


def using(name, order=100):
    """Return settings for the add-on and one of the middlewares in this file."""
    return ADDON | {"DOWNLOADER_MIDDLEWARES": {f"scrapy_crawl.{name}": order}}


def quickest_processes():
    if sys.platform == "win32":
        return multiprocessing.get_context("spawn")
    parts = [
        *default_settings.DOWNLOADER_MIDDLEWARES_BASE,
        *default_settings.SPIDER_MIDDLEWARES_BASE,
        *default_settings.EXTENSIONS_BASE,
        *filter(None, default_settings.DOWNLOAD_HANDLERS_BASE.values()),
        "robotrules.compat.scrapy.Addon",
    ]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", *(part.rpartition(".")[0] for part in parts)])
    return context


PROCESSES = quickest_processes()


def start_crawl(urls, settings, folder):
    """Return the process of a crawl, which writes its log and its stats to `folder`."""
    arguments = urls, settings, Path(folder), dict(os.environ)
    process = PROCESSES.Process(target=main, args=arguments, daemon=True)
    process.start()
    return process


def status_of(process):
    process.join(120)
    process.kill()
    return process.exitcode


def crawl(start, settings=ADDON, **own_settings):
    """Crawl from a URL or a list of them. Return the stats, the robotstxt/ ones and the log."""
    urls = [start] if isinstance(start, str) else start
    with TemporaryDirectory() as folder:
        status = status_of(start_crawl(urls, settings | own_settings, folder))
        log = Path(folder, "log").read_text()
        assert status == 0, log
        stats = json.loads(Path(folder, "stats").read_text())
    robots = {
        key.removeprefix("robotstxt/"): value
        for key, value in stats.items()
        if key.startswith("robotstxt/")
    }
    return SimpleNamespace(stats=stats, robots=robots, log=log)


class Later(RobotsMiddleware):
    """It is two days from now."""

    def _clock(self):
        return time.time() + 2 * 86_400


class Hurried(RobotsMiddleware):
    """Two days pass between any two looks at the clock."""

    now = 0

    def _clock(self):
        self.now += 2 * 86_400
        return self.now


class Strict(RobotsMiddleware):
    policy = Policy(forbidden_blocks=True)
    max_delay = 10


class AsGoogle(RobotsMiddleware):
    policy = Policy(dialect=Dialect.GOOGLE)


class SeesPublicSites:
    """127.0.0.2 counts as a public address, as it does for the `public_site` fixture."""

    def __init__(self):
        def stand_in(text):
            return ip_address("1.0.0.2" if text == "127.0.0.2" else text)

        patch("robotrules._http.addresses.ip_address", stand_in).start()


class AddsAKey:
    def process_request(self, request):
        request.headers["X-Key"] = "stale"


class AnswersItself:
    """Answers for /r in the downloader's place, with rules that bar all if it is shown a key."""

    def process_request(self, request):
        if request.url.endswith("/r"):
            path = b"/" if request.headers.get("X-Key") else b"/shop/"
            return Response(request.url, body=b"User-agent: *\nDisallow: " + path)
        return None


class Hasty(RobotsMiddleware):
    """Tries again after half a second, not a minute."""

    def __init__(self, crawler):
        patch("robotrules._answers.record._FIRST_RETRY", 0.5).start()
        super().__init__(crawler)


class ShortLease(RobotsMiddleware):
    """The lease of a killed worker lapses after two seconds, not thirty."""

    def __init__(self, crawler):
        patch("robotrules._pace.rules._LEASE_SECONDS", 2).start()
        super().__init__(crawler)


class LacksAName(RobotsMiddleware):
    """Runs on a Scrapy whose downloader has changed."""

    def __init__(self, crawler):
        self.crawler = crawler
        crawler.signals.connect(self.change, signals.spider_opened)
        super().__init__(crawler)

    def change(self):
        self.crawler.engine.downloader.handlers = SimpleNamespace()


class Binds:
    def process_request(self, request):
        if not request.url.endswith("/robots.txt"):
            request.meta["bindaddress"] = ("127.0.0.2", 0)


class DropsRobotsTxt:
    def process_request(self, request):
        if request.url.endswith("/robots.txt"):
            raise IgnoreRequest("not wanted")


class DropsErrorPages:
    def process_response(self, request, response):
        if response.status >= 400:
            raise IgnoreRequest
        return response


class DropsFailures:
    def process_exception(self, request, exception):
        raise IgnoreRequest


class AnswersFailures:
    def process_exception(self, request, exception):
        if request.url.endswith("/robots.txt"):
            return Response(request.url)
        return None


class HasNoFilesLeft:
    """No file can be opened during the first request for robots.txt."""

    limits = None

    def process_request(self, request):
        import resource

        if self.limits is None:
            self.limits = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (3, self.limits[1]))

    def process_exception(self, request, exception):
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, self.limits)


class Links(Spider):
    """Follows every link, and closes at /stop. Requests get META, and start requests FIRST."""

    name = "links"

    async def start(self):
        self.crawler.stats.set_value("test/parsed", [])
        if hasattr(signals, "robots_parsed"):
            self.crawler.signals.connect(self.note_parsed, signals.robots_parsed)
        for url in self.start_urls:
            yield Request(url, meta=self.settings.getdict("META"), **self.settings.getdict("FIRST"))

    def note_parsed(self, robotparser, request):
        note = [request.url, robotparser.allowed("/shop/cart", "MyBot")]
        self.crawler.stats.get_value("test/parsed").append(note)

    def parse(self, response):
        self.crawler.stats.inc_value("test/pages")
        if response.url.endswith("/stop"):
            raise CloseSpider("stop")
        for link in response.css("a::attr(href)").getall():
            meta = {"dont_obey_robotstxt": "forced" in link} | self.settings.getdict("META")
            yield response.follow(link, meta=meta)


class Sitemaps(SitemapSpider):
    name = "sitemaps"

    def __init__(self, start_urls):
        super().__init__(sitemap_urls=start_urls)

    def parse(self, response):
        self.crawler.stats.inc_value("test/pages")


def main(urls, own_settings, folder, environment):
    os.environ.update(environment)
    with open(folder / "log", "a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    settings = {"TELNETCONSOLE_ENABLED": False, "USER_AGENT": "MyBot/1.0"} | own_settings
    settings |= {"REMOTE_CONTROL_ENABLED": False, "LOG_VERSIONS": []}
    if "SETTINGS_FILE" in settings:
        with open(settings["SETTINGS_FILE"]) as file:
            exec(file.read(), names := {})
        settings |= {name: value for name, value in names.items() if name.isupper()}
        os.chdir(os.path.dirname(settings["SETTINGS_FILE"]))
    if "TWISTED_REACTOR" in settings:
        process = CrawlerProcess(settings)
    else:
        process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(Sitemaps if settings.get("SITEMAPS") else Links)
    process.crawl(crawler, start_urls=urls)
    process.start()
    (folder / "stats").write_text(json.dumps(crawler.stats.get_stats(), default=str))
