"""The request that needs a robots.txt. The file is asked for in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

# The starts of header names that describe one request's body, or the answer wanted to it.
_FOR_ONE_REQUEST: Final = (
    "accept", "connection", "content-", "expect", "if-", "range", "sec-websocket-", "trailer",
    "transfer-encoding", "upgrade",
)  # fmt: skip


@dataclass(slots=True, repr=False)
class PageRequest:
    url: str
    headers: Mapping[str, str | bytes]
    options: Mapping[str, Any] = field(default_factory=dict)
    """What else decides how the client reaches the site, such as a proxy, in the client's terms."""

    def lasting_headers(self) -> dict[str, str]:
        """Return the headers that suit any request to the origin."""
        lasting = {}
        for name, value in self.headers.items():
            if isinstance(value, bytes):
                value = value.decode("latin-1")
            is_signature = value.startswith("Digest ")  # of this one URL
            is_plain = value.isascii() and value.isprintable()  # clients disagree on the others
            if is_plain and not is_signature and not name.lower().startswith(_FOR_ONE_REQUEST):
                lasting[name.title()] = value
        return lasting
