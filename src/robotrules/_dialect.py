"""Stored pickles of a `Filter` and of a `Dialect` name this module."""

from ._model import Dialect as Dialect
