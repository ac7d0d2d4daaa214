"""The pace of a wide crawl, and what a guard and a shared pace cost: python -m benchmarks.pacing"""

import argparse
import asyncio
import multiprocessing
import resource
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import pairwise
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import monotonic, process_time, sleep

import aiohttp
import httpx
import requests

from robotrules._pace import Turns
from robotrules.fetch import AsyncRobots, Robots
from robotrules.store import open_store

TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # else each client loads all certificates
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


async def with_aiohttp(sites, store):
    async def get(url):
        async with session.get(url) as response:
            await response.read()

    robots = AsyncRobots("ExampleBot", store=store)
    async with robots, robots.guard(aiohttp.ClientSession()) as session:
        await asyncio.gather(*(get(url) for urls in zip(*sites, strict=True) for url in urls))


async def with_httpx(library, sites, store):
    """httpx's pool takes time as the square of its queue, so each site gets a client."""

    async def crawl(urls):
        client = import_module(library).AsyncClient(verify=TRUST, timeout=60, trust_env=False)
        async with robots.guard(client):
            await asyncio.gather(*map(client.get, urls))

    async with AsyncRobots("ExampleBot", store=store) as robots:
        await asyncio.gather(*map(crawl, sites))


async def with_httpx_alone(delay, sites, _):
    """What httpx itself costs: there is no guard, and each request sleeps behind a lock."""

    async def crawl(urls):
        async def wait(request):
            await lock.acquire()

        async def answered(response):
            asyncio.get_running_loop().call_later(delay, lock.release)

        lock = asyncio.Lock()
        async with httpx.AsyncClient(verify=TRUST, timeout=60, trust_env=False) as client:
            await client.get(urls[0].rpartition("/")[0] + "/robots.txt")
            client.event_hooks = {"request": [wait], "response": [answered]}
            await asyncio.gather(*map(client.get, urls))

    await asyncio.gather(*map(crawl, sites))


async def with_threads(library, sites, store):
    """Each site gets a thread and a client."""

    def crawl(urls):
        if library == "requests":
            client = requests.Session()
            client.trust_env = False
        else:
            client = import_module(library).Client(verify=TRUST, trust_env=False)
        with robots.guard(client):
            for url in urls:
                client.get(url, timeout=60)

    with Robots("ExampleBot", store=store) as robots, ThreadPoolExecutor(len(sites)) as threads:
        list(threads.map(crawl, sites))


CLIENTS = {
    "aiohttp": with_aiohttp,
    "httpx-async": partial(with_httpx, "httpx"),
    "httpx2-async": partial(with_httpx, "httpx2"),
    "httpx": partial(with_threads, "httpx"),
    "httpx2": partial(with_threads, "httpx2"),
    "requests": partial(with_threads, "requests"),
}


def wide_crawl(name, crawl, store, options):
    """Request every page of every site at once. The time includes fetching robots.txt."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(options.sites, options.delay, theirs))
    server.daemon = True
    server.start()
    ports = ours.recv()
    sites = [[f"http://127.0.0.1:{port}/{n}" for n in range(options.pages)] for port in ports]
    start, processor = monotonic(), process_time()
    asyncio.run(crawl(sites, store))
    seconds, processor = monotonic() - start, process_time() - processor
    ours.send("log")
    logs = ours.recv()
    server.join()
    assert sum(map(len, logs)) == options.sites * options.pages
    gaps = [(later - earlier) / options.delay for log in logs for earlier, later in pairwise(log)]
    least_time = (options.pages - 1) * options.delay
    print(
        f"{name}: {seconds:.1f} s ({processor:.1f} s of processor), "
        f"{seconds / least_time:.2f}x the least possible; "
        f"every site had its first page after {max(log[0] for log in logs) - start:.1f} s; "
        f"the least gap is {min(gaps):.2f} of the delay, and the mean {mean(gaps):.3f}"
    )


def guard_cost(name, seconds_for):
    """The two take turns, so that both meet the same load on the machine."""
    rounds = [(seconds_for(False), seconds_for(True)) for _ in range(15)]
    ratio = median(guarded / bare for bare, guarded in rounds)
    bare, guarded = (min(times) * 1e6 for times in zip(*rounds, strict=True))
    print(f"{name}: {bare:.0f} us bare, {guarded:.0f} us guarded: {ratio:.2f}x")


def guard_costs():
    """A request with no gap and no store, on a mock transport."""
    urls = [f"https://example.com/page/{n}" for n in range(500)]
    rules = b"User-agent: *\nDisallow: /private\n"
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=rules))

    def blocking(is_guarded):
        client = httpx.Client(transport=transport)
        if is_guarded:
            Robots("ExampleBot").guard(client)
        client.get(urls[0])
        start = process_time()
        for url in urls:
            client.get(url)
        return (process_time() - start) / len(urls)

    async def with_await(is_guarded):
        client = httpx.AsyncClient(transport=transport)
        if is_guarded:
            AsyncRobots("ExampleBot").guard(client)
        await client.get(urls[0])
        start = process_time()
        for url in urls:
            await client.get(url)
        return (process_time() - start) / len(urls)

    guard_cost("a request of httpx", blocking)
    guard_cost("a request of httpx, async", lambda is_guarded: asyncio.run(with_await(is_guarded)))


def count_requests(source, origins, seconds):
    """Take the two steps of a paced request, as often as `seconds` allow."""
    turns, count, end = Turns(source and open_store(source)), 0, monotonic() + seconds
    while monotonic() < end:
        origin = origins[count % len(origins)]
        lease = turns.take(origin, 1e-6).lease
        assert lease is not None
        turns.end(origin, 1e-6, lease, 200, {})
        count += 1
    return count / seconds


def store_cost(name, source, options):
    jobs = [
        (source, [f"http://{site}.{worker}.invalid" for site in range(250)], options.time)
        for worker in range(4)
    ]
    with multiprocessing.Pool(4) as pool:
        line = f"{name}: {pool.apply(count_requests, jobs[0]):,.0f} paced requests a second"
        if source:
            rate = sum(pool.starmap(count_requests, jobs))
            line += f"; four processes {rate:,.0f}, so {rate / FLEET:,.0f} for each of {FLEET}"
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
    parser.add_argument("--only", choices=["guard", "stores", "crawl"])
    parser.add_argument("--clients", nargs="+", choices=CLIENTS, default=CLIENTS)
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=13, help="of each site")
    parser.add_argument("--delay", type=float, default=5, help="each site's Crawl-delay")
    parser.add_argument("--time", type=float, default=2, help="seconds for each store")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, most_files), most_files))
    with TemporaryDirectory() as folder:
        if options.only in (None, "guard"):
            guard_costs()
        if options.only in (None, "stores"):
            store_cost("memory", None, options)
            store_cost("SQLite", f"{folder}/turns.db", options)
            if shutil.which("redis-server"):
                with redis_server(folder) as url:
                    store_cost("Redis", url, options)
        if options.only in (None, "crawl"):
            for name in options.clients:
                wide_crawl(name, CLIENTS[name], None, options)
            if "httpx-async" in options.clients:
                alone = partial(with_httpx_alone, options.delay)
                wide_crawl("httpx-async with no guard", alone, None, options)
            name = next(iter(options.clients))
            wide_crawl(f"{name} and SQLite", CLIENTS[name], f"{folder}/crawl.db", options)


if __name__ == "__main__":
    main()
