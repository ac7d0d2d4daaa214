"""Origins: the scheme, host and port that one robots.txt covers (RFC 9309, 2.3)."""

import re
import unicodedata
from ipaddress import IPv6Address
from typing import Final
from urllib.parse import unquote

from .._matching import ROBOTS_TXT, cut_origin, require_text
from .._util import excerpt

DEFAULT_PORTS: Final = {"http": 80, "https": 443, "ftp": 21}

_LONGEST_HOST: Final = 999  # characters as written, escapes included
# The limits of DNS (RFC 1035, 2.3.4). Punycode takes time as the square of a label's length.
_LONGEST_LABEL: Final = 63
_LONGEST_NAME: Final = 253

_match_parts: Final = re.compile(
    rf"""(?P<scheme>[A-Za-z]+)://
    (?:[^\\]*@)?  # userinfo
    (?P<host>\[[0-9A-Fa-f:.]+\]|[^:@]{{1,{_LONGEST_HOST}}})
    (?::(?P<port>[0-9]{{0,5}}))?""",
    re.VERBOSE,
).fullmatch
_match_host: Final = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?").fullmatch
_another_url: Final = re.compile(r"\s(?:https?://|/\w|#)", re.IGNORECASE).search


def require_one_url(url: str) -> None:
    """Refuse an empty URL, or several in one text: the matcher would judge a wrong path."""
    require_text(url)
    if not url.strip():
        raise ValueError("a URL is empty; write / for the home page")
    if _another_url(url.strip()):
        raise ValueError(
            f"expected one URL and nothing after it, not '{excerpt(url)}'; "
            "write a space in a URL as %20"
        )


def robots_url(url: str) -> str:
    """Return the address of the robots.txt that covers `url`, an absolute URL."""
    return origin_of(url) + ROBOTS_TXT


def origin_of(url: str) -> str:
    """Return "scheme://host" or "scheme://host:port", the same for every spelling."""
    scheme, host, port = split_origin(url)
    if port == DEFAULT_PORTS[scheme]:
        return f"{scheme}://{host}"
    return f"{scheme}://{host}:{port}"


def after_origin(url: str) -> str:
    """Return an absolute URL's path and query as written."""
    return url.removeprefix(cut_origin(url)).partition("#")[0]


def split_origin(url: str) -> tuple[str, str, int]:
    """Return an absolute URL's scheme, host and port, or raise `ValueError`."""
    require_text(url)
    parts = _match_parts(cut_origin(url.strip()))
    if parts and parts["scheme"].lower() in DEFAULT_PORTS:
        scheme = parts["scheme"].lower()
        host = ascii_host(parts["host"])
        port = int(parts["port"] or DEFAULT_PORTS[scheme])
        if host and 0 < port < 2**16:
            return scheme, host, port
    raise ValueError(
        f"expected an absolute URL with a valid host, such as https://example.com/a, "
        f"not '{excerpt(url)}'"
    )


def ascii_host(host: str) -> str | None:
    """Return a host in lower-case ASCII, or None if it is no valid host."""
    if host.startswith("["):
        try:
            return f"[{IPv6Address(host[1:-1])}]"
        except ValueError:
            return None
    if host.isascii() and "%" not in host:
        host = host.lower()
    else:
        # The standard library's IDNA codec turns "faß" into "fass", which is another site.
        host = unicodedata.normalize("NFKC", unquote(host)).replace("\u3002", ".")
        labels = "".join(map(str.lower, host)).split(".")
        if max(map(len, labels)) > _LONGEST_LABEL or sum(map(len, labels)) > _LONGEST_NAME:
            return None
        host = ".".join(map(_ascii_label, labels))
    if _match_host(host):
        return host
    return None


def _ascii_label(label: str) -> str:
    if label.isascii():
        return label
    return "xn--" + label.encode("punycode").decode()


def is_sitemap_url(url: str) -> bool:
    """Tell whether a value is one absolute URL with no wildcard and no second scheme."""
    try:
        return bool(origin_of(url)) and not re.search(r"(?i)\*|\shttps?://|^\w+://https?:?/", url)
    except ValueError:
        return False
