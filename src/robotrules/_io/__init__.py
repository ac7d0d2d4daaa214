"""Users' files: rows in and out. Nothing here knows of robots.txt."""

from .escapes import safe, url_lines
from .files import (
    DRAFTS,
    DamageError,
    Input,
    Source,
    Unpacked,
    compression_of,
    files_in,
    is_same_file,
    name_of,
    reading,
    replacing,
    writing,
    zstd,
)
from .logs import Log, LoggedRequest
from .sitemaps import MAX_BYTES, OnError, SitemapEntry, Walk, is_http, unpacked
from .tables import format_of, open_reader, open_rows, open_writer
from .tables.base import Batch, Reader, Write
