"""The recipes in docs/stores.md."""

import os
import subprocess
import sys

from manual import defined

from robotrules.store import Store

KILLED = """
import os, sys
from robotrules.store import Store
store = Store(sys.argv[1])
store["newest"] = b"answer"
os._exit(0)
"""


def test_members_of_a_fleet_share_the_files(serve, tmp_path):
    member = defined("docs/stores.md", "fleet_member")["fleet_member"]
    site = serve({"/robots.txt": b"User-agent: *\nDisallow: /private\n"})
    for _ in range(2):
        with member(tmp_path / "robots.db") as robots:
            assert not robots.can_fetch(site.url + "/private")
    assert site.paths == ["/robots.txt"]


def test_the_copy_of_a_killed_writers_store_is_whole_and_one_file(tmp_path):
    path, copy = tmp_path / "robots.db", tmp_path / "copy" / "robots.db"
    copy.parent.mkdir()
    subprocess.run([sys.executable, "-c", KILLED, path], check=True)
    assert b"newest" not in path.read_bytes()
    defined("docs/stores.md", "copy_store")["copy_store"](path, copy)
    assert os.listdir(copy.parent) == ["robots.db"]
    for readonly in True, False:
        with Store(copy, readonly=readonly) as store:
            assert dict(store) == {"newest": b"answer"}
