"""A pickled `Decision` of release 0.2.0 or 0.3.0 may name this module."""

from .._answers import FetchDecision as FetchDecision
