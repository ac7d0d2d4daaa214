"""Real HTTP servers on loopback."""

import select
import socket
import struct
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from threading import Event, Thread

SO_TIMESTAMP = 29  # of Linux


def reply(status=200, body=b"", **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return send


def raw(data):
    """Send bytes as they are, and hang up."""
    return lambda handler: handler.wfile.write(data)


def moved(location, **headers):
    return reply(301, Location=location, **headers)


def revalidating(body, **validator):
    """Answer 304 to a request that carries the one validator, ETag or Last_Modified."""
    ((name, value),) = validator.items()
    condition = {"ETag": "If-None-Match", "Last_Modified": "If-Modified-Since"}[name]

    def send(handler):
        if handler.headers[condition] == value:
            reply(304, Content_Length=None)(handler)
        else:
            reply(200, body, **validator)(handler)

    return send


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def in_order(*routes):
    """Answer with each route once, and with the last from then on."""
    pending = list(routes)
    return lambda handler: (pending.pop(0) if len(pending) > 1 else pending[0])(handler)


def kept_alive(route):
    def send(handler):
        handler.protocol_version, handler.close_connection = "HTTP/1.1", False
        route(handler)

    return send


def tunnel(handler):
    """A proxy's route for CONNECT. It leads to the asked port on 127.0.0.1."""
    with socket.create_connection(("127.0.0.1", int(handler.path.rpartition(":")[2]))) as site:
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        other = {site: handler.connection, handler.connection: site}
        while ready := select.select(list(other), [], [], 30)[0]:
            if not (data := ready[0].recv(2**16)):
                return
            other[ready[0]].sendall(data)


class Held:
    """A route that answers only once it is released."""

    def __init__(self, body):
        self.body, self.asked, self.release = body, Event(), Event()

    def __call__(self, handler):
        self.asked.set()
        self.release.wait(30)
        reply(200, self.body)(handler)


def drip(start, piece, pause):
    """Send `start`, then `piece` again and again until the client or the server stops."""

    def send(handler):
        try:
            handler.wfile.write(start)
            while not handler.server.stopped.wait(pause):
                handler.wfile.write(piece)
        finally:
            handler.server.hung_up.set()

    return send


class Handler(BaseHTTPRequestHandler):
    def handle_one_request(self):
        # The kernel's time of arrival holds even if this thread is late on a busy machine.
        self.arrival = None
        if self.server.has_stamps:
            with suppress(OSError):
                for _, _, stamp in self.connection.recvmsg(1, 64, socket.MSG_PEEK)[1]:
                    seconds, microseconds = struct.unpack("ll", stamp)
                    self.arrival = seconds + microseconds / 1e6
        try:
            super().handle_one_request()
        except ConnectionError:
            self.close_connection = True

    def do_GET(self):
        arrival = self.arrival or time.time()
        self.server.times.append(arrival)
        self.server.requests.append((self.path, self.headers))
        self.server.log.append((arrival, self.path))
        route = self.server.routes.get(self.path, reply(404))
        with suppress(OSError):
            (reply(200, route) if isinstance(route, bytes) else route)(self)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128
    timeout = 0.1

    def __init__(self, routes, tls=None, host="127.0.0.1"):
        super().__init__((host, 0), Handler)
        self.routes, self.requests, self.times = routes, [], []
        self.log = []
        self.has_stamps = sys.platform == "linux" and not tls
        if self.has_stamps:
            self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        self.stopped, self.hung_up = Event(), Event()
        self.url = f"http://{host}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.listener = Thread(target=self.listen, daemon=True)
        self.listener.start()

    def listen(self):
        while not self.stopped.is_set():
            self.handle_request()

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    @property
    def arrivals(self):
        """When each request came, in order, but for those for robots.txt."""
        return sorted(time for time, path in self.log if not path.endswith("/robots.txt"))

    @property
    def gaps(self):
        return [later - earlier for earlier, later in pairwise(self.arrivals)]

    def shutdown(self):
        self.stopped.set()
        self.listener.join()

    def __exit__(self, *_):
        self.stopped.set()
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # on Linux, this wakes the listener at once
        self.shutdown()
        self.server_close()
