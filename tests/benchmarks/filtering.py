"""`robotrules filter` beside the same loop with Protego: python -m benchmarks.filtering ZIP"""

import os
import random
import subprocess
import sys
import tempfile
from multiprocessing import Process
from time import perf_counter

from corpus import make_urls, read_files

PEER = """
import sys, zipfile
from protego import Protego

archive, parsers = zipfile.ZipFile(sys.argv[1]), {}
names = set(archive.namelist())
for line in sys.stdin:
    url = line.strip()
    host = url.split("/", 3)[2]
    if host not in parsers:
        name = host + "_443" if host + "_443" in names else host
        parsers[host] = Protego.parse(archive.read(name).decode("utf-8-sig", "ignore"))
    if parsers[host].can_fetch(url, "ExampleBot"):
        sys.stdout.write(url + "\\n")
"""


def write_urls(source, count, path):
    files = read_files(source)
    each = -(-count // len(files))
    urls = [url for name, body in files.items() for url in make_urls(name, body, each)]
    random.Random(0).shuffle(urls)
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(url + "\n" for url in urls[:count])


def measure(arguments, path):
    """Return the seconds and the peak MiB of a Python process."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with open(path) as urls:
        start = perf_counter()
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, stdin=urls, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return perf_counter() - start, usage.ru_maxrss / 1024


def main(source):
    with tempfile.TemporaryDirectory() as folder:
        for count in (500_000, 5_000_000):
            # In a process of its own, since a child's peak memory starts at its parent's.
            writer = Process(target=write_urls, args=(source, count, path := f"{folder}/urls"))
            writer.start()
            writer.join()
            ours = measure(["-m", "robotrules", "filter", "ExampleBot", "--robots", source], path)
            peer = measure(["-c", PEER, source], path)
            print(
                f"{count:,} URLs: {ours[0]:.1f} s and {ours[1]:.0f} MiB; "
                f"Protego {peer[0]:.1f} s and {peer[1]:.0f} MiB: {peer[0] / ours[0]:.1f}x"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
