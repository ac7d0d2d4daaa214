"""From what a caller passes as `store=` to a store."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .redis import RedisStore
from .shared import SharedStore, StoreLike, StoreSource
from .sqlite import Store


def open_store(
    source: StoreSource, *, readonly: bool = False, check: bool | None = None
) -> StoreLike:
    """Return the store that `source` names, as every `store=` argument does.

    For a file or Redis, the result is a mapping that can be listed, closed, and used in `with`.

    Args:
        source: The path of an SQLite file; a `redis://`, `rediss://` or `unix://` URL; a
            `redis.Redis`; or any other mapping, which is returned as it is.
        readonly: Whether only to read.
        check: Whether to search a file for damage first, as for `Store`.

    Raises:
        TypeError: `source` is none of these.
        ValueError: The file is no store, the URL cannot be read, or `source` is read-only and
            `readonly` is false.
        OSError: The file or the server cannot be used, or the file is damaged.
    """
    if isinstance(source, str) and source.startswith(("redis://", "rediss://", "unix://")):
        return RedisStore(source.strip(), readonly)
    if isinstance(source, str | os.PathLike):
        return Store(source, readonly=readonly, check=check)
    redis = sys.modules.get("redis")  # whoever has a client has imported it
    if redis and isinstance(source, redis.Redis):
        return RedisStore(source, readonly)

    kind = type(source)
    needed = ["get"] if readonly else ["get", "__setitem__", "__delitem__"]
    is_async = kind.__module__.startswith("redis.asyncio")
    if is_async or not all(hasattr(kind, name) for name in needed):
        raise TypeError(
            "store must be a path, a Redis URL or a blocking mapping from str to bytes, "
            f"not {kind.__name__}"
        )
    if isinstance(source, SharedStore) and source.readonly and not readonly:
        raise ValueError("store is read-only, so what is fetched could not be kept")
    return source


@contextmanager
def opened(
    source: StoreSource, *, readonly: bool = False, check: bool | None = None
) -> Iterator[StoreLike]:
    """Open a store for the length of the block. The caller's own store stays open."""
    store = open_store(source, readonly=readonly, check=check)
    try:
        yield store
    finally:
        if store is not source and isinstance(store, SharedStore):
            store.close()
