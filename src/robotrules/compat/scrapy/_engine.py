"""The names of Scrapy's engine that its manual does not promise, and ways to wait.

Scrapy has no documented way to wake its engine, or to act just before a request is sent. The
names are checked when the spider opens: a release that lacks one must not rush a site.
"""

import asyncio
from concurrent.futures import Future
from operator import attrgetter
from typing import Final, TypeVar

import scrapy
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import call_later, is_asyncio_available
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

Result = TypeVar("Result")

ENGINE_NAMES: Final = (
    "_slot.closing",
    "_slot.nextcall.schedule",
    "downloader.active",
    "downloader.handlers.download_request_async",
    "downloader.middleware.methods",
)


def require_names(part: object, *names: str) -> None:
    """Raise `RuntimeError` unless `part` of Scrapy has all of `names`."""
    try:
        attrgetter(*names)(part)
    except AttributeError as error:
        raise RuntimeError(
            f"robotrules cannot keep the pace in Scrapy {scrapy.__version__} ({error}); "
            "upgrade robotrules, or use Scrapy 2.19"
        ) from None


def is_closing(crawler: Crawler) -> bool:
    slot = getattr(crawler.engine, "_slot", None)
    return slot is None or slot.closing is not None


def wake(crawler: Crawler) -> None:
    """Have the engine ask the scheduler now. Left alone, it does so every 5 s."""
    if slot := getattr(crawler.engine, "_slot", None):
        slot.nextcall.schedule()


async def sleep(seconds: float) -> None:
    """Sleep under either kind of reactor. Scrapy has this from 2.18 on."""
    done: Deferred[None] = Deferred()
    call_later(seconds, done.callback, None)
    await maybe_deferred_to_future(done)


async def result_of(future: Future[Result]) -> Result:
    """Wait for another thread under either kind of reactor."""
    if is_asyncio_available():
        return await asyncio.wrap_future(future)
    from twisted.internet import reactor  # an import at the top would install one

    done: Deferred[None] = Deferred()
    future.add_done_callback(lambda _: reactor.callFromThread(done.callback, None))
    await done
    return future.result()
