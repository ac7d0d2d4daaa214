"""Folders, zips and stores of robots.txt files."""

import tracemalloc
import warnings
import zipfile

import pytest

from robotrules import Dialect, Reason
from robotrules._answers import Response, key_of, save_record, updated_record
from robotrules._sites import holds_sites, open_sites
from robotrules.fetch import Policy
from robotrules.store import Store

BARRED = b"User-agent: *\nDisallow: /"


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with warnings.catch_warnings(), zipfile.ZipFile(path, "w", method) as archive:
        warnings.simplefilter("ignore")  # of repeated names
        for name, body in members:
            archive.writestr(name, body)
    return path


def found(path, origin):
    with open_sites(path) as sites:
        site = sites.lookup(origin, Policy())
    return site and site[0]


def test_a_store_lists_each_site_with_its_body_or_status(tmp_path):
    with Store(tmp_path / "robots.db") as store:
        for host, status in {"a": 200, "b": 404, "c": 503}.items():
            record = updated_record(Policy(), None, Response(status=status, fetched=0, body=BARRED))
            save_record(store, f"https://{host}.example", record)
        store[key_of("https://d.example")] = b"damaged"
        store["something else"] = b""
    assert holds_sites(tmp_path / "robots.db")
    with open_sites(tmp_path / "robots.db") as sites:
        *good, damaged = sites.names()
        assert sites.count() == 4
        outcomes = {name: sites.outcome(name, Policy()) for name in good}
        assert [(name, o.body, o.reason, o.status) for name, o in outcomes.items()] == [
            ("https://a.example", BARRED, None, 200),
            ("https://b.example", b"", Reason.NO_FILE, 404),
            ("https://c.example", b"", Reason.UNREACHABLE, 503),
        ]
        with pytest.raises(ValueError, match=r"d\.example: the record is damaged"):
            sites.outcome(damaged, Policy())
        with pytest.raises(ValueError, match=r"d\.example: the record is damaged"):
            sites.lookup(damaged, Policy())


def test_a_key_that_no_lookup_would_find_is_an_error():
    save_record(
        store := {},
        "https://A.example",
        updated_record(Policy(), None, Response(status=404, fetched=0)),
    )
    with open_sites(store) as sites, pytest.raises(ValueError, match="the key is damaged"):
        sites.outcome(next(sites.names()), Policy())


def test_the_policy_says_what_is_stored_means():
    save_record(
        store := {},
        "https://a.example",
        updated_record(Policy(), None, Response(status=403, fetched=0)),
    )
    policy = Policy(forbidden_blocks=True, dialect=Dialect.GOOGLE, max_bytes=20)
    assert open_sites(store).lookup("https://a.example", policy)[1].reason is Reason.FORBIDDEN
    name, outcome = open_sites({"a.example": BARRED}).lookup("https://a.example", policy)
    assert (name, outcome.fetched, outcome.reason) == ("a.example", None, None)
    assert (outcome.rules.dialect, outcome.rules.truncated) == (Dialect.GOOGLE, True)


def test_a_single_file_holds_no_sites(tmp_path):
    (tmp_path / "robots.txt").write_bytes(BARRED)
    assert holds_sites(tmp_path)
    assert not holds_sites(tmp_path / "robots.txt")
    assert not holds_sites(tmp_path / "absent")


@pytest.mark.parametrize("start", ["redis:/:", "redis//:", "redis:", "Redis://:", "postgres://a:"])
def test_a_mistyped_store_url_does_not_show_its_password(run, start):
    status, out, err = run("audit", start + "hunter2@127.0.0.1:1")
    assert (status, "Redis URL" in err, "hunter2" in out + err) == (2, True, False)
    assert not holds_sites("HTTPS://a.example")


def test_the_layout_that_wget_writes(tmp_path):
    names = ["a.example/robots.txt", "a.example:8080/robots.txt", "www/b.example+81/robots.txt"]
    pages = ["a.example/index.html", "a.example:8080/index.html", "a.example/v1.0/robots.txt"]
    for name in names + pages:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(BARRED)
    origins = ["https://a.example", "http://a.example:8080", "http://b.example:81"]
    assert [found(tmp_path, origin) for origin in origins] == names
    assert list(open_sites(tmp_path).names()) == names


def test_a_linked_folder_is_read(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a.example").write_bytes(BARRED)
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots/june").symlink_to(tmp_path / "elsewhere")
    assert found(tmp_path / "robots", "https://a.example") == "june/a.example"


def test_backslashes_in_a_zip_separate_folders(tmp_path):
    members = [("robots\\", b""), ("robots\\a.example", b""), ("b.example\\robots.txt", b"")]
    path = write_zip(tmp_path / "a.zip", members)
    assert found(path, "http://a.example") == "robots/a.example"
    assert found(path, "http://b.example") == "b.example/robots.txt"


def test_a_repeated_name_is_refused_unless_the_files_are_the_same(tmp_path):
    same = write_zip(tmp_path / "same.zip", [("a.example", BARRED), ("a.example", BARRED)])
    with open_sites(same) as sites:
        assert list(sites.names()) == ["a.example"]
    with pytest.raises(ValueError, match=r"two different files named a\.example"):
        open_sites(write_zip(tmp_path / "a.zip", [("a.example", BARRED), ("a.example", b"")]))


def test_a_zip_of_an_unsupported_version_is_named(tmp_path):
    member = zipfile.ZipInfo("a.example")
    member.extract_version = 99
    with pytest.raises(ValueError, match=r"a\.zip: zip file version 9\.9"):
        open_sites(write_zip(tmp_path / "a.zip", [(member, BARRED)]))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_huge_member_is_read_in_bounded_memory(tmp_path, method):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", method) as archive, archive.open("a.example", "w") as member:
        member.write(BARRED + b"\n#")
        for _ in range(150):
            member.write(b"#" * 2**20)
    tracemalloc.start()
    try:
        with open_sites(path) as sites:
            rules = sites.outcome("a.example", Policy()).rules
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (rules.truncated, rules.can_fetch("a", "/")) == (True, False)
    assert peak < 120 * 2**20
