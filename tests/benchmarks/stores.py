"""What the search for damage costs: python -m benchmarks.stores [--sites N]

The file is in the page cache. The peer is one plain read of the same file.
"""

import argparse
import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from robotrules._store import put_many
from robotrules.store import Store

RECORD = b"x" * 2000


def read_whole(path):
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def key(number):
    return f"robotrules:https://{hashlib.sha1(b'%d' % number).hexdigest()[:12]}.example"


def main(sites):
    with TemporaryDirectory() as folder:
        path = Path(folder, "robots.db")
        with Store(path) as store:
            for start in range(0, sites, 10_000):
                put_many(
                    store, ((key(n), RECORD) for n in range(start, min(start + 10_000, sites)))
                )
        print(f"{sites:,} sites, {path.stat().st_size / 2**20:,.0f} MiB")
        jobs = {
            "reading the file": lambda: read_whole(path),
            "opening it to crawl": lambda: Store(path).close(),
            "opening it to read, with the search": lambda: Store(path, readonly=True).close(),
            "opening it in a worker": lambda: Store(path, readonly=True, check=False).close(),
        }
        for name, job in jobs.items():
            start = process_time()
            job()
            print(f"{name}: {(process_time() - start) * 1000:,.1f} ms of processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sites", type=int, default=1_000_000)
    main(parser.parse_args().sites)
