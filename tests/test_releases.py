"""The pickles of every release open, and importing the package leaves the process as it was."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stored_values import BODY, matchers, values

from robotrules import Decision, Dialect, Reason, parse
from robotrules._ruleset import body_size

SAMPLES = Path(__file__).parent / "samples"
RELEASES = ["0.1.0", "0.2.0", "0.3.0", "0.4.0"]  # the first wrote pickle format 1, the others 2


def load(name, release):
    return pickle.loads((SAMPLES / f"{name}-{release}.pickle").read_bytes())


@pytest.mark.parametrize("release", RELEASES)
def test_rule_sets_and_their_parts_open_whole(release):
    stored = load("values", release)
    assert stored == values()
    assert body_size(stored["standard"]) == len(BODY)
    assert stored["standard"].decide("MyBot", "/caf%E9/menu") == stored["decisions"][0]


@pytest.mark.parametrize("release", RELEASES)
def test_decisions_from_a_fetch_open_whole(release):
    missing, down = load("fetched", release)
    assert isinstance(down, Decision)
    assert (missing.allowed, missing.reason, missing.path) == (True, Reason.NO_FILE, "/a")
    assert (down.allowed, down.reason, down.path) == (False, Reason.UNREACHABLE, "/a")
    cause = "" if release == "0.1.0" else " (status 503)"
    assert str(down).endswith("there is no earlier copy" + cause)


@pytest.mark.parametrize("release", RELEASES[1:])
def test_matchers_open_whole(release):
    for stored, fresh in zip(load("matchers", release), matchers(), strict=True):
        assert (stored.rules, stored.crawl_delay) == (fresh.rules, 2.5)
        assert stored.decide("/caf%E9/menu") == fresh.decide("/caf%E9/menu")


def test_each_sample_opens_in_a_program_that_has_imported_nothing(tmp_path):
    code = """if True:
        import pathlib, pickle, sys
        for sample in sys.argv[1:]:
            pickle.loads(pathlib.Path(sample).read_bytes())
            for name in [name for name in sys.modules if name.startswith("robotrules")]:
                del sys.modules[name]
    """
    # A filter opens its store as it loads. The Redis sample is left to a test that has a server.
    shutil.copy(SAMPLES / "store-1.db", tmp_path / "robots.db")
    kinds = ["values", "fetched", "matchers", "format", "filter-[0-9]", "filter-store"]
    samples = [sample for kind in kinds for sample in SAMPLES.glob(f"{kind}*.pickle")]
    subprocess.run([sys.executable, "-c", code, *samples], check=True, cwd=tmp_path)


# The first import loads what we need of the standard library. The second one is watched.
WATCHED_IMPORT = """
import atexit, os, signal, sys, threading
import robotrules

def state():
    found = {"environ": dict(os.environ), "threads": threading.enumerate()}
    found["signals"] = [signal.getsignal(number) for number in signal.valid_signals()]
    for name, module in list(sys.modules.items()):
        if not name.startswith(("robotrules", "__main__")):
            for key, value in vars(module).items():
                found[name, key] = id(value)
                if type(value) in (list, dict, set) and key != "modules" and "cache" not in key:
                    found[name, key] = value.copy()
    return found

for name in [name for name in sys.modules if name.startswith("robotrules")]:
    del sys.modules[name]
os.register_at_fork = atexit.register = lambda *_, **__: print("a hook was registered")
before = state()
import robotrules
after = state()
print(*[key for key in before | after if before.get(key) != after.get(key)])
"""


def test_importing_the_package_changes_nothing_outside_it():
    assert subprocess.check_output([sys.executable, "-c", WATCHED_IMPORT], text=True) == "\n"


@pytest.mark.parametrize("dialect", Dialect)
def test_a_matcher_pickles(dialect):
    bot = parse(BODY, dialect=dialect).for_agent("MyBot")
    copy = pickle.loads(pickle.dumps(bot))
    assert (copy.rules, copy.crawl_delay) == (bot.rules, 2.5)
    assert copy.decide("/caf%E9/menu") == bot.decide("/caf%E9/menu")


@pytest.mark.parametrize("value", [parse(BODY), parse(BODY).for_agent("MyBot")])
def test_a_pickle_from_a_later_release_says_so(value):
    restore, (_, *state) = value.__reduce__()
    with pytest.raises(ValueError, match=r"format 3; upgrade robotrules"):
        restore(3, *state)
