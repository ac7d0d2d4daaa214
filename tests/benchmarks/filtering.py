"""`robotrules filter` on a folder of Parquet shards, beside a loop with Protego.

python -m benchmarks.filtering ZIP [--rows N] [--hosts N] [--shards N] [--only CASE]

ZIP holds real robots.txt files, named by host. Both programs read and write the same shards in
batches, and the loop has one core. Ratios are by the clock, start-up included, and then in
processor time of all processes together. Memory is the peak of the largest process.
"""

import argparse
import compileall
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import cycle
from multiprocessing import Process
from pathlib import Path
from typing import NamedTuple

from corpus import make_urls, read_files
from manual import ROOT

PEER = """
import os, sys, zipfile
import pyarrow as pa, pyarrow.parquet as pq
from protego import Protego

archive, parsers = zipfile.ZipFile(sys.argv[1]), {}

def can_fetch(url):
    host = url.split("/", 3)[2]
    if host not in parsers:
        if len(parsers) == 5000:  # more than the real files; it bounds the memory
            parsers.clear()
        parsers[host] = Protego.parse(archive.read(host).decode("utf-8-sig", "ignore"))
    return parsers[host].can_fetch(url, "ExampleBot")

os.mkdir(sys.argv[3])
for name in sorted(os.listdir(sys.argv[2])):
    source = pq.ParquetFile(os.path.join(sys.argv[2], name))
    with pq.ParquetWriter(os.path.join(sys.argv[3], name), source.schema_arrow) as writer:
        for batch in source.iter_batches():
            kept = [can_fetch(url) for url in batch["url"].to_pylist()]
            writer.write(batch.filter(pa.array(kept)))
"""


class Cost(NamedTuple):
    clock: float
    processor: float
    memory: float
    kept: int

    def __str__(self):
        return (
            f"{self.clock:.1f} s ({self.processor:.1f} s of processor), "
            f"{self.memory:.0f} MiB, {self.kept:,} kept"
        )


def write_inputs(source, folder, hosts, rows, shards, shuffled):
    """Write robots.db, robots.zip and shards/. The hosts take the real files in turn."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from robotrules._answers import Response, save_record, updated_record
    from robotrules._store import put_many
    from robotrules.fetch import Policy
    from robotrules.store import Store

    bodies = read_files(source).values()
    hosts = hosts or len(bodies)
    records, urls = {}, []
    with zipfile.ZipFile(folder / "robots.zip", "w") as archive:
        for number, body in zip(range(hosts), cycle(bodies)):
            host = f"www.site{number}.example"
            archive.writestr(host, body)
            record = updated_record(Policy(), None, Response(status=200, fetched=0, body=body))
            save_record(records, f"https://{host}", record)
            urls += make_urls(host, body, -(-rows // hosts))
    with Store(folder / "robots.db") as store:
        put_many(store, records.items())
    del urls[rows:]
    if shuffled:
        random.Random(0).shuffle(urls)
    (folder / "shards").mkdir()
    table, size = pa.table({"id": range(rows), "url": urls}), -(-rows // shards)
    for number in range(shards):
        pq.write_table(table.slice(number * size, size), folder / f"shards/{number:04}.parquet")


def prepare(*arguments):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    writer = Process(target=write_inputs, args=arguments)
    writer.start()
    writer.join()
    assert writer.exitcode == 0


def measure(output, *arguments):
    shutil.rmtree(output, ignore_errors=True)
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    clock = time.perf_counter() - start
    assert status == 0
    count = "import sys, pyarrow.dataset as d; print(d.dataset(sys.argv[1]).count_rows())"
    kept = int(subprocess.check_output([sys.executable, "-c", count, output]))
    return Cost(clock, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, kept)


def ours(folder, *flags):
    command = ["-m", "robotrules", "filter", "ExampleBot", "--robots", folder / "robots.db"]
    kept = folder / "kept"
    return measure(kept, *command, "--input", folder / "shards", "--output", kept, *flags)


def compare(title, folder, jobs):
    kept = folder / "kept"
    peer = measure(kept, "-c", PEER, folder / "robots.zip", folder / "shards", kept)
    print(f"{title}\n  Protego: {peer}", flush=True)
    for number in jobs:
        cost = ours(folder, "--jobs", number)
        ratios = f"{peer.clock / cost.clock:.1f}x ({peer.processor / cost.processor:.1f}x)"
        print(f"  --jobs {number}: {cost}: {ratios}", flush=True)


def sorted_rows(args, folder):
    prepare(args.zip, folder, None, args.rows, args.shards, False)
    compare(f"{args.rows:,} rows, sorted by host", folder, jobs=[1, 2])


def shuffled_rows(args, folder):
    prepare(args.zip, folder, None, args.rows, args.shards, True)
    compare(f"{args.rows:,} rows, shuffled", folder, jobs=[1, 2])


def one_url_each(args, folder):
    prepare(args.zip, folder, args.hosts, args.hosts, args.shards, True)
    compare(f"{args.hosts:,} rows, one for each host", folder, jobs=[1, 2])


def memory(args, folder):
    """Every shard brings new hosts, so that the cache is full and the report has more to count."""
    hosts_per_shard = args.hosts // 10
    print(f"Shards of {hosts_per_shard * 10:,} rows, with --jobs 2, --report and --rejected")
    for shards in (8, 32):
        (inputs := folder / str(shards)).mkdir()
        hosts = shards * hosts_per_shard
        prepare(args.zip, inputs, hosts, hosts * 10, shards, False)
        flags = ["--jobs", 2, "--report", inputs / "r.json", "--rejected", inputs / "r.csv"]
        print(f"  {shards} shards, {hosts:,} hosts: {ours(inputs, *flags)}", flush=True)


CASES = {
    "sorted": sorted_rows,
    "shuffled": shuffled_rows,
    "one-url": one_url_each,
    "memory": memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("zip")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--hosts", type=int, default=30_000, help="for one-url and memory")
    parser.add_argument("--shards", type=int, default=20)
    parser.add_argument("--only", action="append", choices=CASES)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "src", quiet=1)  # as installing does, and did for Protego
    for name in args.only or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](args, Path(folder))


if __name__ == "__main__":
    main()
