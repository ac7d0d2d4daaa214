"""Every HTTP client that can fetch, behind one blocking interface; and a Redis server."""

import asyncio
import inspect
import os
import shutil
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from threading import Thread

import pytest

from robotrules.fetch import AsyncRobots, Robots

OWN = ["own", "own async"]
GIVEN = ["httpx", "httpx async", "httpx2", "httpx2 async", "requests", "aiohttp async"]


class Crawler:
    """A `Robots` or an `AsyncRobots`, with a clock that tests move."""

    def __init__(self, kind, stack, headers=None, proxy=None, ca=None, strict=False, **options):
        self.kind, self.now, self.slept = kind, 0.0, []
        self.is_async = kind.endswith("async")
        self.loop = stack.enter_context(asyncio.Runner())
        self.client = None
        if kind not in OWN:
            self.client = self.finish(make_client(kind, headers, proxy, ca, strict))
            close = getattr(self.client, "aclose", None) or self.client.close
            stack.callback(lambda: self.finish(close()))
        options = {"clock": lambda: self.now, "sleep": self.sleep, **options}
        robots_class = AsyncRobots if self.is_async else Robots
        self.robots = robots_class("MyBot/1.0", client=self.client, **options)
        stack.callback(self.aclose if self.is_async else self.close)

    def sleep(self, seconds):
        self.slept.append(round(seconds, 6))
        return asyncio.sleep(0) if self.is_async else None

    def finish(self, result):
        return self.loop.run(result) if inspect.iscoroutine(result) else result

    def __getattr__(self, name):
        return lambda *args: self.finish(getattr(self.robots, name)(*args))

    def verdicts(self, site):
        return self.can_fetch(site.url + "/a"), self.can_fetch(site.url + "/private")


async def make_client(kind, headers, proxy, ca, strict):
    """`ca` is a certificate file to trust; a `strict` client raises for a bad status."""
    library = pytest.importorskip(kind.split()[0])
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca:
        trust.load_verify_locations(ca)

    def check(response, **_):
        response.raise_for_status()

    async def async_check(response):
        check(response)

    async def checking_middleware(request, send):
        response = await send(request)
        check(response)
        return response

    if kind == "requests":
        session = library.Session()
        session.headers.update(headers or {})
        session.trust_env, session.proxies, session.verify = False, {"http": proxy}, ca or True
        session.hooks["response"] = [check] if strict else []
        return session
    if kind == "aiohttp async":
        return library.ClientSession(
            headers=headers,
            proxy=proxy,
            connector=library.TCPConnector(ssl=trust),
            raise_for_status=strict,
            middlewares=[checking_middleware] if strict else [],
        )
    is_async = kind.endswith("async")
    hooks = [async_check if is_async else check] if strict else []
    return (library.AsyncClient if is_async else library.Client)(
        headers=headers, proxy=proxy, verify=trust, event_hooks={"response": hooks}
    )


class Guarded:
    """A guarded client. `get` starts a request, and returns a future of its status.

    `pool` limits the connections. `session` holds more keywords for the client.
    """

    def __init__(self, kind, stack, pool=100, session=None, **options):
        self.kind, self.is_async = kind, kind.endswith("async")
        self.library = pytest.importorskip(kind.split()[0])
        self.threads = ThreadPoolExecutor(32)
        stack.callback(self.threads.shutdown, wait=False)
        if self.is_async:
            self.loop = asyncio.new_event_loop()
            thread = Thread(target=self.loop.run_forever, daemon=True)
            thread.start()
            stack.callback(self.loop.close)
            stack.callback(thread.join)
            stack.callback(self.loop.call_soon_threadsafe, self.loop.stop)
        self.client = self.call(self._make_client, pool, session or {})
        stack.callback(self.call, getattr(self.client, "aclose", None) or self.client.close)
        robots_class = AsyncRobots if self.is_async else Robots
        self.robots = robots_class("MyBot", **options)
        stack.callback(self.call, self.robots.aclose if self.is_async else self.robots.close)
        assert self.robots.guard(self.client) is self.client

    def _make_client(self, pool, options):
        library = self.library
        if self.kind == "requests":
            session = library.Session()
            vars(session).update(options)
            session.mount(
                "http://", library.adapters.HTTPAdapter(pool_maxsize=pool, pool_block=True)
            )
            return session
        if self.kind == "aiohttp async":
            return library.ClientSession(connector=library.TCPConnector(limit=pool), **options)
        limits = library.Limits(max_connections=pool)
        options = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), **options}  # quick to make
        return (library.AsyncClient if self.is_async else library.Client)(
            limits=limits, follow_redirects=True, timeout=30, **options
        )

    def start(self, function, *args, **kwargs):
        """Run a function in a thread, or on the loop, awaiting what it returns."""
        if not self.is_async:
            return self.threads.submit(function, *args, **kwargs)

        async def run():
            result = function(*args, **kwargs)
            if inspect.isasyncgen(result):
                return [item async for item in result]
            return await result if inspect.isawaitable(result) else result

        return asyncio.run_coroutine_threadsafe(run(), self.loop)

    def call(self, function, *args, **kwargs):
        return self.start(function, *args, **kwargs).result(60)

    def get(self, url, **options):
        async def async_get():
            if self.kind != "aiohttp async":
                return (await self.client.get(url, **options)).status_code
            async with self.client.get(url, **options) as response:
                await response.read()
                return response.status

        if self.is_async:
            return self.start(async_get)
        return self.start(lambda: self.client.get(url, **options).status_code)

    def get_all(self, urls):
        """Request all at once, and return the status or the error of each."""
        futures = [self.get(url) for url in urls]
        return [future.exception(60) or future.result() for future in futures]


def _fixture(name, kinds, make_one=Crawler):
    @pytest.fixture(params=kinds, name=name)
    def make(request):
        with ExitStack() as stack:
            yield lambda **options: make_one(request.param, stack, **options)

    return make


crawler = _fixture("crawler", OWN + GIVEN)
own_crawler = _fixture("own_crawler", OWN)
given_crawler = _fixture("given_crawler", GIVEN)
guarded = _fixture("guarded", GIVEN, Guarded)
guarded_httpx = _fixture("guarded_httpx", GIVEN[:4], Guarded)


@pytest.fixture
def make_guarded():
    with ExitStack() as stack:
        yield lambda kind, **options: Guarded(kind, stack, **options)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The file of a certificate for 127.0.0.1 and site.test, and a server's context with it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    file = str(tmp_path_factory.mktemp("tls") / "site.pem")
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -addext"
    options = ["subjectAltName=IP:127.0.0.1,DNS:site.test", "-keyout", file + ".key", "-out", file]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file, file + ".key")
    return file, tls


@pytest.fixture(scope="module")
def redis_socket():
    redis = pytest.importorskip("redis")
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with TemporaryDirectory() as folder:  # the path of a socket must be short
        address = f"{folder}/socket"
        command = ["redis-server", "--port", "0", "--unixsocket", address, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not os.path.exists(address):
                    time.sleep(0.01)
                assert redis.Redis(unix_socket_path=address).ping()
                yield address
            finally:
                server.terminate()
