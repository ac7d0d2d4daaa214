"""A store on a Redis server. Everything that it writes expires.

A URL may hold a password, so no message repeats one, nor what a parser says about one.
"""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Semaphore
from typing import Any, Final
from urllib.parse import urlsplit

from .._util import needs_extra, printable
from .shared import Expiring, SharedStore, Step, T, require_pair, take_step

# A record is renewed by every fetch, even one that fails. Its last good copy must outlast the
# pause between two crawls, which is often a month and seldom more than a quarter.
_RECORD_SECONDS: Final = 90 * 86_400
_TIMEOUT: Final = 10.0
_MOST_CONNECTIONS: Final = 32
_OUR_KEYS: Final = "robotrules*"
_ENTRY_PREFIX: Final = "robotrules-turns-1:"  # 1 is the format of an entry
_ENTRY_HEAD: Final = struct.Struct("!ddd")

# The arguments are the expected value, a new one and its lifetime in milliseconds. If the key has
# the expected value, the script replaces it and returns nothing. Otherwise, or with no arguments,
# it returns the present value and the server's time.
_READ_OR_SWAP: Final = """
local value = redis.call('GET', KEYS[1]) or ''
if value == ARGV[1] then
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
    return {}
end
return {value, unpack(redis.call('TIME'))}
"""


class RedisStore(SharedStore):
    """The keys on a Redis server that start with "robotrules". Others are not listed."""

    def __init__(self, source: Any, readonly: bool = False) -> None:
        """Take a URL, or a `redis.Redis`, which stays the caller's to close."""
        self.readonly = readonly
        self._source = source
        self._client = source
        if isinstance(source, str):
            self._client = _client_for(source)
        settings = self._client.get_connection_kwargs()
        if settings.get("decode_responses"):
            raise TypeError("a store must give back bytes; use Redis without decode_responses")
        self.name = _address(settings)
        self._pool_size = min(self._client.connection_pool.max_connections, _MOST_CONNECTIONS)
        self._free_by_process: dict[int, Semaphore] = {}
        if isinstance(source, str):
            with self._server() as server:
                server.ping()  # refuse a wrong address or password now, not at its first use

    def __getitem__(self, key: str) -> bytes:
        with self._server() as server:
            value: bytes | None = server.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: bytes) -> None:
        require_pair(key, value)
        with self._server(writing=True) as server:
            server.set(key, value, ex=_RECORD_SECONDS)

    def __delitem__(self, key: str) -> None:
        with self._server(writing=True) as server:
            if not server.delete(key):
                raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        with self._server() as server:
            found = set(server.scan_iter(_OUR_KEYS, count=1000))  # a scan may repeat a key
        keys = (key.decode(errors="replace") for key in found)
        return iter(sorted(key for key in keys if not key.startswith(_ENTRY_PREFIX)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _transact(self, key: str, step: Step[T]) -> T:
        # No lock is taken, so a worker that dies holds none.
        with self._server(writing=True) as server:
            reply = server.eval(_READ_OR_SWAP, 1, _ENTRY_PREFIX + key)
            while True:
                old, seconds, microseconds = reply
                new, result = take_step(step, _unpack(old), int(seconds) + int(microseconds) / 1e6)
                if new is None:
                    return result
                packed = _ENTRY_HEAD.pack(new.written, new.keep, new.offset) + new.value
                lifetime = max(1, math.ceil(new.keep * 1000))
                reply = server.eval(_READ_OR_SWAP, 1, _ENTRY_PREFIX + key, old, packed, lifetime)
                if not reply:
                    return result

    def close(self) -> None:
        if self._client is not self._source:
            self._client.close()

    def __repr__(self) -> str:
        return f"<store at {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return RedisStore, (self._source, self.readonly)

    @contextmanager
    def _server(self, writing: bool = False) -> Iterator[Any]:
        from redis import RedisError

        if writing and self.readonly:
            raise OSError(f"cannot write to the store {self.name}: it was opened readonly")
        # redis-py raises when its pool is full, so threads wait here. A fork has its own pool.
        free = self._free_by_process.setdefault(os.getpid(), Semaphore(self._pool_size))
        try:
            with free:
                yield self._client
        except RedisError as error:
            raise OSError(f"cannot use the store {self.name}: {printable(str(error))}") from error


def _client_for(url: str) -> Any:
    try:
        from redis import VERSION, Redis, RedisError
    except ImportError:
        raise ImportError(needs_extra("A Redis store", "redis")) from None
    if VERSION[0] < 6:  # earlier ones do not check the host name in a TLS certificate
        raise ImportError("A Redis store needs redis-py 6 or later; upgrade it")
    with suppress(ValueError, TypeError, RedisError):
        parts = urlsplit(url)
        # After a raw "/", "?" or "#" in a password, its start would be taken for the address.
        is_split_wrongly = "@" in parts.path + parts.query + parts.fragment
        database = parts.path.strip("/") or "0"  # redis-py takes any other text for 0
        if not is_split_wrongly and (parts.scheme == "unix" or database.isdigit()):
            client = Redis.from_url(url, socket_timeout=_TIMEOUT, socket_connect_timeout=_TIMEOUT)
            pool = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option
            return client
    raise ValueError(
        "cannot read the store's URL; write redis://[:PASSWORD@]HOST[:PORT][/NUMBER], "
        "with the password percent-encoded"
    )


def _address(settings: dict[str, Any]) -> str:
    if "path" in settings:
        return printable(f"unix://{settings['path']}")
    host, port = settings.get("host", "localhost"), settings.get("port", 6379)
    return printable(f"redis://{host}:{port}/{settings.get('db', 0)}")


def _unpack(packed: bytes) -> Expiring | None:
    if len(packed) < _ENTRY_HEAD.size:
        return None
    written, keep, offset = _ENTRY_HEAD.unpack_from(packed)
    return Expiring(written, keep, offset, packed[_ENTRY_HEAD.size :])
