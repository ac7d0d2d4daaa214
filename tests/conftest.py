import io
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from ipaddress import ip_address
from itertools import count
from pathlib import Path

import pytest
from corpus import read_files
from hypothesis import HealthCheck, settings
from manual import ROOT
from servers import Site

from robotrules.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ROBOTRULES_EXAMPLES", "200")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ["no_proxy"] = "*"  # every server here is on loopback


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("ROBOTRULES_DATA"):
        pytest.skip("ROBOTRULES_DATA is not set")
    return Path(os.environ["ROBOTRULES_DATA"])


@pytest.fixture(scope="session")
def real_files(data):
    return read_files(data / "real-files.zip")


@pytest.fixture
def serve():
    """Start loopback servers: serve({"/robots.txt": reply})."""
    with ExitStack() as stack:
        yield lambda routes: stack.enter_context(Site(routes))


@pytest.fixture
def public_site(monkeypatch):
    """Start servers on 127.0.0.2, which counts as a public address in this process."""
    if sys.platform != "linux":
        pytest.skip("needs a second loopback address")
    monkeypatch.setattr(
        "robotrules._http.addresses.ip_address",
        lambda text: ip_address("1.0.0.2" if text == "127.0.0.2" else text),
    )
    with ExitStack() as stack:
        yield lambda routes: stack.enter_context(Site(routes, host="127.0.0.2"))


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in an empty folder, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, stdin=b"", **files):
        for name, body in files.items():
            Path(f"{name}.txt").write_bytes(body if isinstance(body, bytes) else body.encode())
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return (main([str(arg) for arg in argv]), *capsys.readouterr())

    return run


@pytest.fixture
def slow_machine(monkeypatch):
    """Each look at the clock takes a hundredth of a second, so the budget runs out."""
    monkeypatch.setattr("robotrules._analysis.proof.thread_time", count(0, 0.01).__next__)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    start = f'robotrules() {{ "{sys.executable}" -m robotrules "$@"; }}; exec 2>&1; '
    return lambda line: subprocess.run(["bash", "-c", start + line], capture_output=True, text=True)


@pytest.fixture
def no_scans(monkeypatch):
    """A matcher builds its index for the first question, as it would for a later one."""
    monkeypatch.setattr("robotrules._matching.groups._SCANS", 0)
