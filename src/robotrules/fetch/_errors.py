"""What a guard raises for a URL that it may not fetch."""

from .._analysis import origin_of
from .._model import Decision


class Blocked(Exception):
    """A guard stopped a request that robots.txt bars.

    Attributes:
        url: The barred URL, which may be a redirect's target.
        decision: The rule or the response that bars it.
    """

    def __init__(self, url: str, decision: Decision) -> None:
        super().__init__(url, decision)
        self.url = url
        self.decision = decision

    def __str__(self) -> str:
        # The origin is rebuilt to leave out a password.
        return f"{origin_of(self.url)}: {self.decision}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class Unreachable(Blocked):
    """A guard stopped a request because robots.txt could not be fetched. Ask again later.

    Attributes:
        url: The URL that was not requested.
        decision: How the fetch of robots.txt failed.
        seconds: How long it is until robots.txt is tried again.
    """

    def __init__(self, url: str, decision: Decision, seconds: float) -> None:
        super().__init__(url, decision)
        self.args = (url, decision, seconds)
        self.seconds = seconds

    def __str__(self) -> str:
        return f"{super().__str__()}; ask again in {self.seconds:.0f} s"
