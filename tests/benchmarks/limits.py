"""A site with a rate limit, and workers that keep giving up: python -m benchmarks.limits"""

import argparse
import asyncio
import shutil
import time
from collections import Counter
from tempfile import TemporaryDirectory

import httpx
from fleet import fleet
from nginx import HAS_NGINX, nginx
from servers import Site, reply, until

from robotrules.fetch import AsyncRobots

from .pacing import redis_server

RATE, TASKS, REQUESTS = 2, 8, 60
WORKERS, TIMEOUT, DELAY = 6, 2, 0.5


async def crawl(url):
    async def work():
        for path in paths:
            await client.get(f"{url}/{path}")

    paths, robots = iter(range(REQUESTS)), AsyncRobots("ExampleBot")
    async with robots, robots.guard(httpx.AsyncClient(trust_env=False)) as client:
        await asyncio.gather(*(work() for _ in range(TASKS)))


def rate_limit(status):
    """nginx's `limit_req` allows no burst, counts robots.txt too, and sends no Retry-After."""
    with nginx(directives=f"limit_req zone=site; limit_req_status {status};", rate=RATE) as site:
        start = time.monotonic()
        asyncio.run(crawl(site.url))
        seconds = time.monotonic() - start
        statuses = Counter(page.status for page in site.pages(REQUESTS))
    print(
        f"nginx answering {status}: {statuses[status]} of {REQUESTS} refused; "
        f"{statuses[200] / seconds / RATE:.2f} of the allowed rate served"
    )


def giving_up(name, store, seconds):
    """Each worker gives a request up after its timeout, and at once makes the next."""
    paths = [f"/{number}" for number in range(WORKERS)]
    rules = b"User-agent: *\nCrawl-delay: %g" % DELAY
    with Site({"/robots.txt": rules}) as site, fleet(["async"] * WORKERS) as workers:
        for worker, path in zip(workers, paths, strict=True):
            worker.start(store, site.url + path, 10**6, TIMEOUT)
        until(lambda: site.arrivals)
        time.sleep(seconds)
        end = site.arrivals[0] + seconds
        pages = Counter(path for arrival, path in site.log if arrival < end and path in paths)
        site.routes.update(dict.fromkeys(paths, reply(410)))
        given_up = sum(worker.finish() for worker in workers)
    print(
        f"{WORKERS} workers on {name}: {pages.total()} pages where {seconds / DELAY:.0f} fit, "
        f"shared as {sorted(pages[path] for path in paths)}; {given_up} requests given up; "
        f"the least gap is {min(site.gaps) / DELAY:.2f} of the delay"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=30, help="seconds for each store")
    seconds = parser.parse_args().time
    if HAS_NGINX:
        rate_limit(429)
        rate_limit(503)
    else:
        print("nginx is not installed, so no rate limit is tried")
    with TemporaryDirectory() as folder:
        giving_up("SQLite", f"{folder}/robots.db", seconds)
        if shutil.which("redis-server"):
            with redis_server(folder) as url:
                giving_up("Redis", url, seconds)


if __name__ == "__main__":
    main()
