"""The pace of a wide crawl, and what a shared pace costs: python -m benchmarks.pacing"""

import argparse
import asyncio
import multiprocessing
import resource
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from statistics import mean
from tempfile import TemporaryDirectory
from time import monotonic, process_time, sleep

import aiohttp
import httpx

from robotrules._pace import Turns
from robotrules.compat.aiohttp import middleware
from robotrules.fetch import AsyncRobots
from robotrules.store import open_store

FLEET = 100
REDIS_PORT = 16379


def serve(sites, delay, pipe):
    """Serve each site on a port of its own. On request, send when each page was asked for."""
    rules = b"User-agent: *\nCrawl-delay: %g" % delay
    logs = [[] for _ in range(sites)]

    class Site(asyncio.Protocol):
        def __init__(self, log):
            self.log = log

        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, request):
            if not request.startswith(b"GET /robots.txt"):
                self.log.append(monotonic())
            head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(rules)
            self.transport.write(head + rules)

    async def listen():
        loop = asyncio.get_running_loop()
        servers = [await loop.create_server(partial(Site, log), "127.0.0.1", 0) for log in logs]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.to_thread(pipe.recv)
        pipe.send(logs)

    asyncio.run(listen())


async def with_aiohttp(urls, store):
    async def get(url):
        async with session.get(url) as response:
            await response.read()

    robots = AsyncRobots("ExampleBot", store=store)
    async with robots, aiohttp.ClientSession(middlewares=[middleware(robots)]) as session:
        await asyncio.gather(*map(get, urls))


async def with_httpx(urls, store):
    async with AsyncRobots("ExampleBot", store=store) as robots:
        await httpx_crawl(urls, robots.hooks)


async def with_httpx_alone(delay, urls, _):
    """What httpx itself costs: no robots.txt is fetched, and page n simply sleeps n delays."""

    async def wait(request):
        await asyncio.sleep(int(request.url.path[1:]) * delay)

    await httpx_crawl(urls, {"request": [wait]})


async def httpx_crawl(urls, hooks):
    # httpx's pool takes time as the square of its queue, so each site gets a client.
    async def crawl(pages):
        async with httpx.AsyncClient(event_hooks=hooks, verify=trust, timeout=60) as client:
            await asyncio.gather(*map(client.get, pages))

    sites, trust = {}, httpx.create_ssl_context()
    for url in urls:
        sites.setdefault(url.rpartition("/")[0], []).append(url)
    await asyncio.gather(*map(crawl, sites.values()))


def wide_crawl(name, crawl, store, options):
    """Request every page of every site at once. The time includes fetching robots.txt."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(options.sites, options.delay, theirs))
    server.daemon = True
    server.start()
    ports = ours.recv()
    urls = [f"http://127.0.0.1:{port}/{page}" for page in range(options.pages) for port in ports]
    start, processor = monotonic(), process_time()
    asyncio.run(crawl(urls, store))
    seconds, processor = monotonic() - start, process_time() - processor
    ours.send("log")
    logs = ours.recv()
    server.join()
    assert sum(map(len, logs)) == len(urls)
    gaps = [(later - earlier) / options.delay for log in logs for earlier, later in pairwise(log)]
    least_time = (options.pages - 1) * options.delay
    print(
        f"{name}: {seconds:.1f} s ({processor:.1f} s of processor), "
        f"{seconds / least_time:.2f}x the least possible; "
        f"every site had its first page after {max(log[0] for log in logs) - start:.1f} s; "
        f"the least gap is {min(gaps):.2f} of the delay, and the mean {mean(gaps):.3f}"
    )


def book(turns, origin):
    turns.take(origin, 1e-6)


def whole_request(turns, origin):
    """Every step of a paced request that has to wait for its turn."""
    turns.take(origin, 1e-6, turns.take(origin, 1e-6))
    turns.send(origin, 1e-6)
    turns.sent(origin, 1e-6)


def count_steps(step, source, origins, seconds):
    turns, count, end = Turns(source and open_store(source)), 0, monotonic() + seconds
    while monotonic() < end:
        step(turns, f"http://{count % origins}.invalid")
        count += 1
    return count / seconds


def bookings(name, source, options):
    with multiprocessing.Pool(4) as pool:

        def rate(step, workers, origins):
            return sum(pool.starmap(count_steps, [(step, source, origins, options.time)] * workers))

        line = f"{name}: {rate(book, 1, 1000):,.0f} bookings a second"
        if source:
            requests = rate(whole_request, 4, 1000)
            line += (
                f"; four processes {rate(book, 4, 1000):,.0f}, or {rate(book, 4, 1):,.0f} at one "
                f"site; {requests:,.0f} paced requests, so {requests / FLEET:,.0f} for each of "
                f"{FLEET} workers"
            )
    print(line)


@contextmanager
def redis_server(folder):
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(REDIS_PORT), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            sleep(1)
            if server.poll() is not None:
                raise SystemExit(f"redis-server cannot use port {REDIS_PORT}")
            yield f"redis://127.0.0.1:{REDIS_PORT}"
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=13, help="of each site")
    parser.add_argument("--delay", type=float, default=5, help="each site's Crawl-delay")
    parser.add_argument("--time", type=float, default=2, help="seconds for each count of bookings")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, most_files), most_files))
    with TemporaryDirectory() as folder:
        wide_crawl("aiohttp", with_aiohttp, None, options)
        wide_crawl("aiohttp and SQLite", with_aiohttp, f"{folder}/crawl.db", options)
        wide_crawl("httpx", with_httpx, None, options)
        wide_crawl("httpx with no guard", partial(with_httpx_alone, options.delay), None, options)
        bookings("memory", None, options)
        bookings("SQLite", f"{folder}/turns.db", options)
        if shutil.which("redis-server"):
            with redis_server(folder) as url:
                bookings("Redis", url, options)


if __name__ == "__main__":
    main()
