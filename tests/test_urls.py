import gzip
import io
from itertools import count

import pytest
from servers import drip, moved, reply

from robotrules.urls import read_urls

A, B = "https://a.test/x,y;z", "https://a.test/é?p=1&q=2"


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url.replace('&', '&amp;')}</loc></{entry}>" for url in urls)
    space = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?>\n<{root} xmlns="{space}">{entries}</{root}>'.encode()


def index(*urls):
    return sitemap(*urls, root="sitemapindex", entry="sitemap")


def read(body, **options):
    if isinstance(body, str):
        body = body.encode()
    return list(read_urls(io.BytesIO(body), **options))


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"# my pages, by hand\n\n  {A} \n\n{B}\n",
        f"URL\n{A}\n{B}\n",
        f'"{A}"\n"{B}"\n',
        f'url,status\n"{A}",200\n{B},404\n',
        f'Title, Address ,Canonical\n"One,\ntwo","{A}",/c\n,,\nThree,{B},/d\n',
        f'Top pages,Clicks\n"{A}",1\n{B},2\n',
        f'sep=;\nSeite;Klicks\n"{A}";1,5\n{B};2,5\n',
        f"{A}\t200\n{B}\t404\n",
        f'1,"{A}"\n2,{B}\n',
        f'Title,Page,Note\n"One,\ntwo","{A}"\nThree,{B},x\n',
        f'n, title, url\n1, "a, b", "{A}"\n2, c, {B}\n',
        f'"Page"\n"{A}"\n"{B}"\n',
        f'Page,Title,Note\n"{A}","One\ntwo",x\n{B},Three,y\n',
        f'Page\tTitle\tNote\n{A}\t"One\ntwo"\tx\n{B}\tThree\ty\n',
        f'Pages of May,,\n1,"{A}",\n2,{B},x\n',
        f"Pages of May\n{A}\t200\n{B}\t404\n",
        f"kind|link\naddress|{A}\nurl|{B}\n",
        f'{{"url": "{A}"}}\n\n{{"url": null}}\n{{"url": "{B}"}}',
        sitemap(A, B).decode(),
        "\n\n" + sitemap(f"\n {A} ", B).decode(),
        f"<s:urlset><s:url><s:loc>{A}</s:loc><image:image><image:loc>/i.png</image:loc>"
        f"</image:image></s:url><s:url><s:loc><![CDATA[{B}]]></s:loc></s:url></s:urlset>",
    ],
)
def test_every_form_gives_the_same_urls(text):
    assert read(text) == [A, B]
    assert read("\ufeff" + text.replace("\n", "\r\n")) == [A, B]
    assert read(text.replace("\n", "\r")) == [A, B]
    assert read(gzip.compress(text.encode())) == [A, B]


def test_only_its_name_tells_a_table_without_a_header_from_a_list(tmp_path):
    for name in ("pages.csv", "pages.txt"):
        (tmp_path / name).write_text("/a,200\n/b,404\n")
    assert list(read_urls(tmp_path / "pages.csv")) == ["/a", "/b"]
    assert list(read_urls(tmp_path / "pages.txt")) == ["/a,200", "/b,404"]


def test_lines_that_are_no_urls_do_not_make_a_list_a_table():
    assert read(f"a,b\nc,d\ne\n/f\n{A}") == ["a,b", "c,d", "e", "/f", A]


def test_a_column_can_be_named():
    assert read("From,To\n/a,/b\n", column="to") == ["/b"]
    with pytest.raises(ValueError, match=r"no column 'url'.* out of: From, To"):
        read("From,To\n/a,/b\n", column="url")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "no URLs"),
        ("url,status\n", "no URLs"),
        (sitemap(), "no URLs"),
        ("From,To\n/a,/b\n", "--column"),
        ("Export of May\nSite,https://a.test/\n\nid,URL\n1,/a\n2,/b\n", "above the header"),
        ("name,clicks\nhome,1\n", "out of: name, clicks"),
        ("url,status\n/a,200\n/b,c,200\n", "line 3: there are more cells"),
        ('url,title\n/a,"open\n/b,x\n', "line 2"),
        ("/a\n".encode("utf-16"), "UTF-16"),
        ('[\n "/a",\n "/b"\n]', "one JSON object a line"),
        (b"PK\x03\x04", "workbook"),
        ("<!doctype html><p>", "well-formed|HTML"),
        ("<!DOCTYPE html><html>", "HTML page"),
        ("<svg></svg>", "not svg"),
        (sitemap(A)[:-3], "well-formed"),
        (gzip.compress(sitemap(A))[:-9], "cannot read"),
        ('<!DOCTYPE urlset [<!ENTITY a "/b">]><urlset><url><loc>&a;</loc></url></urlset>', "DOCT"),
        ("<urlset>" + "<a>" * 99, "nested"),
        (index("/etc/pages.txt"), "no http"),
        (gzip.compress(b"<urlset>" + b" " * 50 * 2**20, 1), "50 MB"),
    ],
    ids=count(),
)
def test_what_cannot_be_read_names_its_cause(body, cause):
    with pytest.raises(ValueError, match=cause):
        read(body)


def test_a_bare_ampersand_keeps_the_urls_before_it():
    body = sitemap(*["/a"] * 4999, "/b?x=1&y=2").replace(b"&amp;", b"&")
    urls, errors = [], []
    with pytest.raises(ValueError, match="after entry 4,999: it is not well-formed"):
        urls.extend(read_urls(io.BytesIO(body)))
    assert urls == read(body, on_error=errors.append) == ["/a"] * 4999
    assert len(errors) == 1


def test_an_index_is_followed_and_each_sitemap_read_once(serve):
    site = serve({})
    listed = [site.url + path for path in ("/old.xml", "/b.gz", "/old.xml", "/index.xml")]
    site.routes.update(
        {
            "/index.xml": index(*listed),
            "/old.xml": moved("/a.xml"),
            "/a.xml": sitemap(A),
            "/b.gz": reply(200, gzip.compress(gzip.compress(B.encode())), Content_Encoding="gzip"),
        }
    )
    assert list(read_urls(site.url + "/index.xml")) == [A, B]
    assert site.paths.count("/a.xml") == 1


def test_a_bad_child_of_an_index_is_named_and_passed_over(serve):
    site = serve({"/html": b"<html>", "/a": sitemap(A)})
    site.routes["/index"] = index(*(site.url + path for path in ("/gone", "/html", "/a")))
    errors = []
    assert list(read_urls(site.url + "/index", on_error=errors.append)) == [A]
    assert [
        (isinstance(error, OSError), "/gone" in str(error), "/html" in str(error))
        for error in errors
    ] == [
        (True, True, False),
        (False, False, True),
    ]
    urls = read_urls(site.url + "/index")
    assert next(urls) == A
    with pytest.raises(OSError, match=r"2 sitemaps were passed over; the first: .*/gone"):
        next(urls)
    with pytest.raises(ValueError, match="HTML page"):
        list(read_urls(site.url + "/html", on_error=errors.append))


@pytest.mark.parametrize("url", ["http://[oops/a.xml", "http://127.0.0.1:99999/a.xml", "https://"])
def test_a_malformed_child_is_passed_over_too(serve, tmp_path, url):
    (tmp_path / "b.xml").write_bytes(sitemap(B))
    (tmp_path / "index.xml").write_bytes(index(url, serve({}).url + "/b.xml"))
    errors = []
    assert list(read_urls(tmp_path / "index.xml", on_error=errors.append)) == [B]
    assert [url in str(error) for error in errors] == [True]


@pytest.mark.parametrize("way", ["listed", "redirect", "long URL", "local index", "private start"])
def test_a_public_index_does_not_lead_to_a_private_address(serve, public_site, tmp_path, way):
    inside, site = serve({"/map": sitemap(A)}), public_site({"/b": sitemap(B)})
    path = "/index" + "a" * 400 * (way == "long URL")
    listed = site.url + "/moved" if way == "redirect" else inside.url + "/map"
    site.routes |= {path: index(listed, site.url + "/b"), "/moved": moved(inside.url + "/map")}
    source = site.url + path
    if way == "local index":
        (tmp_path / "index.xml").write_bytes(index(source))
        source = tmp_path / "index.xml"
    elif way == "private start":
        source = serve({"/": moved(source)}).url
    errors = []
    assert list(read_urls(source, on_error=errors.append)) == [B]
    assert (["allow_private" in str(error) for error in errors], inside.paths) == ([True], [])
    assert list(read_urls(source, allow_private=True)) == [A, B]


def test_the_callers_user_agent_is_sent(serve):
    site = serve({"/map": lambda h: reply(200, sitemap("/" + h.headers["User-Agent"]))(h)})
    assert list(read_urls(site.url + "/map")) == ["/robotrules"]
    assert list(read_urls(site.url + "/map", user_agent="MyBot")) == ["/MyBot"]


def test_a_local_index_takes_the_files_beside_it_and_none_outside(serve, tmp_path):
    site = serve({"/%2e%2e/b.xml": sitemap(B)})
    (tmp_path / "public" / "en").mkdir(parents=True)
    (tmp_path / "public/en/a.xml").write_bytes(sitemap(A))
    (tmp_path / "b.xml").write_bytes(sitemap("/outside"))
    listed = index(site.url + "/en/a.xml", site.url + "/%2e%2e/b.xml")
    (tmp_path / "public/index.xml").write_bytes(listed)
    assert list(read_urls(tmp_path / "public/index.xml")) == [A, B]


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (reply(404), "status 404"),
        (moved("/map"), "redirect to /map was not followed"),
        (reply(200, b"/a\n", Content_Length=99), "cannot fetch"),
        (drip(b"HTTP/1.0 200 OK\r\n\r\n", b"/a\n" * 2**20, 0), "50 MB"),
        (gzip.compress(b"/a\n" * 2**25, 1), "50 MB"),
    ],
    ids=range(5),
)
def test_a_sitemap_that_does_not_arrive_whole_is_an_error(serve, route, cause):
    with pytest.raises((OSError, ValueError), match=cause):
        list(read_urls(serve({"/map": route}).url + "/map"))


def test_a_table_in_another_encoding_is_refused_if_that_touches_a_url():
    assert read("Title,URL\nCafé,/a\n".encode("cp1252")) == ["/a"]
    with pytest.raises(ValueError, match=r"line 3: .* is not UTF-8"):
        read("Title,URL\nA,/a\nB,/café\n".encode("cp1252"))


def test_a_list_in_another_encoding_gets_one_warning(run):
    stdin = "/café\n/thé\n/a\n".encode("cp1252")
    _, out, err = run("check", "r.txt", "MyBot", r="User-agent: *\nDisallow: /café", stdin=stdin)
    assert (out.count("allowed"), err.count("is not UTF-8")) == (3, 1)


@pytest.mark.parametrize("words", [["check", "r.txt", "MyBot"], ["diff", "r.txt", "r.txt"]])
def test_an_empty_entry_is_not_judged_as_the_home_page(run, words):
    status, out, err = run(*words, "--urls", "s.txt", r="User-agent: *", s=sitemap(""))
    assert (status, out) == (2, "")
    assert "there are no URLs" in err


def test_a_url_that_ends_like_a_heading_is_no_header():
    url = "https://a.test/?fields=name,address"
    assert read(f"{url}\n/b\n") == [url, "/b"]
    assert read(f"1;{url}\n2;/b\n") == [url, "/b"]
