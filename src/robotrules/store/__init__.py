"""Where what was fetched is kept, across restarts and for several workers at once.

A store maps `str` to `bytes` and knows nothing of what they mean. `Store` is an SQLite file.
Every `store=` also takes a Redis server, by its URL or as a `redis.Redis`, and any other
mapping.
"""

from .._store import Store, open_store

__all__ = ["Store", "open_store"]
