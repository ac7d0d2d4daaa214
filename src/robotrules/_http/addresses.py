"""Which hosts a site may lead us to. It must not lead us into our own network."""

import socket
from ipaddress import IPv4Address, IPv6Network, ip_address
from typing import Final

from .._analysis import origin_of, split_origin
from .._answers import MAX_ORIGINS
from .._util import BoundedCache, excerpt

ANY_SITE: Final = "*"
"""Given as `named_by` for a host from a list that strangers have filled. It counts as public."""

_NAT64: Final = IPv6Network("64:ff9b::/96")  # RFC 6052


class PrivateAddress(ConnectionError):
    """A public site has named a host in a private network."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"{excerpt(host, 80)} has a private address; to fetch from it all the same, "
            "set allow_private (--allow-private)"
        )


def require_public(url: str, named_by: str) -> None:
    """Raise `PrivateAddress` if the site at `named_by` may not lead to `url`. This may block."""
    host = _host_of(url)
    if named_by != ANY_SITE and host == _host_of(named_by):
        return
    if not all(map(is_public, _look_up(host))) and not _is_private_site(named_by):
        raise PrivateAddress(host)


class Resolver:
    """`require_public` for a client that connects to the very addresses that were checked.

    A name server cannot deceive it by giving another answer when it is asked again.
    """

    def __init__(self) -> None:
        self._was_private: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, max_bytes=0)

    def addresses(self, url: str, named_by: str | None) -> list[str]:
        addresses = _addresses_of(_host_of(url))
        if named_by and not all(map(is_public, addresses)) and not self._is_private(named_by):
            raise PrivateAddress(_host_of(url))
        self._was_private.put(origin_of(url), not any(map(is_public, addresses)), size=0)
        return addresses

    def _is_private(self, site: str) -> bool:
        was_private = site != ANY_SITE and self._was_private.get(origin_of(site))
        return _is_private_site(site) if was_private is None else was_private


def _is_private_site(url: str) -> bool:
    """Tell whether a site is in a private network. One public address makes it public."""
    return url != ANY_SITE and set(map(is_public, _look_up(_host_of(url)))) == {False}


def is_public(text: str) -> bool:
    address = ip_address(text)
    if address.version == 6:  # these kinds stand for an IPv4 address
        if address in _NAT64:
            address = IPv4Address(address.packed[-4:])
        elif address.is_site_local:
            return False
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def _host_of(url: str) -> str:
    return split_origin(url)[1].strip("[]")


def _addresses_of(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def _look_up(host: str) -> list[str]:
    """A name that does not resolve, as behind a proxy, has no private address."""
    try:
        return _addresses_of(host)
    except (socket.gaierror, UnicodeError):
        # A proxy may read "127.0.0.1." or "localhost." without the dot.
        return _look_up(host.rstrip(".")) if host.endswith(".") else []
