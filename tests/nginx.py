"""A real nginx on loopback, and its log."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from servers import until

HAS_NGINX = bool(shutil.which("nginx"))
CONFIG = """
daemon off;
master_process off;
user %(user)s;
pid pid;
events {}
http {
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    log_format plain '$msec $request_time $status $server_protocol $request_uri';
    access_log log plain;
    limit_req_zone $server_port zone=site:1m rate=%(rate)dr/s;
    server {
        listen 127.0.0.1:%(port)d %(tls)s;
        root .;
        location / { try_files /page =404; }
        location = /robots.txt {}
        %(directives)s
    }
}
"""


class Logged(NamedTuple):
    arrival: float
    status: int
    protocol: str
    path: str


class Nginx:
    def __init__(self, url, folder):
        self.url, self._folder = url, folder

    def pages(self, count):
        """Return the requests but for robots.txt, once `count` of them are in the log."""
        until(lambda: len(self._pages()) >= count)
        return self._pages()

    def gaps(self, count):
        return [later.arrival - earlier.arrival for earlier, later in pairwise(self.pages(count))]

    def _pages(self):
        lines = map(str.split, (self._folder / "log").read_text().splitlines())
        return sorted(
            Logged(float(end) - float(seconds), int(status), protocol, path)
            for end, seconds, status, protocol, path in lines
            if path != "/robots.txt"
        )


@contextmanager
def nginx(rules=b"", directives="", certificate=None, rate=2):
    """Serve `rules` as robots.txt, and a page at every other path.

    `directives` go into the `server` block, where `limit_req zone=site;` allows `rate` requests
    a second. With the file of a `certificate` it speaks TLS, and HTTP/2 to those who ask.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if certificate:
        directives += f"ssl_certificate {certificate}; ssl_certificate_key {certificate}.key;"
    tls = "ssl http2" if certificate else ""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "robots.txt").write_bytes(rules)
        (folder / "page").write_text("A page")
        user = f"{folder.owner()} {folder.group()}"  # under root, nginx's default may not exist
        settings = {"user": user, "port": port, "tls": tls, "rate": rate, "directives": directives}
        (folder / "config").write_text(CONFIG % settings)
        with subprocess.Popen(["nginx", "-p", name, "-c", "config", "-e", "errors"]) as server:
            try:
                until(lambda: (folder / "pid").exists() or server.poll() is not None)
                assert server.poll() is None, (folder / "errors").read_text()
                yield Nginx(f"http{'s' if tls else ''}://127.0.0.1:{port}", folder)
            finally:
                server.terminate()
