"""How the records of a WARC file are read."""

import gzip
import lzma
import shutil
import subprocess
import sys
import tracemalloc
import zlib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from servers import moved, reply
from warcs import (
    OPEN,
    SHOP,
    A,
    B,
    capture,
    date_of,
    digest,
    imported,
    reason,
    record,
    redirect,
    revisit,
)

from robotrules._answers import origins_in, read_record
from robotrules.bulk import Collected, import_warc

pytest.importorskip("warcio")

LIMIT = 2 * 2**20
WGET = ["wget", "--no-config", "--no-proxy", "-q", "--tries=1", "-O", "bodies"]
WGET += ["--no-http-keep-alive"]  # else wget may reuse a connection that is closing
needs_wget = pytest.mark.skipif(not shutil.which("wget"), reason="needs wget")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def body_of(store, origin=A):
    record = read_record(store, origin)
    return None if record.failures and not record.copy else (record.copy or record.latest).body


def compressed(coding, body):
    if coding == "br":
        return pytest.importorskip("brotli").compress(body, quality=4)
    if coding == "zstd":
        name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        return pytest.importorskip(name).compress(body)
    return {"gzip": gzip.compress, "deflate": zlib.compress}[coding](body)


@needs_wget
@pytest.mark.parametrize("packed", [True, False])
def test_an_archive_that_wget_wrote(run, serve, packed):
    chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(SHOP), SHOP)
    first = serve({"/robots.txt": SHOP})
    routes = [
        moved(first.url + "/robots.txt"),
        moved("/a b.txt"),
        reply(200, gzip.compress(SHOP), Content_Encoding="gzip"),
        reply(200, chunks, Content_Length=None, Transfer_Encoding="chunked"),
        reply(404),
        moved("/robots.txt"),
        reply(503),
        reply(200, SHOP[:20], Content_Length=len(SHOP)),
    ]
    sites = [first, *(serve({"/robots.txt": route, "/a%20b.txt": SHOP}) for route in routes)]
    command = [*WGET, "--warc-file=crawl", *([] if packed else ["--no-warc-compression"])]
    subprocess.run(command + [site.url + "/robots.txt" for site in sites], check=False)
    status, out, err = run("collect", "robots.db", "--warc", *Path().glob("crawl.warc*"))
    assert (status, err) == (0, "")
    assert [reason("robots.db", site.url) for site in sites] == [
        *["blocked"] * 5,
        *["allowed"] * 2,
        *["unreachable"] * 2,
    ]
    assert out == "9 origins: 5 with a robots.txt, 2 with none, 2 unreachable\n"


@needs_wget
def test_a_revisit_that_wget_wrote(serve):
    site = serve({"/robots.txt": SHOP})
    url = site.url + "/robots.txt"
    subprocess.run([*WGET, "--warc-file=first", "--warc-cdx", url], check=True)
    subprocess.run([*WGET, "--warc-file=again", "--warc-dedup=first.cdx", url], check=True)
    assert b"WARC-Type: revisit" in gzip.decompress(Path("again.warc.gz").read_bytes())
    store = {}
    assert import_warc(store, "again.warc.gz") == Collected(unreachable=1)
    import_warc(store, "first.warc.gz")
    assert (body_of(store, site.url), read_record(store, site.url).failures) == (SHOP, 0)


BY_ID = "WARC-Refers-To: <urn:uuid:1>\r\n"
BY_PLACE = f"WARC-Refers-To-Target-URI: {B}/a\r\nWARC-Refers-To-Date: {date_of(1)}\r\n"


@pytest.mark.parametrize("name", [digest(SHOP), "WARC-Payload-Digest: md5:AB\r\n", BY_ID, BY_PLACE])
@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 304 Same\r\n\r\n", b""])
def test_a_revisit_is_a_capture_of_the_payload_that_it_names(name, head):
    again = record(A, head, kind="revisit", month=6, warc=name)
    store, counts = imported(capture(A, body=OPEN, month=3), again)
    assert (counts, body_of(store)) == (Collected(old_copy=1), OPEN)
    names = "WARC-Record-ID: <urn:uuid:1>\r\nWARC-Payload-Digest: md5:ab\r\n"
    imported(capture(B + "/a", warc=names), store=store)
    found = read_record(store, A)
    assert (found.failures, found.copy.body) == (0, SHOP)
    assert found.copy.fetched == datetime(2025, 6, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("head", "name", "expected"),
    [
        (b"HTTP/1.1 404 X\r\n\r\n", digest(b"gone"), "allowed"),
        (b"HTTP/1.1 301 X\r\nLocation: /b\r\n\r\n", digest(b""), "blocked"),
        (b"", BY_ID, "blocked"),
        (b"HTTP/1.1 200 X\r\n\r\n", BY_ID, "unreachable"),
        (b"HTTP/1.1 200 X\r\n\r\n", digest(b""), "allowed"),
        (b"", digest(b""), "unreachable"),
        (b"HTTP/1.1 200 X\r\n\r\n", "", "unreachable"),
    ],
)
def test_a_revisit_of_what_is_no_file(head, name, expected):
    others = redirect(B, A + "/b", warc="WARC-Record-ID: <urn:uuid:1>\r\n")
    others += capture(A + "/b") + capture(A + "/empty", body=b"")
    assert reason(imported(others, record(A, head, kind="revisit", warc=name))[0]) == expected


def test_a_revisit_of_a_part_is_a_failure():
    part = capture(B, warc="WARC-Truncated: length\r\n" + digest(SHOP))
    assert reason(imported(part, revisit(A, SHOP))[0]) == "unreachable"


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_compressed_body_counts_if_it_is_whole_or_decoded_already(coding):
    packed = compressed(coding, SHOP)
    label = f"Content-Encoding: {coding}\r\n"
    length = f"Content-Length: {len(packed)}\r\n"
    for body in [packed, SHOP]:
        assert body_of(imported(capture(A, body=body, http=label + length))[0]) == SHOP
    cuts = [
        capture(f"https://{n}.example", body=packed[:n], http=label) for n in range(1, len(packed))
    ]
    assert imported(*cuts)[1] == Collected(unreachable=len(cuts))
    assert body_of(imported(capture(A, body=b"", http=label))[0]) == b""
    twice = capture(A, body=gzip.compress(packed), http=label + "Content-Encoding: gzip\r\n")
    assert body_of(imported(twice)[0]) == SHOP


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
def test_a_body_is_expanded_only_to_the_limit(coding):
    packed = compressed(coding, SHOP + b"#" * 100_000_000)
    tracemalloc.start()
    try:
        store, _ = imported(capture(A, body=packed, http=f"Content-Encoding: {coding}\r\n"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (reason(store), len(body_of(store))) == ("blocked", LIMIT + 1)
    assert peak < 40_000_000


@pytest.mark.parametrize(("coding", "extra"), [("br", "warc"), ("zstd", "zstd")])
def test_a_missing_library_is_our_fault_and_not_the_sites(run, monkeypatch, coding, extra):
    for module in ["brotli", "backports", "backports.zstd", "compression", "compression.zstd"]:
        monkeypatch.setitem(sys.modules, module, None)
    archive = capture(A, body=b"\x00\xff", http=f"Content-Encoding: {coding}\r\n")
    status, out, err = run("collect", "robots.db", "--warc", "a.txt", a=archive)
    assert (status, out, err.count("\n"), f"[{extra}]" in err) == (2, "", 1, True)
    assert reason("robots.db") == "missing"


@pytest.mark.parametrize("end", [b"\r\n", b"\n"])
@pytest.mark.parametrize("padding", [b"", b"  ", b";a=b"])
def test_chunks_are_joined_and_count_only_up_to_the_last(end, padding):
    label = "Transfer-Encoding: chunked\r\n"
    pieces = [SHOP[:18], SHOP[18:]]
    chunks = b"".join(b"%03x" % len(piece) + padding + end + piece + end for piece in pieces)
    chunks += b"0" + end
    for rest in [end, b"Trailer: a" + end + end]:
        assert body_of(imported(capture(A, body=chunks + rest, http=label))[0]) == SHOP
    cuts = [
        capture(f"https://{n}.example", body=chunks[:n], http=label) for n in range(len(chunks))
    ]
    assert imported(*cuts)[1] == Collected(unreachable=len(cuts))


@pytest.mark.parametrize("rest", [b"Server: a", b"Location: https://b.example/"])
def test_a_redirect_whose_head_is_cut_is_a_failure(rest):
    cut = record(A, b"HTTP/1.1 301 X\r\n" + rest, month=2)
    assert body_of(imported(capture(A), capture(B + "/", body=OPEN), cut)[0]) == SHOP


def test_early_hints_are_passed_over():
    hints = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    store, _ = imported(record(A, hints + b"HTTP/1.1 200 OK\r\n\r\n" + SHOP), record(B, hints))
    assert (body_of(store), reason(store, B)) == (SHOP, "unreachable")


@pytest.mark.parametrize(
    ("date", "parts"),
    [
        ("2025", (1, 1)),
        ("2025-06", (6, 1)),
        ("2025-06-02", (6, 2)),
        ("2025-06-02T03:04Z", (6, 2, 3, 4)),
        ("2025-06-02T03:04:05+01:00", (6, 2, 2, 4, 5)),
        ("2025-06-02T03:04:05.123456789Z", (6, 2, 3, 4, 5, 123456)),
    ],
)
def test_every_date_of_warc_1_1_is_read(date, parts):
    store, _ = imported(capture(A, date=date))
    assert read_record(store, A).latest.fetched == datetime(2025, *parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("rules", [SHOP, b"Content-Signal: ai-train=no\n", b""])
def test_a_page_is_kept_whole_only_if_a_crawler_finds_something_in_it(rules):
    page = b"<html>\n" + b"<p>navigator.userAgent</p>\n" * 1000 + rules
    store, _ = imported(capture(A + "/", body=page), capture(B, body=page))
    imported(redirect(A, "/"), store=store)
    assert (body_of(store), body_of(store, B)) == (page if rules else b"<html>", page)


def test_the_pages_of_a_general_crawl_take_little_room_and_a_revisit_still_finds_them():
    pages = [b"<html>%d" % n + b"<p>text</p>" * 500 for n in range(50)]
    store, _ = imported(*(capture(f"{B}/{n}", body=page) for n, page in enumerate(pages)))
    assert sum(len(key) + len(value) for key, value in store.items()) < 50 * 450
    assert body_of(imported(revisit(A, pages[7]), store=store)[0]) == b"<html>"


def test_redirects_are_followed_backwards_and_across_files():
    Path("1.warc").write_bytes(capture(B + "/caf%C3%A9") + capture("dns:a.example"))
    records = redirect(A + ":443/robots.txt", "/x") + redirect(A + "/x", B + "/café")
    Path("2.warc.gz").write_bytes(gzip.compress(records))
    assert import_warc(store := {}, ["1.warc", "2.warc.gz"]) == Collected(files=1)
    assert (reason(store), reason(store, B)) == ("blocked", "missing")


@pytest.mark.parametrize(("target", "http"), [(B, ""), ("/robots.txt", "Set-Cookie: a=b\r\n")])
def test_a_redirect_whose_end_was_not_captured_allows_nothing(target, http):
    store, counts = imported(redirect(A + "/robots.txt", target, http))
    assert (counts, reason(store)) == (Collected(unresolved=1), "missing")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"http": "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n"}, "blocked"),
        ({"http": "Content-Encoding: gzip\r\n", "body": gzip.compress(SHOP)[:-12]}, "unreachable"),
        ({"http": "Content-Encoding: gzip\r\n", "body": SHOP + b"# caf\xe9"}, "blocked"),
        ({"http": "Content-Encoding: gzip\r\n", "body": b"\x02\x9c junk"}, "unreachable"),
        ({"http": "Content-Encoding: gzip\r\nContent-Length: 900\r\n"}, "unreachable"),
        ({"http": "Content-Encoding: compress\r\n", "body": b"\x1f\x9d"}, "unreachable"),
        ({"http": "Transfer-Encoding: gzip\r\n", "body": gzip.compress(SHOP)}, "blocked"),
        ({"http": f"Content-Length: {len(SHOP) + 1}\r\n"}, "unreachable"),
        ({"warc": "WARC-Segment-Number: 1\r\n"}, "unreachable"),
        ({"warc": "WARC-Segment-Number: 1\r\n", "body": SHOP.ljust(LIMIT, b"#")}, "blocked"),
        ({"status": 206, "http": "Content-Range: bytes 0-30/90\r\n"}, "unreachable"),
        ({"status": 206, "http": "Content-Range: bytes 0-30/31\r\n"}, "blocked"),
        ({"http": "Transfer-Encoding: chunked\r\n", "body": b"ff\r\nUser"}, "unreachable"),
        ({"warc": "WARC-Truncated: disconnect\r\n"}, "unreachable"),
        ({"warc": "WARC-Truncated: length\r\n"}, "unreachable"),
        ({"http": "Content-Length: 90, 90\r\n"}, "unreachable"),
        ({"warc": "WARC-Truncated: length\r\n", "body": SHOP.ljust(LIMIT, b"#")}, "blocked"),
        ({"body": SHOP + b"#" * 7_000_000}, "blocked"),
        ({"status": "abc"}, "unreachable"),
    ],
    ids=range(19),
)
def test_a_body_counts_only_as_far_as_it_is_whole(options, expected):
    assert reason(imported(capture(A + "/robots.txt", **options))[0]) == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_archive_cut_anywhere_keeps_what_came_before(pack):
    first, second = (pack(capture(origin + "/robots.txt")) for origin in (A, B))
    for length in range(1, len(second) - 4):
        store, counts = imported(first, second[:length])
        assert (reason(store), len(counts.damaged)) == ("blocked", 1)
        assert reason(store, B) in ("missing", "blocked")


def test_a_garbled_record_is_never_stored():
    first, second = (gzip.compress(capture(origin + "/robots.txt")) for origin in (A, B))
    for position in range(10, len(second)):
        garbled = bytearray(second)
        garbled[position] ^= 4
        store, _ = imported(first, garbled)
        assert reason(store) == "blocked"
        assert {body_of(store, origin) for origin in origins_in(store)} == {SHOP}


def test_a_damaged_archive_is_named_and_the_others_are_read(run):
    Path("a.warc").write_bytes(capture(A + "/robots.txt") + b"\x1b junk\r\n")
    Path("b.warc").write_bytes(capture(B + "/robots.txt"))
    status, out, err = run("collect", "robots.db", "--warc", "a.warc", "b.warc")
    assert (status, out) == (2, "2 origins: 2 with a robots.txt, 0 with none, 0 unreachable\n")
    assert (err.count("\n"), "a.warc is damaged" in err) == (1, True)


def test_an_archive_that_holds_only_the_end_of_a_redirect_is_no_error(run):
    run("collect", "robots.db", "--warc", "a.txt", a=redirect(A, "/moved"))
    status, _, err = run("collect", "robots.db", "--warc", "b.txt", b=capture(A + "/moved"))
    assert (status, "warning" in err, reason("robots.db")) == (0, True, "blocked")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_record_whose_length_counts_its_closing_lines_is_no_damage(pack):
    info = record("", b"software: Heritrix\r\n\r\n", kind="warcinfo").removesuffix(b"\r\n\r\n")
    store, counts = imported(pack(info), pack(capture(A)), pack(info), pack(capture(B)))
    assert (counts, reason(store), reason(store, B)) == (Collected(files=2), "blocked", "blocked")


def test_a_record_that_is_longer_than_it_says_is_not_stored():
    store, counts = imported(capture(B), capture(A).replace(b"Disallow", b"#" * 20 + b"\nDisallow"))
    assert (reason(store), reason(store, B)) == ("missing", "blocked")
    assert "a record is longer than it says" in counts.damaged[0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_arc_file_is_called_unsupported(pack):
    with pytest.raises(ValueError, match=r"a\.warc is an ARC file, which is not supported"):
        imported(pack(b"filedesc://a.arc 0.0.0.0 20050614070144 text/plain 76\n1 0 Alexa\n"))


def test_another_compression_is_named():
    with pytest.raises(ValueError, match=r"a\.warc is packed as \.xz, not gzip"):
        imported(lzma.compress(capture(A)))


def test_an_archive_with_no_robots_txt_is_an_error(run):
    Path("a.warc").write_bytes(capture(A + "/page"))
    status, _, err = run("collect", "robots.db", "--warc", "a.warc")
    assert (status, "no response for a /robots.txt" in err) == (2, True)
