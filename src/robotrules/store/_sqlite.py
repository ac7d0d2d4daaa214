"""A pickled `Filter` of 0.3.0 names this module for its `Store`."""

from .._store import Store as Store
