"""Which hosts a site may lead us to. It must not lead us into our own network."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Network, ip_address
from typing import Final

from .._analysis import split_origin
from .._util import excerpt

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
    host = host_of(url)
    if named_by != ANY_SITE and host == host_of(named_by):
        return
    if not all(map(is_public, _look_up(host))) and not is_private_site(named_by):
        raise PrivateAddress(host)


def is_private_site(url: str) -> bool:
    """Tell whether a site is in a private network. One public address makes it public."""
    return url != ANY_SITE and are_private(_look_up(host_of(url)))


def are_private(addresses: Iterable[str]) -> bool:
    return set(map(is_public, addresses)) == {False}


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


def host_of(url: str) -> str:
    return split_origin(url)[1].strip("[]")


def addresses_of(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def _look_up(host: str) -> list[str]:
    """A name that does not resolve, as behind a proxy, has no private address."""
    try:
        return addresses_of(host)
    except (socket.gaierror, UnicodeError):
        return []
