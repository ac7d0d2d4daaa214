"""Stored pickles of a `Decision` and of a `Filter` name this module."""

from .._answers import FetchDecision as FetchDecision
from .._answers import Policy as Policy
