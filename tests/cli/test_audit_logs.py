"""`audit --log`, on written lines and on the logs of a real nginx."""

import csv
import gzip
import io
import json
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

BODY = "User-agent: *\nDisallow: /shop/\nDisallow: /café\nCrawl-delay: 3600\n"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BINGBOT = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"
NGINX = """
user %s %s;  # started by root, nginx would look for the group "nobody", which Debian lacks
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    log_format lines escape=json '{"time_iso8601":"$time_iso8601","request":"$request",'
        '"status":$status,"http_user_agent":"$http_user_agent"}';
    log_format ingress escape=json '{"time":"$time_iso8601","status":$status,"vhost":"$host",'
        '"path":"$uri","request_query":"$args","http_user_agent":"$http_user_agent"}';
    server {
        listen 127.0.0.1:%d;
        access_log access.log combined;
        access_log access.json lines;
        access_log ingress.json ingress;
        return 200 "ok";
    }
}
"""


def line(target="/", agent="MyBot/1.0", host=""):
    return (
        f'{host}::1 - - [31/Mar/2026:10:00:00 +0000] "GET {target} HTTP/1.1" 200 5 "-" "{agent}"\n'
    )


@contextmanager
def nginx():
    """Run nginx in the current folder, and yield its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("nginx.conf").write_text(NGINX % (Path.cwd().owner(), Path.cwd().group(), port))
    server = subprocess.Popen(["nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log"])
    try:
        while not Path("nginx.pid").exists():  # it is written once the port is open
            assert server.poll() is None, Path("error.log").read_text()
            time.sleep(0.01)
        yield port
    finally:
        server.terminate()
        server.wait()


def send(port, request):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(request.encode())
        while connection.recv(4096):
            pass


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_the_logs_of_a_real_nginx(run):
    requests = [
        *[(BINGBOT, target) for target in ("/robots.txt", "/", "/shop/a", "/café", '/shop/"\\')],
        ('Polite/1.0 (says "hello")', "/robots.txt"),
        ('Polite/1.0 (says "hello")', "/about"),
        (FIREFOX, "/shop/a"),
        ("", "/shop/a"),
    ]
    with nginx() as port:
        for agent, target in requests:
            send(port, f"GET {target} HTTP/1.0\r\nUser-Agent: {agent}\r\n\r\n")
        send(port, "nonsense\r\n\r\n")
        with closing(HTTPConnection("127.0.0.1", port)) as client:
            for number in range(500):
                client.request("GET", f"/shop/{number}", headers={"User-Agent": "Busy/1.0"})
                client.getresponse().read()
    Path("access.log.1.gz").write_bytes(gzip.compress(Path("access.log").read_bytes()))

    for name in ("access.log", "access.json", "access.log.1.gz"):
        status, out, _ = run("audit", "r.txt", "--log", name, "--format", "json", r=BODY)
        found = json.loads(out)
        assert (status, found["browsers"], found["unnamed"], found["unreadable"]) == (1, 1, 2, 0)
        keys = ("name", "requests", "barred", "kept_delay", "obeyed")
        assert [tuple(map(crawler.get, keys)) for crawler in found["crawlers"]] == [
            ("Busy", 500, 500, False, False),
            ("bingbot", 5, 3, False, False),
            ("Polite", 2, 0, None, True),
        ]
        breaches = found["crawlers"][1]["breaches"]
        assert [(each["rule"]["line"], each["examples"]) for each in breaches] == [
            (2, ["/shop/a", '/shop/"\\']),
            (3, ["/café"]),
        ]


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_the_format_of_ingress_nginx_gives_the_verdicts_of_the_request_line(run):
    body = (
        "User-agent: *\nDisallow: /*?sort=\nDisallow: /shop\nAllow: /shop?free\nDisallow: /*.pdf$"
    )
    barred = ["/a?sort=1", "/%73hop", "/shop%3Ffree", "/a%23b.pdf", "/a%3Fb?sort=1"]
    allowed = ["/shop?free", "/a%3Fsort=1", "/%2573hop", "/a.pdf?b", "/a.pdf%23b", "/a.pdf%20"]
    with nginx() as port:
        for number, target in enumerate(barred + allowed):
            send(port, f"GET {target} HTTP/1.0\r\nHost: a.test\r\nUser-Agent: B{number}\r\n\r\n")
    for name in ("access.log", "ingress.json"):
        found = json.loads(run("audit", "r.txt", "--log", name, "--format", "json", r=body)[1])
        accused = [crawler["name"] for crawler in found["crawlers"] if crawler["barred"]]
        assert accused == [f"B{number}" for number in range(len(barred))]
    assert (len(found["crawlers"]), found["hosts"]) == (len(barred + allowed), ["a.test"])


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "jsonl", "json"])
def test_every_format_gives_the_status_the_counts_and_the_warning(run, form):
    argv = ["audit", "r.txt", "--log", "-", "--format", form]
    status, out, err = run(*argv, r=BODY, stdin=(line("/shop/a") * 9 + "junk\n").encode())
    assert (status, "MyBot" in out, "/shop/a" in out) == (1, True, True)
    assert "1 of 1 crawler did not obey. Left out: 1 line that could not be read." in out + err
    assert "User-Agent can be forged" in out + err
    status, out, err = run(*argv, stdin=line("/a").encode())
    assert (status, "forged" in out + err) == (0, False)


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "jsonl", "json"])
def test_text_from_a_log_stays_text(run, form):
    agents = [r"\x1B[2Jbot", "::error::bot", "=1+1", "@all|<b>"]
    lines = [line(r"/shop/\x1B]0;\x0A::error::##[x]\xFF", agent) for agent in agents]
    status, out, err = run(
        "audit", "r.txt", "--log", "a.txt", "--format", form, r=BODY, a="".join(lines)
    )
    assert (status, "4 of 4" in out + err) == (1, True)
    for text in (out + err).splitlines():
        assert text.isprintable() and "##[" not in text and not text.lstrip().startswith("::")
    if form == "csv":
        assert "'=1+1" in [row["crawler"] for row in csv.DictReader(io.StringIO(out))]
    if form == "markdown":
        assert r"| `@all\x7c<b>` |" in out


def test_a_log_of_several_hosts_is_warned_of(run):
    lines = [line(host=host) for host in ("a.test:80 ", "a.test:443 ", "b.test:443 ")]
    assert "hosts" not in run("audit", "r.txt", "--log", "a.txt", r=BODY, a="".join(lines[:2]))[2]
    assert "hosts: a.test, b.test" in run("audit", "r.txt", "--log", "a.txt", a="".join(lines))[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("r.txt --since 2026-01-01", "--since needs --log"),
        ("r.txt r.txt --log a.txt", "one robots.txt"),
        (". --log a.txt", "one robots.txt"),
        ("- --log -", "standard input"),
        ("r.txt --log a.txt absent.log", "absent.log: No such file"),
        ("r.txt --log a.txt cut.txt", "cannot read cut.txt"),
        ("r.txt --log r.txt", "r.txt, line 1 is neither"),
        ("r.txt --log a.txt --since 2026-04-01", "none came after"),
        ("r.txt --log a.txt --agent GPTBot", "none of the chosen crawlers came"),
    ],
)
def test_a_mistake_gets_one_line(run, words, cause):
    cut = gzip.compress(line().encode())[:-9]
    status, out, err = run("audit", *words.split(), r=BODY, a=line(), cut=cut)
    assert (status, out, err.count("\n"), cause in err) == (2, "", 1, True)
