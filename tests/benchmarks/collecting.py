"""`robotrules collect` beside a sequential loop: python -m benchmarks.collecting [ORIGINS]

Each origin is a port on loopback that answers after 100 ms, so this needs that many file
descriptors (`ulimit -n`). Times are by the clock, for the whole process.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from multiprocessing import Pipe, Process
from pathlib import Path
from time import perf_counter

BODY = b"User-agent: *\nDisallow: /shop/\n"
PEER = """
import sys, httpx

origins = open(sys.argv[1]).read().split()
with httpx.Client() as client:
    files = {origin: client.get(origin + "/robots.txt").content for origin in origins}
assert all(files.values())
"""


async def answer(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    await asyncio.sleep(0.1)
    head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(BODY)
    writer.write(head + BODY)
    writer.close()


def serve(count, pipe):
    async def listen():
        servers = [await asyncio.start_server(answer, "127.0.0.1", 0) for _ in range(count)]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.Event().wait()

    asyncio.run(listen())


def measure(*arguments):
    start = perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | {"no_proxy": "*"})
    return perf_counter() - start


def main(count=2000):
    ours, theirs = Pipe()
    Process(target=serve, args=(int(count), theirs), daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        urls, store = Path(name, "urls.txt"), Path(name, "robots.db")
        urls.write_text("".join(f"http://127.0.0.1:{port}\n" for port in ours.recv()))
        options = ["--urls", urls, "--agent", "MyBot", "--allow-private"]
        seconds = measure("-m", "robotrules", "collect", store, *options)
        peer = measure("-c", PEER, urls)
    print(f"{int(count):,} origins: {seconds:.1f} s; a loop {peer:.1f} s: {peer / seconds:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
