"""A whole `Transfer` with a blocking client, within one deadline."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import NamedTuple

from .._answers import Policy, Response, is_file
from .._http import SITE_FAULTS, Transfer, choose_user_agent, plain_url, require_timeout
from .._pace import finish
from .._util import excerpt
from .choice import BlockingHop, own_hop


class Download(NamedTuple):
    response: Response
    header_lines: list[tuple[str, str]]
    """The last response's headers, with names in lower case and repeats not joined."""


class Downloader:
    """Fetches any URL, for a command. It asks no robots.txt and keeps no pace."""

    def __init__(self, user_agent: str = "robotrules", timeout: float = 10.0) -> None:
        require_timeout(timeout)
        self._user_agent = choose_user_agent(user_agent, None)
        self._hop = own_hop()
        self._timeout = timeout

    def get(
        self, url: str, limit: int, allow_redirect: Callable[[str], bool] = lambda _: True
    ) -> Download:
        """Fetch up to `limit` decoded bytes. Threads may call this at once."""
        policy = Policy(max_bytes=limit - 1)
        transfer = Transfer(plain_url(url), self._user_agent, policy, self._timeout)
        response = download(transfer, self._hop, allow_redirect, time.time)
        return Download(response, transfer.header_lines)


def download(
    transfer: Transfer,
    hop: BlockingHop,
    may_follow: Callable[[str], bool],
    clock: Callable[[], float],
) -> Response:
    """HTTP libraries time each read, not their sum, so another thread reads for this one."""
    try:
        start_thread(lambda: finish(transfer.run(hop, may_follow))).result(transfer.timeout)
        return transfer.response(clock())
    except SITE_FAULTS as error:
        return transfer.failure(error, clock())
    finally:
        transfer.end()


def body_of(url: str, response: Response) -> bytes:
    """Return the body of a file, or raise `ConnectionError` with the reason that none came."""
    if is_file(response.status):
        return response.body
    raise ConnectionError(
        f"cannot fetch {excerpt(url, 300)}: {response.error or f'status {response.status}'}"
    )


def start_thread(work: Callable[[], None]) -> Future[None]:
    """Start `work`. No pool is used: a name lookup that hangs must hold up nothing else."""
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    Thread(target=copy_context().run, args=[run], name="robotrules fetch", daemon=True).start()
    return done
