"""A whole `Transfer` within its deadline, for threads and for asyncio."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from threading import Thread
from typing import Any, Final

from .._analysis import after_origin, origin_of
from .._answers import Response, is_file
from .._matching import Agent
from .._pace import finish
from .._util import excerpt
from .faults import SITE_FAULTS
from .transfer import Transfer

MayFollow = Callable[[str], Any] | None

logger: Final = logging.getLogger("robotrules")


def download(
    transfer: Transfer,
    hop: Callable[[Transfer], object],
    may_follow: MayFollow,
    clock: Callable[[], float],
) -> Response:
    """HTTP libraries time each read, not their sum, so another thread reads for this one."""
    try:
        done = start_thread(lambda: finish(transfer.run(hop, may_follow)))
        while not done.done():
            if not (seconds := transfer.time_left()):
                raise TimeoutError
            wait([done], seconds)
        done.result()
        return transfer.response(clock())
    except SITE_FAULTS as error:
        return transfer.failure(error, clock())
    finally:
        transfer.end()


async def async_download(
    transfer: Transfer,
    hop: Callable[[Transfer], object],
    may_follow: MayFollow,
    clock: Callable[[], float],
) -> Response:
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def watch() -> None:
        nonlocal timer
        if seconds := transfer.time_left():
            timer = loop.call_later(seconds, watch)
        else:
            deadline.reschedule(loop.time())

    timer = loop.call_later(transfer.timeout, watch)
    try:
        async with asyncio.timeout(None) as deadline:
            await transfer.run(hop, may_follow)
        return transfer.response(clock())
    except SITE_FAULTS as error:
        return transfer.failure(error, clock())
    finally:
        timer.cancel()
        transfer.end()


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


async def run_blocking(work: Callable[[], None], is_async: bool) -> None:
    """Call `work`, in a thread of its own if an event loop must go on meanwhile."""
    if is_async:
        await asyncio.wrap_future(start_thread(work))
    else:
        work()


def body_of(url: str, response: Response) -> bytes:
    """Return the body of a file, or raise `ConnectionError` with the reason that none came."""
    if is_file(response.status):
        return response.body
    raise ConnectionError(
        f"cannot fetch {excerpt(url, 300)}: {response.error or f'status {response.status}'}"
    )


def plain_url(url: str) -> str:
    """Return a URL without its password and its fragment."""
    return origin_of(url) + (after_origin(url.strip()) or "/")


def require_timeout(timeout: float) -> None:
    if not 0 < timeout < 1e6:
        raise ValueError(f"timeout must be above 0 seconds and finite, not {timeout}")


def log_fetch(url: str, response: Response) -> None:
    story = [f"redirected to {excerpt(target)}" for target in response.redirects]
    if response.status is not None:
        story.append(f"status {response.status}")
    if response.error:
        story.append(response.error)
    logger.info("fetched %s: %s", excerpt(url), ", ".join(story))


def choose_user_agent(agent: Agent, user_agent: str | None) -> str:
    if user_agent is None:
        user_agent = agent if isinstance(agent, str) else "".join(agent[:1])
    if not (user_agent.strip() and user_agent.isascii() and user_agent.isprintable()):
        raise ValueError(f"a User-Agent is one line of ASCII, not '{excerpt(user_agent)}'")
    return user_agent.strip()
