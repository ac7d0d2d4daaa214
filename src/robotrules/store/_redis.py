"""A pickled `Filter` of 0.3.0 names this module for its Redis store."""

from .._store import RedisStore as RedisStore
