"""The captures in a WARC file (ISO 28500), read with warcio.

An archive that is cut short or garbled must never yield part of a robots.txt as if it were
whole, since the rules that are lost would read as permission.
"""

import hashlib
import io
import re
import zlib
from base64 import b32encode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from string import punctuation
from typing import Any, Final
from urllib.parse import quote

from .._analysis import after_origin, is_html
from .._answers import (
    REDIRECT_STATUSES,
    Capture,
    Response,
    body_error,
    capture_of,
    digest_of,
    is_file,
    redirect_target,
    trimmed,
)
from .._http import Body, codings_in
from .._io import DamageError, Unpacked, compression_of
from .._matching import cut_origin
from .._model import Dialect
from .._parsing import MAX_BYTES, SYNTAX, Kind, tokenize
from .._util import encode, is_utf16, needs_extra, read_date
from ._collect import POLICY, http_origin

try:
    from warcio.bufferedreaders import BufferedReader
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader
    from warcio.statusandheaders import StatusAndHeadersParser
except ImportError:
    raise ImportError(needs_extra("reading WARC files", "warc")) from None

_ZSTD_MAGIC: Final = b"\x28\xb5\x2f\xfd"
_RECORD_LIMIT: Final = 3 * MAX_BYTES  # leaves room for headers, chunks and compression
_LINE_LIMIT: Final = 65_536
_COMPRESSION_OVERHEAD: Final = 64  # bytes that compression may add to a short text
_PAGE: Final = b"<html>"  # stands in for every HTML page without directives
_BINARY: Final = b"\0"  # stands in for every image or other binary body
# A body needs one of these lines to have any effect as a robots.txt.
_DIRECTIVES: Final = frozenset(
    {Kind.USER_AGENT, Kind.SITEMAP, Kind.CONTENT_SIGNAL, Kind.CONTENT_USAGE, Kind.LICENSE}
)

# The line that gives a chunk's size, or as much of it as came.
_match_chunk: Final = re.compile(rb"(?:^|\r?\n)([0-9A-Fa-f]+)[ \t]*(?:;.*)?\r?(\n|\Z)").match
_match_status: Final = re.compile(rb"HTTP/[0-9.]+ ([0-9]{3})\s").match
_find_end_of_head: Final = re.compile(rb"\n\r?\n").search
_has_controls: Final = re.compile(rb"[\0-\x08\x0e-\x1f]").search


# A URL, its capture, and the names by which a revisit record may refer to that.
Archived = tuple[str, Capture, tuple[str, ...]]


def captures_in(file: io.BufferedReader) -> Iterator[Archived]:
    """Yield the responses and the revisits of http and https URLs, up to a `DamageError`."""
    packing = compression_of(file.peek())
    if packing not in (None, ".gz"):
        raise ValueError(f"{file.name} is packed as {packing}, not gzip; unpack it first")
    stream = Unpacked(file, ".gz")  # each record is a part, with a checksum of its own
    reader, loader = BufferedReader(stream if packing else file), ArcWarcRecordLoader()
    line = reader.readline(_LINE_LIMIT)
    if line.startswith(b"filedesc://"):
        raise ValueError(
            f"{file.name} is an ARC file, which is not supported; "
            "convert it to WARC with warcio recompress"
        )
    while line:
        try:
            record = loader.parse_record_stream(reader, line, "warc", no_record_parse=True)
        except ArchiveLoadFailed:
            raise DamageError("it holds something that is no WARC record") from None
        found = filter(None, [_read_record(record, _block_of(record))])
        # A record is known to be whole only once the reader has passed its end.
        part = stream.part
        try:
            line = reader.readline(_LINE_LIMIT)
            # Some writers count the closing blank lines in the length, so none follows.
            is_whole = not line.strip() or line.startswith(b"WARC/")
            while line.isspace():
                line = reader.readline(_LINE_LIMIT)
        except DamageError:
            if stream.garbled_part != part:
                yield from found
            raise
        if not is_whole:
            raise DamageError("a record is longer than it says")
        yield from found


def _block_of(record: Any) -> bytes:
    """Read a record to its end, and return the start of its content."""
    if not record.rec_headers.get_header("Content-Length", "").isdecimal():
        raise DamageError("a record does not give its length")
    block: bytes = record.raw_stream.read(_RECORD_LIMIT)
    while record.raw_stream.read(_RECORD_LIMIT):
        pass
    if record.raw_stream.tell() < record.length:
        raise DamageError("it is cut short")
    return block


def _read_record(record: Any, block: bytes) -> Archived | None:
    if record.rec_type not in ("response", "revisit"):
        return None
    fields = {name.lower(): value.strip() for name, value in record.rec_headers.headers}
    url = _http_url(fields.get("warc-target-uri", ""))
    if url is None:
        return None  # such as the dns: records of Heritrix
    fetched = _time_of(fields.get("warc-date", ""))
    if fetched is None:
        raise DamageError("a response has no valid date")
    head, payload = _split_response(block, fetched)
    if record.rec_type == "revisit":
        if is_file(head.status) or head.status in (None, 304):
            return url, _revisit(head, fields), ()
        return url, _capture(url, head), ()  # a redirect or an error needs no payload

    is_part = "warc-truncated" in fields or "warc-segment-number" in fields
    capture = _capture(url, head, payload, is_part or record.length > len(block))
    digests = set()
    if is_file(capture.status):
        digests = {fields.get("warc-payload-digest", "").upper(), _usual_digest(payload)}
    if "robots.txt" in url or _has_directives(capture.body):
        return url, capture, _names(fields.get("warc-record-id", ""), url, fetched, digests)
    return url, _as_page(capture), _names("", None, None, digests)


def _split_response(block: bytes, fetched: float) -> tuple[Response, bytes]:
    """Return the head of the final response, past any such as 103 Early Hints, and its payload."""
    start = 0
    while status := _match_status(block, start):
        end = _find_end_of_head(block, start)
        if int(status[1]) >= 200:
            if end is None and int(status[1]) < 400:
                break  # the head is cut, so the body or the Location may be lost
            content = io.BytesIO(block[start:])
            head = StatusAndHeadersParser([], verify=False).parse(content)
            headers = _joined_headers(head.headers)
            return Response(status=int(status[1]), fetched=fetched, headers=headers), content.read()
        if end is None:
            break
        start = end.end()
    return Response(status=None, fetched=fetched, error="the archive holds no whole response"), b""


def _joined_headers(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Read repeated headers as a live fetch does: the first Location, and all the codings."""
    headers: dict[str, str] = {}
    for name, value in pairs:
        name = name.lower()
        if name not in headers:
            headers[name] = value
        elif name.endswith("-encoding"):
            headers[name] += ", " + value
    return headers


def _capture(url: str, response: Response, payload: bytes = b"", is_part: bool = False) -> Capture:
    """Return what is kept of a response: its file, or where it leads."""
    if is_file(response.status):
        try:
            response = replace(response, body=_decoded(payload, response.headers, is_part))
        except (zlib.error, EOFError):
            error = "the archived body is cut short or cannot be decoded"
            return Capture(fetched=response.fetched, error=error)
    capture = capture_of(trimmed(POLICY, response, is_part=is_part))
    if is_file(capture.status) and (problem := body_error(capture.body)):
        return replace(capture, error=problem)
    if capture.status not in REDIRECT_STATUSES:
        return capture
    # Whether it is a loop shows only when all the captures are known.
    target = redirect_target(url, capture.status, capture.headers)
    if target is None:
        return replace(capture, error="a redirect was not followed")
    sets_cookie = "set-cookie" in response.headers
    return replace(capture, headers={}, target=_as_requested(target), sets_cookie=sets_cookie)


def _has_directives(body: bytes) -> bool:
    syntax = SYNTAX[Dialect.STANDARD]
    tokens = tokenize(syntax.split_lines(body), syntax)
    return is_utf16(body) or any(token[1] in _DIRECTIVES for token in tokens)


def _as_page(capture: Capture) -> Capture:
    """Shrink an ordinary page. A redirect that leads to it needs only its kind of body."""
    if not capture.error:
        return replace(capture, headers={}, body=b"", cut=False, digest="")
    body = _PAGE if is_html(capture.body) else _BINARY
    return replace(capture, headers={}, body=body, cut=False, digest=digest_of(body))


def _revisit(head: Response, fields: dict[str, str]) -> Capture:
    digest = fields.get("warc-payload-digest", "").upper()
    if head.status is None and digest == _usual_digest(b""):
        digest = ""  # an empty payload may be a file, a redirect or an error
    url = _http_url(fields.get("warc-refers-to-target-uri", ""))
    time = _time_of(fields.get("warc-refers-to-date", ""))
    names = _names(fields.get("warc-refers-to", ""), url, time, {digest})
    if not names:
        return Capture(fetched=head.fetched, error="its revisit record names no payload")
    return Capture(fetched=head.fetched, status=head.status, refers_to=names)


def _names(
    record_id: str, url: str | None, time: float | None, digests: set[str]
) -> tuple[str, ...]:
    """Return the keys by which a revisit record finds its original (WARC 1.1, 6.7), best first."""
    names = [record_id.strip("<>")]
    if url and time is not None:
        names.append(f"{url} {time // 1:.0f}")
    return tuple(digest_of(encode(name)) for name in [*names, *digests] if name)


def _usual_digest(payload: bytes) -> str:
    return "SHA1:" + b32encode(hashlib.sha1(payload, usedforsecurity=False).digest()).decode()


def _decoded(payload: bytes, headers: Mapping[str, str], is_part: bool) -> bytes:
    """Undo chunks and compression. Some archivers have done so, and left the headers in."""
    transfer = headers.get("transfer-encoding", "").lower()
    coding = f"{headers.get('content-encoding', '')},{transfer}"
    length = headers.get("content-length", "").partition(",")[0].strip()
    missing = 0.0
    if "chunked" in transfer:
        if _match_chunk(payload) or not (payload or length):  # an empty body has a last chunk
            payload = _joined_chunks(payload, is_part)
    elif length.isdecimal() and not is_part:
        missing = float(length) - len(payload)
    if not payload:
        coding = ""
    elif _is_decoded(payload, codings_in(coding)):
        coding = ""
        missing -= _COMPRESSION_OVERHEAD  # the length is that of the compressed body
    if missing > 0:
        raise EOFError
    body = Body(POLICY.read_limit, coding, archived=True)
    if body.feed(payload):
        body.finish()
    return body.data


def _joined_chunks(payload: bytes, is_part: bool) -> bytes:
    """Undo the chunks of RFC 9112, 7.1. warcio takes neither trailers nor bare line feeds."""
    body = bytearray()
    position = 0
    while size := _match_chunk(payload, position):
        length = int(size[1], 16)
        if length == 0 and size[2]:
            return bytes(body)
        position = min(size.end() + length, len(payload))
        body += payload[size.end() : position]
    if not is_part:
        raise EOFError
    return bytes(body)


def _is_decoded(payload: bytes, codings: list[str]) -> bool:
    """Tell whether a payload that is labelled as compressed is text."""
    if not codings or _has_controls(payload):
        return False
    if codings[-1] in ("gzip", "x-gzip", "zstd"):
        return not payload.startswith(_ZSTD_MAGIC[: len(payload)])
    # Brotli and deflate have no mark, but more than a few bytes of them are no valid UTF-8.
    return len(payload) > 8 and payload.decode(errors="ignore").encode() == payload


def _http_url(text: str) -> str | None:
    text = text.strip("<>")
    origin = http_origin(cut_origin(text))
    return origin and _as_requested(origin + (after_origin(text) or "/"))


def _as_requested(url: str) -> str:
    """Spell a URL as a client requests it."""
    return quote(url, safe=punctuation, errors="replace")


def _time_of(text: str) -> float | None:
    date = read_date(text)
    return date.timestamp() if date else None
