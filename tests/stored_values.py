"""One of each value whose pickles open in later releases: python -m stored_values VERSION"""

import pickle
import sys
from pathlib import Path

from robotrules import Dialect, parse
from robotrules.fetch import Policy

BODY = b"""\
Sitemap: /map.xml
User-agent: MyBot
Crawl-delay: 2.5
Request-rate: 1/10m 0100-0200
Visit-time: 0300-0400
Content-Signal: ai-train=no
Disallow: /caf\xe9/
Allow: /caf*/menu
what is this
User-agent: *
Disallow:
"""


def values():
    rules = parse(BODY, url="https://example.com/robots.txt")
    return {
        **{dialect.value: parse(BODY, dialect=dialect) for dialect in Dialect},
        "with a URL": rules,
        "truncated": parse(BODY, max_bytes=40),
        "parts": (rules.groups, rules.records, rules.skipped, rules.dialect),
        "decisions": [rules.decide("MyBot", path) for path in ("/caf%E9/menu", "/")],
    }


def fetched():
    outcomes = [Policy().evaluate(status, {}, b"", 0) for status in (404, 503)]
    return [outcome.decide("MyBot", "/a") for outcome in outcomes]


def matchers():
    return [parse(BODY, dialect=dialect).for_agent("MyBot") for dialect in Dialect]


if __name__ == "__main__":
    for make in (values, fetched, matchers):
        sample = Path(__file__).parent / f"samples/{make.__name__}-{sys.argv[1]}.pickle"
        sample.write_bytes(pickle.dumps(make(), protocol=4))
