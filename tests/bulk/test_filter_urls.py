import zipfile

import pytest

from robotrules.bulk import Counts, Filter, Rejection, filter_urls

FILES = {
    "a.example": "User-agent: *\nDisallow: /no # not here\nContent-Signal: /art ai-train=no",
    "a.example_443": "User-agent: *\nDisallow: /tls",
    "B.example": "User-agent: *\nContent-Usage: /free train-ai=y",
    "b.example_8080": "User-agent: *\nDisallow: /",
    "bücher.example": "",
}
URLS = {
    "http://a.example/no": "blocked",
    "https://a.example/no": "allowed",
    "HTTP://user@A.example:80/tls": "allowed",
    "https://a.example/tls": "blocked",
    "https://b.example\n": "allowed",
    "https://b.example/\u200c": "allowed",
    "https://b.example:8080/": "blocked",
    "https://b.example:8081/": "missing",
    "http://b.example:443/": "missing",
    "https://xn--bcher-kva.example/": "allowed",
    "https://../a.example": "malformed",
    "https://a.example /": "malformed",
    "a.example/no": "malformed",
    "http://a.example/\x1b": "malformed",
    "http://a.example/" + "a" * 40_000: "malformed",
    "http://a.example/caf\udce9": "malformed",
    None: "malformed",
}


@pytest.fixture(params=["folder", "zip", "mapping"])
def store(request, tmp_path):
    (tmp_path / "folder").mkdir()
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        for name, body in FILES.items():
            (tmp_path / "folder" / name).write_text(body)
            archive.writestr(f"robots/{name}", body)
    return FILES if request.param == "mapping" else tmp_path / request.param


def test_every_url_gets_one_reason(store):
    keep = Filter("MyBot", store)
    allowed = [url for url, fate in URLS.items() if fate == "allowed"]
    assert list(filter_urls(URLS, "MyBot", store)) == list(filter(keep, URLS)) == allowed
    rejected = list(filter(None, map(keep.explain, URLS)))
    assert [(r.url, r.reason) for r in rejected] == [
        item for item in URLS.items() if item[1] != "allowed"
    ]
    assert rejected[0] == Rejection("http://a.example/no", "blocked", 2, "Disallow: /no # not here")
    assert keep.counts == Counts(allowed=5, blocked=3, missing=2, malformed=7)


@pytest.mark.parametrize("kind", ["missing", "malformed"])
def test_the_caller_chooses(kind, caplog):
    kept = list(filter_urls(URLS, "MyBot", FILES, **{kind: "keep"}))
    assert kept == [url for url, fate in URLS.items() if fate in ("allowed", kind)]
    assert "2 URLs had no stored robots.txt" in caplog.text
    with pytest.raises(ValueError, match="no stored" if kind == "missing" else "not a valid URL"):
        list(filter_urls(URLS, "MyBot", FILES, **{kind: "error"}))


def test_only_what_may_be_trained_on():
    urls = [
        "http://a.example/art",
        "http://a.example/",
        "http://b.example/free",
        "http://bücher.example/",
    ]
    assert list(filter_urls(urls, "a", FILES, trainable=True)) == urls[1:]
    assert Filter("a", FILES, trainable=True).verdict(urls[0])[1:3] == ("untrainable", 3)
    assert list(filter_urls(urls, "a", FILES, trainable=True, unstated="drop")) == [urls[2]]


def test_old_origins_are_forgotten_and_read_again(monkeypatch):
    reads = []

    class Files(dict):
        def __getitem__(self, name):
            reads.append(name)
            return super().__getitem__(name)

    monkeypatch.setattr("robotrules.bulk._origins.MAX_ORIGINS", 1)
    urls = ["http://a.example/", "http://a.example/2", "http://b.example/", "http://a.example/no"]
    assert list(filter_urls(urls, "a", Files(FILES))) == urls[:3]
    assert reads == ["a.example", "B.example", "a.example"]


def test_two_files_for_one_host_are_refused():
    with pytest.raises(ValueError, match="same host"):
        filter_urls([], "a", {"2025/a.example": b"", "2026/a.example": b""})
