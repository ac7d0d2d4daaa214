"""Access logs: the combined format of Apache and nginx, and JSON lines."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Any, Final
from urllib.parse import quote

from .._util import decode, encode, read_date
from .files import BOM, Source, reading
from .tables.base import starts_as_url

LoggedRequest = tuple[float, str, str, str, str]
"""The time in seconds since 1970, the target, the User-Agent, the status and the host.

All but the time may be empty. It is a plain tuple, since a log has millions.
"""

_LONGEST_LINE: Final = 1_000_000  # characters; servers refuse a URL or a header of over 8 kB

# What servers call each field in JSON, best first, in lower case and with letters alone.
_TIME: Final = "msec timeiso timelocal ts startutc edgestarttimestamp timestamp time datetime date"
_TARGET: Final = (
    "requesturi clientrequesturi httprequestrequesturl urloriginal urlfull request requesturl "
    "requestpath clientrequestpath url urlpath uri path"
)
_QUERY: Final = "args requestquery querystring clientrequestquery urlquery query"
_AGENT: Final = (
    "httpuseragent requestheadersuseragent clientrequestuseragent requestuseragent "
    "httprequestuseragent useragentoriginal useragent agent ua"
)
_STATUS: Final = (
    "status edgeresponsestatus downstreamstatus httprequeststatus httpresponsestatuscode statuscode"
)
_HOST: Final = "httphost requesthost clientrequesthost vhost urldomain host"
_FIELDS: Final = [names.split() for names in (_TIME, _TARGET, _QUERY, _AGENT, _STATUS, _HOST)]
_NGINX_URI: Final = ("uri", "path", "requestpath")
_NGINX_ARGS: Final = ("args", "requestquery", "querystring")
# These mark Caddy, Google Cloud and Elastic, which have no field for a header that was not sent.
_AGENT_IS_OPTIONAL: Final = {"requestremoteip", "httprequestrequesturl", "urloriginal", "urlpath"}
# Each start of a name above. A JSON object or value under any other name is passed over.
_STARTS: Final = {
    name[:end] for name in chain(*_FIELDS, _AGENT_IS_OPTIONAL) for end in range(len(name) + 1)
}
_MONTHS: Final = "JanFebMarAprMayJunJulAugSepOctNovDec"

_virtual_host: Final = re.compile(r"([^\s:]+):[0-9]+ \S+ - ").match  # Apache's vhost_combined
_escapes: Final = re.compile(rb"\\x([0-9A-Fa-f]{2})")


class Log:
    """The requests in one log file, which is opened when they are asked for.

    Attributes:
        unreadable: The number of lines so far that are neither blank nor a request.
        first_unreadable: The file's name and the number of the first such line.
    """

    def __init__(self, source: Source) -> None:
        self.unreadable = 0
        self.first_unreadable: str | None = None
        self._source = source

    def __iter__(self) -> Iterator[LoggedRequest]:
        with reading(self._source) as file:
            for number, line in enumerate(file.lines(_LONGEST_LINE), 1):
                try:
                    if line.startswith(("{", BOM + "{")):
                        yield _from_json(line)
                    elif not line.isspace():
                        yield _from_combined(line)
                except (ValueError, OverflowError, RecursionError):
                    self.unreadable += 1
                    self.first_unreadable = self.first_unreadable or f"{file.name}, line {number}"


def _from_json(line: str) -> LoggedRequest:
    fields = _flatten(json.loads(line.removeprefix(BOM)), "", {})
    names = _best_names(tuple(fields))
    time, target, query, agent, status, host = map(fields.get, names)
    _, target_name, query_name, *_ = names
    if agent is None and not _AGENT_IS_OPTIONAL.isdisjoint(fields):
        agent = ""
    if isinstance(agent, list) and agent:  # Caddy gives each header as a list
        agent = agent[0]
    if not (isinstance(target, str) and isinstance(agent, str)):
        raise ValueError("the target or the User-Agent is missing, or is no text")
    query = query.removeprefix("?") if isinstance(query, str) and query != "-" else ""
    if not starts_as_url(target):  # then it is the whole request line
        target = _target_in(target)
    elif target_name in _NGINX_URI and query_name in _NGINX_ARGS:
        # nginx decodes $uri, so a "?", "#" or "%" in it was sent as an escape.
        target = quote(encode(target.removesuffix(f"?{query}")), "/:@!$&'()*+,;=")
    if query and "?" not in target:
        target += f"?{query}"
    return _json_time(time), target, agent, str(status or ""), str(host or "")


def _flatten(record: dict[str, Any], prefix: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Add a record's values to `fields`, so that {"Url": {"_path": 1}} gives {"urlpath": 1}."""
    for key, value in record.items():
        name = _name_of(prefix, key[:40])  # the cache keeps the key, and no name is longer
        if name is None:
            continue
        if isinstance(value, dict):
            _flatten(value, name, fields)
        else:
            fields[name] = "" if value is None else value
    return fields


@lru_cache(1024)
def _name_of(prefix: str, key: str) -> str | None:
    name = prefix + re.sub("[^a-z]", "", key.lower())
    return name if name in _STARTS else None


@lru_cache(64)
def _best_names(present: tuple[str, ...]) -> list[str]:
    """Return the best of the names that are present for each of `_FIELDS`, or "?"."""
    return [next((name for name in names if name in present), "?") for names in _FIELDS]


def _from_combined(line: str) -> LoggedRequest:
    """Read `client - user [time] "request" status size "referrer" "agent"`, and ignore the rest."""
    has_escapes = "\\" in line
    if has_escapes:  # Apache writes \\ and \", where nginx writes these
        line = line.replace("\\\\", "\\x5C").replace('\\"', "\\x22")
    line = line.replace(' - "" [', " - - [", 1)  # Apache writes an empty user name as ""
    start, request, status, _, _, agent, _ = line.split('"', 6)
    if has_escapes:
        request, agent = _unescape(request), _unescape(agent)
    # The time is taken from the end, since a client chooses the user name that stands before it.
    time = _local_time(start.rpartition("]")[0][-26:])
    host = _virtual_host(start)
    if not status[1:4].isdigit():
        raise ValueError("no status follows the request")
    return time, _target_in(request), agent, status[1:4], host[1] if host else ""


def _target_in(request_line: str) -> str:
    """Return "" for what is no request line, such as a TLS handshake sent to port 80."""
    target = request_line.partition(" ")[2]
    return target.rpartition(" HTTP/")[0] or target


def _unescape(text: str) -> str:
    return decode(_escapes.sub(lambda found: bytes([int(found[1], 16)]), encode(text)))


def _local_time(stamp: str) -> float:
    """Read "10/Oct/2026:13:55:36 -0700". `strptime` is slow, and its months are the locale's."""
    return _start_of_hour(stamp[:14], stamp[21:]) + int(stamp[15:17]) * 60 + int(stamp[18:20])


@lru_cache(64)
def _start_of_hour(hour: str, zone: str) -> float:
    month = _MONTHS.index(hour[3:6]) // 3 + 1
    iso = f"{hour[7:11]}-{month:02}-{hour[:2]}T{hour[12:]}:00{zone or 'Z'}"
    return datetime.fromisoformat(iso).timestamp()


def _json_time(value: object) -> float:
    """Read the combined format's time, a date, or a count of seconds or their fractions."""
    text = str(value).strip("[]")
    if text[2:3] == "/":
        return _local_time(text)
    if ":" in text and (time := read_date(text)):
        return time.timestamp()
    count = float(text)
    for unit in (1, 1e3, 1e6, 1e9):
        if 0 <= count / unit < 1e11:  # the year 5138
            return count / unit
    raise ValueError("it is no time")
