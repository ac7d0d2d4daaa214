"""Origins: the scheme, host and port that one robots.txt covers (RFC 9309, 2.3)."""

import re
import unicodedata
from ipaddress import IPv6Address
from typing import Final
from urllib.parse import unquote

from ._path import ROBOTS_TXT, require_text
from ._text import excerpt

DEFAULT_PORTS: Final = {"http": 80, "https": 443, "ftp": 21}

# An origin that is already spelt as `origin_of` spells it, if its port is no default.
_match_plain: Final = re.compile(
    r"https?://(?:[a-z0-9_-]{1,63}+\.){0,8}[a-z0-9_-]{1,63}+"
    r"(?::(?!80\b|443\b)(?:[1-5][0-9]{4}|6[0-4][0-9]{3}|[1-9][0-9]{0,3}))?(?![^/?#])"
).match
_match_origin: Final = re.compile(
    r"([A-Za-z]+)://(?:[^/?#\\]*@)?(\[[0-9A-Fa-f:.]+\]|[^/?#:@]{1,999})(?::([0-9]{0,5}))?(?![^/?#])"
).match
_match_host: Final = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?").fullmatch


def robots_url(url: str) -> str:
    """Return the address of the robots.txt that covers an absolute URL."""
    return origin_of(url) + ROBOTS_TXT


def origin_of(url: str) -> str:
    """Return "scheme://host" or "scheme://host:port", the same for every spelling."""
    if isinstance(url, str) and (plain := _match_plain(url)):
        return plain[0]
    scheme, host, port = split_origin(url)
    return f"{scheme}://{host}" + ("" if port == DEFAULT_PORTS[scheme] else f":{port}")


def after_origin(url: str) -> str:
    """Return an absolute URL's path and query as written."""
    return re.sub(r"\A[^/]*//[^/?#]*", "", url).partition("#")[0]


def split_origin(url: str) -> tuple[str, str, int]:
    require_text(url)
    found = _match_origin(url.strip())
    if found and (scheme := found[1].lower()) in DEFAULT_PORTS:
        host, port = ascii_host(found[2]), int(found[3] or DEFAULT_PORTS[scheme])
        if host and 0 < port < 2**16:
            return scheme, host, port
    raise ValueError(
        f"expected an absolute URL with a valid host, such as https://example.com/a, "
        f"not '{excerpt(url)}'"
    )


def ascii_host(host: str) -> str | None:
    if host.startswith("["):
        try:
            return f"[{IPv6Address(host[1:-1])}]"
        except ValueError:
            return None
    # The standard library's IDNA codec turns "faß" into "fass", which is another site.
    host = unicodedata.normalize("NFKC", unquote(host)).replace("\u3002", ".")
    labels = "".join(map(str.lower, host)).split(".")
    host = ".".join(x if x.isascii() else "xn--" + x.encode("punycode").decode() for x in labels)
    return host if _match_host(host) else None


def is_sitemap_url(url: str) -> bool:
    try:
        return bool(origin_of(url)) and not re.search(r"\*|\shttps?://", url)
    except ValueError:
        return False
