"""Fetching, the cache and the store, on loopback: python -m benchmarks.fetching FILES"""

import asyncio
import gc
import logging
import multiprocessing
import random
import resource
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, time

from corpus import make_urls, read_files
from protego import Protego

from robotrules._answers import updated_record
from robotrules._answers.record import Response, encode_record, key_of
from robotrules._store import put_many
from robotrules.fetch import AsyncRobots, Policy, Robots
from robotrules.store import Store

AGENT = "ExampleBot"
MIB = 2**20
SMALL = b"User-agent: *\nDisallow: /private\n"


def serve(bodies, pause, pipe, requests):
    async def answer(body, reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        requests.value += 1
        await asyncio.sleep(pause)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        await writer.drain()
        writer.close()

    async def listen():
        servers = [
            await asyncio.start_server(partial(answer, body), "127.0.0.1", 0) for body in bodies
        ]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.sleep(600)

    asyncio.run(listen())


def start_sites(bodies, pause=0):
    """Serve each body on a port of its own. Return the hosts and a count of requests."""
    requests, (ours, theirs) = multiprocessing.Value("i", 0), multiprocessing.Pipe()
    arguments = (bodies, pause, theirs, requests)
    multiprocessing.Process(target=serve, args=arguments, daemon=True).start()
    return [f"127.0.0.1:{port}" for port in ours.recv()], requests


async def ask_with_tasks(urls, store):
    async with AsyncRobots(AGENT, store=store) as robots:
        return await asyncio.gather(*map(robots.can_fetch, urls))


def per_url(ask, questions, clock=process_time):
    start = clock()
    for question in questions:
        ask(question)
    return (clock() - start) / len(questions)


def stored(body):
    return encode_record(
        updated_record(Policy(), None, Response(status=200, fetched=time(), body=body))
    )


def cached_answers(bodies, folder):
    """1,000 origins with real files, and 100 URLs of each in random order."""
    bodies = random.Random(0).choices(bodies, k=1000)
    hosts, requests = start_sites(bodies)
    questions = []
    for host, body in zip(hosts, bodies, strict=True):
        peer = Protego.parse(body.decode("utf-8-sig", "ignore"))
        questions += [(peer, url.replace("https", "http", 1)) for url in make_urls(host, body, 100)]
    random.Random(0).shuffle(questions)
    urls = [url for _, url in questions]

    gc.freeze()  # Protego's objects are not the clients' to collect
    start = perf_counter()
    verdicts = asyncio.run(ask_with_tasks(urls, folder / "tasks.db"))
    print(f"{len(urls)} tasks: {requests.value} requests in {perf_counter() - start:.1f} s")
    requests.value, start = 0, perf_counter()
    with Robots(AGENT, store=folder / "threads.db") as robots, ThreadPoolExecutor(64) as pool:
        assert list(pool.map(robots.can_fetch, urls)) == verdicts
        print(f"64 threads: {requests.value} requests in {perf_counter() - start:.1f} s")
        compare_with_protego(robots, questions)


def compare_with_protego(robots, questions):
    """The two take turns, so that both meet the same load on the machine."""
    asks = (lambda q: robots.can_fetch(q[1]), lambda q: q[0].can_fetch(q[1], AGENT))
    rounds = [[per_url(ask, questions) for ask in asks] for _ in range(7)]
    cached, peer = map(median, zip(*rounds, strict=True))
    print(f"cached {cached * 1e6:.1f} us, warm Protego {peer * 1e6:.1f} us: {peer / cached:.1f}x")


def slow_origins(folder):
    """2,000 origins that answer after 100 ms, against a loop over the first 30."""
    urls = [f"http://{host}/" for host in start_sites([SMALL] * 2000, pause=0.1)[0]]
    in_turn = per_url(Robots(AGENT).can_fetch, urls[:30], perf_counter) * len(urls)
    start = perf_counter()
    assert all(asyncio.run(ask_with_tasks(urls, folder / "slow.db")))
    at_once = perf_counter() - start
    print(f"2,000 slow origins: {at_once:.1f} s, {in_turn / at_once:.0f}x a loop")


def large_store(folder):
    """Open a store and answer from it: one origin in it, then a million."""

    def open_and_answer(number):
        with Robots(AGENT, store=folder / "large.db") as robots:
            assert robots.decide(f"http://{number}.invalid/private").rule

    value = stored(SMALL)
    for size in (1, 1_000_000):
        with Store(folder / "large.db") as store:
            put_many(store, ((key_of(f"http://{n}.invalid"), value) for n in range(size)))
        numbers = random.Random(0).choices(range(size), k=20)
        seconds = median(per_url(open_and_answer, [n], perf_counter) for n in numbers)
        print(f"open and answer, {size:,} origins stored: {seconds * 1000:.1f} ms")


def memory(bodies):
    """Use more rules than the cache may hold, and see what stays allocated."""
    wild = b"User-agent: *\n" + b"".join(b"Disallow:/*%x*a\n" % n for n in range(110_000))
    for name, files in ("real files", bodies * 5), ("2 MiB of wildcards", [wild] * 8):
        store = {key_of(f"http://{n}.invalid"): stored(body) for n, body in enumerate(files)}
        robots = Robots(AGENT, store=store)
        tracemalloc.start()
        most = 0
        for number in range(len(files)):
            robots.can_fetch(f"http://{number}.invalid/1/a")
            robots.decide(f"http://{number}.invalid/1/a")
            robots.sitemaps(f"http://{number}.invalid/")
            most = max(most, tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        print(f"{len(files):,} origins, {name}: at most {most / MIB:.0f} MiB held of 128")


def main(source):
    logging.disable()
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    bodies = list(read_files(source).values())
    with TemporaryDirectory() as folder:
        slow_origins(Path(folder))
        cached_answers(bodies, Path(folder))
        large_store(Path(folder))
    memory(bodies)


if __name__ == "__main__":
    main(*sys.argv[1:])
