"""Real files, and URLs made from their rules, for the tests and the benchmarks."""

import random
import re
import zipfile
from pathlib import Path

WORDS = (  # noqa: SIM905
    "news article products category blog about search user images docs item en page help shop "
    "2024 video tag archive contact how-to-choose-a-kettle 48213 view_all"
).split()
ESCAPES = ["caf%C3%A9", "a%20b", "%7Euser", "x%2fy", "%E6%97%A5%E6%9C%AC", "na%c3%afve"]
ENDINGS = ["", "", "", "/", "/", ".html", ".php", ".jpg"]


def read_files(source):
    """Return {name: body} for a folder or a zip."""
    source = Path(source)
    if source.is_dir():
        return {p.name: p.read_bytes() for p in sorted(source.iterdir()) if p.is_file()}
    with zipfile.ZipFile(source) as archive:
        return {n: archive.read(n) for n in archive.namelist() if not n.endswith("/")}


def patterns_in(body):
    """Find patterns without the parser under test."""
    found = re.findall(rb"(?i)allow[ \t]*:[ \t]*([/*][^\s#]*)", body)
    return [pattern.decode("utf-8", "ignore") for pattern in found]


def make_urls(name, body, count=200):
    """Absolute URLs: 30% from the file's rules, a quarter with a query, a tenth with escapes."""
    rng = random.Random(name)
    patterns = patterns_in(body)
    urls = []
    for _ in range(count):
        if patterns and rng.random() < 0.3:
            pattern = rng.choice(patterns)
            path = "/" + pattern.rstrip("$").replace("*", rng.choice(WORDS)).lstrip("/")
            path += "" if pattern.endswith("$") else rng.choice(["", rng.choice(WORDS)])
        else:
            path = "/" + "/".join(rng.choices(WORDS, k=rng.randint(1, 4))) + rng.choice(ENDINGS)
        if rng.random() < 0.1:
            path += "/" + rng.choice(ESCAPES)
        if rng.random() < 0.25 and "?" not in path:
            path += f"?{rng.choice(['id', 'q', 'page', 'sort'])}={rng.randrange(1000)}"
        urls.append(f"https://{name.partition('_')[0]}{path}")
    return urls
