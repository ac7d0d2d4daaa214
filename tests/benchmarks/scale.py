"""The steps of "A billion URLs" in docs/datasets.md, on one machine.

python -m benchmarks.scale ZIP [SITES [URLS_PER_SITE]]

ZIP holds real robots.txt files, which the sites take in turn. There are more sites than the
cache holds. Times are processor seconds of all processes together, start-up included. The
table has two columns, a number and the URL.

The page's estimates take these times 333 times, for 10 million sites of 100 URLs. They assume
one capture of each site, a large store as fast as a small one, a shuffle between machines as
cheap as a local one, and the 6.8 kB for each site that the `importing` benchmark stores.
"""

import io
import random
import resource
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from corpus import make_urls, read_files
from manual import ROOT
from warcio.warcwriter import WARCWriter

DASK = """
import sys
from distributed import Client, LocalCluster
from manual import defined

with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as c:
    with Client(c):
        defined("docs/datasets.md", "import dask")["filter_pages"](*sys.argv[1:], partitions=4)
"""


def write_inputs(source, sites, each, folder):
    urls = []
    with open(folder / "crawl.warc.gz", "wb") as file:
        writer = WARCWriter(file)
        for number, body in zip(range(sites), cycle(read_files(source).values())):
            host = f"www.site{number}.example"
            response = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + body
            url = f"https://{host}/robots.txt"
            writer.write_record(writer.create_warc_record(url, "response", io.BytesIO(response)))
            urls += make_urls(host, body, each)
    for name in ("sorted", "shuffled"):
        table = pa.table({"id": range(len(urls)), "url": urls})
        pq.write_table(table, folder / f"{name}.parquet")
        random.Random(0).shuffle(urls)


def measure(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, cwd=ROOT / "tests")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(source, sites=30_000, each=100):
    sites, each = int(sites), int(each)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store, out = folder / "robots.db", folder / "kept.parquet"
        write_inputs(source, sites, each, folder)
        seconds = measure("-m", "robotrules", "collect", store, "--warc", folder / "crawl.warc.gz")
        print(f"import of {sites:,} sites: {seconds:.1f} s, {store.stat().st_size / 1e6:.0f} MB")
        command = ["-m", "robotrules", "filter", "MyBot", "--robots", store, "--output", out]
        seconds = measure(*command, "--input", folder / "sorted.parquet")
        kept = pq.read_metadata(out).num_rows
        print(f"filter, {sites * each:,} sorted rows: {seconds:.1f} s, {kept:,} kept")
        seconds = measure("-c", DASK, folder / "shuffled.parquet", folder / "kept", store)
        kept = pq.read_table(folder / "kept").num_rows
        print(f"Dask, {sites * each:,} shuffled rows: {seconds:.1f} s, {kept:,} kept")


if __name__ == "__main__":
    main(*sys.argv[1:])
