"""The worst files, under a 512 MiB cap: python -m benchmarks.worst"""

import gc
import logging
import resource
import sys
import tracemalloc
from time import perf_counter

from worst_files import PATHS, WORST

from robotrules import parse

KIB = 1024
SIZES = [50 * KIB, 500 * KIB, 2048 * KIB]


def seconds(body):
    """Parsing and three decisions: the best of three runs."""
    runs = []
    for _ in range(3):
        gc.collect()
        start = perf_counter()
        rules = parse(body)
        for path in PATHS:
            rules.decide("b1", "https://example.com" + path)
        runs.append(perf_counter() - start)
        del rules
    return min(runs)


def main():
    resource.setrlimit(resource.RLIMIT_AS, (512 * KIB * KIB,) * 2)
    logging.disable()
    print(f"{'seconds':32}  50 KiB 500 KiB   2 MiB  time per byte, 2 MiB to 50 KiB")
    slowest = 0
    for name, make in WORST.items():
        small, medium, large = (seconds(make(size)) for size in SIZES)
        growth = large / small * SIZES[0] / SIZES[2]
        print(f"{name:32}{small:8.3f}{medium:8.3f}{large:8.3f}{growth:6.1f}")
        slowest = max(slowest, medium)

    body = WORST["groups for one agent"](50_000_000)
    print(f"50 MB body: {seconds(body) / seconds(body[: SIZES[2]]):.2f} times its first 2 MiB")

    rules = parse(body[:1000])
    tracemalloc.start()
    for number in range(100_000):
        rules.can_fetch(f"b1-{number}", "/")
    print(f"100,000 agents leave {tracemalloc.get_traced_memory()[0] / KIB:.0f} KiB")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KIB:.0f} MiB")
    return slowest >= 1


if __name__ == "__main__":
    sys.exit(main())
