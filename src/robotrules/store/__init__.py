"""Where what was fetched is kept, across restarts and for several workers at once.

A store maps `str` to `bytes` and knows nothing of what they mean. `Store` is an SQLite file.
Every `store=` also takes a Redis server, by its URL or as a `redis.Redis`, and any other
mapping that is `StoreLike`.
"""

from .._store import Store, StoreLike, is_store, open_store

__all__ = ["Store", "StoreLike", "is_store", "open_store"]
