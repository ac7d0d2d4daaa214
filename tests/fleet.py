"""Crawlers in processes of their own. Run as a program, this is one of them."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx

from robotrules._pace import rules
from robotrules.fetch import AsyncRobots, Robots, TooSoon


class Worker(subprocess.Popen):
    def __init__(self, kind, lease):
        command = [sys.executable, __file__, kind, str(lease)]
        super().__init__(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def start(self, store, url, pages, timeout=None):
        """Have it request `url` that many times, or until it gets a 410."""
        print(json.dumps([store, url, pages, timeout]), file=self.stdin, flush=True)

    def finish(self):
        """Return how often it gave up a request after the `timeout`."""
        return int(self.stdout.readline())


@contextmanager
def fleet(kinds, lease=rules._LEASE_SECONDS):
    """Start a worker of each kind, "async" or "blocking"."""
    with ExitStack() as stack:
        workers = []
        for kind in kinds:
            workers.append(stack.enter_context(Worker(kind, lease)))
            stack.callback(workers[-1].kill)
        assert all(worker.stdout.readline() == "ready\n" for worker in workers)
        yield workers


async def crawl_async(store, url, pages, timeout):
    given_up = 0
    robots = AsyncRobots("MyBot", store=store)
    async with robots, robots.guard(httpx.AsyncClient(timeout=60, verify=False)) as client:
        while pages:
            try:
                response = await asyncio.wait_for(client.get(url), timeout)
                pages = 0 if response.status_code == 410 else pages - 1
            except TimeoutError:
                given_up += 1
    return given_up


def crawl_blocking(store, url, pages, timeout):
    given_up = 0
    robots = Robots("MyBot", store=store, max_wait=timeout)
    with robots, robots.guard(httpx.Client(timeout=60, verify=False)) as client:
        while pages:
            try:
                pages = 0 if client.get(url).status_code == 410 else pages - 1
            except TooSoon as later:
                given_up += 1
                time.sleep(later.seconds / 2)
    return given_up


if __name__ == "__main__":
    rules._LEASE_SECONDS = float(sys.argv[2])
    print("ready", flush=True)
    for job in map(json.loads, sys.stdin):
        is_async = sys.argv[1] == "async"
        print(asyncio.run(crawl_async(*job)) if is_async else crawl_blocking(*job), flush=True)
