"""1,000 loopback origins and 100,000 URLs: python -m benchmarks.fetching FILES"""

import asyncio
import gc
import logging
import multiprocessing
import random
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter

from corpus import make_urls, read_files
from protego import Protego

from robotrules.fetch import AsyncRobots, Robots

AGENT = "ExampleBot"


def serve(bodies, pipe, requests):
    async def answer(body, reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        requests.value += 1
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


async def ask_with_tasks(urls):
    async with AsyncRobots(AGENT) as robots:
        return await asyncio.gather(*map(robots.can_fetch, urls))


def per_url(ask, questions):
    start = perf_counter()
    for question in questions:
        ask(question)
    return (perf_counter() - start) / len(questions)


def main(source):
    logging.disable()
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    bodies = random.Random(0).choices(list(read_files(source).values()), k=1000)
    requests, (ours, theirs) = multiprocessing.Value("i", 0), multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(bodies, theirs, requests), daemon=True).start()
    questions = []
    for port, body in zip(ours.recv(), bodies, strict=True):
        peer = Protego.parse(body.decode("utf-8-sig", "ignore"))
        urls = make_urls(f"127.0.0.1:{port}", body, 100)
        questions += [(peer, url.replace("https", "http", 1)) for url in urls]
    random.Random(0).shuffle(questions)
    urls = [url for _, url in questions]

    gc.freeze()  # Protego's objects are not the clients' to collect
    start = perf_counter()
    verdicts = asyncio.run(ask_with_tasks(urls))
    print(f"{len(urls)} tasks: {requests.value} requests in {perf_counter() - start:.1f} s")
    requests.value, start = 0, perf_counter()
    with Robots(AGENT) as robots, ThreadPoolExecutor(64) as pool:
        assert list(pool.map(robots.can_fetch, urls)) == verdicts
        print(f"64 threads: {requests.value} requests in {perf_counter() - start:.1f} s")
        asks = (lambda q: robots.can_fetch(q[1]), lambda q: q[0].can_fetch(q[1], AGENT))
        runs = [[per_url(ask, questions) for ask in asks] for _ in range(5)]
    cached, peer = map(min, zip(*runs, strict=True))
    print(f"cached {cached * 1e6:.1f} us, warm Protego {peer * 1e6:.1f} us: {peer / cached:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
