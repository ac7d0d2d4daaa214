"""Collect the robots.txt files of many sites, and filter URLs and tables by them."""

from ._archives import import_stores, import_warc
from ._collect import collect
from ._filter import Filter, filter_urls, host_of
from ._results import Collected, Counts, Filtered, FilterVerdict, Rejection
from ._shards import filter_shards, url_column
from ._tables import filter_table

__all__ = [
    "Collected",
    "Counts",
    "Filter",
    "FilterVerdict",
    "Filtered",
    "Rejection",
    "collect",
    "filter_shards",
    "filter_table",
    "filter_urls",
    "host_of",
    "import_stores",
    "import_warc",
    "url_column",
]
