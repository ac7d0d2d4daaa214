"""The steps of `sitemap_urls`. A sitemap is judged, and takes its turn, as a page is."""

import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import Final

from .._analysis import is_html, origin_of
from .._answers import MAX_REDIRECTS, Policy, Response
from .._http import PrivateAddress, body_of, plain_url, require_public, run_blocking
from .._io import MAX_BYTES, OnError, SitemapEntry, Walk
from .._model import Reason
from .._pace import BUSY_STATUSES
from .._util import excerpt
from ._errors import Blocked
from ._steps import Route, Steps

_USUAL_PATH: Final = "/sitemap.xml"
_ATTEMPTS: Final = 4  # at a sitemap that answers 429 or 503

logger = logging.getLogger("robotrules")


class SitemapSteps(Steps):
    async def _sitemap_urls(
        self, url: str, on_error: OnError | None
    ) -> AsyncIterator[SitemapEntry]:
        site, known = origin_of(url), await self._known(url)
        if known.outcome.reason is Reason.UNREACHABLE:
            self._require_allowed(site + "/", known)
        named = known.outcome.rules.sitemaps
        errors: list[OSError | ValueError] = []  # with asyncio, another thread adds to these
        may_lead_to: dict[str, bool] = {site: True}

        def report() -> None:
            while errors:
                (on_error or _log_passed_over)(errors.pop(0))

        walk = Walk(named or [site + _USUAL_PATH], errors.append)
        for sitemap in walk:
            report()
            is_guess = not named and walk.index is None
            for entry in await self._read_sitemap(walk, sitemap, site, is_guess):
                if await self._allows_entry(entry.url, site, may_lead_to, errors.append):
                    yield entry
            report()
        report()

    async def _read_sitemap(
        self, walk: Walk, sitemap: str, site: str, is_guess: bool
    ) -> list[SitemapEntry]:
        """If the sitemap's URL `is_guess`, it is no error that there is none."""
        try:
            response = await self._fetch_sitemap(sitemap, site)
            if is_guess and _is_absent(response):
                return []
            body = body_of(sitemap, response)
        except (Blocked, PrivateAddress, ValueError) as error:
            if not (is_guess and type(error) is Blocked):
                named = OSError(f"cannot fetch {excerpt(sitemap, 300)}: {error}")
                named.__cause__ = error
                walk.fail(named)
        except ConnectionError as error:
            walk.fail(error)
        else:
            return await self._queues().run(walk.read, body)
        return []

    async def _fetch_sitemap(self, url: str, site: str) -> Response:
        policy, named_by = Policy(max_bytes=MAX_BYTES), site
        redirects, attempts = 0, 1
        while True:
            await self._require_public(url, named_by)
            route = Route(self._default_client(), None, site)
            async with await self._await_turn(url, await self._known(url, site)) as turn:
                transfer = self._transfer(plain_url(url), policy, route)
                transfer.turn = turn
                response = await self._download(transfer, route.client, None)
                if response.status:
                    turn.answered(response.status, response.headers)
            if transfer.target and redirects < MAX_REDIRECTS:
                url, named_by, redirects = transfer.target, url, redirects + 1
            elif response.status in BUSY_STATUSES and attempts < _ATTEMPTS:
                attempts += 1
            else:
                return response

    async def _allows_entry(
        self, url: str, site: str, may_lead_to: dict[str, bool], on_error: OnError
    ) -> bool:
        """Tell whether a sitemap's entry is an http or https URL that the agent may fetch."""
        try:
            origin = origin_of(url)
        except ValueError:
            return False
        if origin not in may_lead_to:
            try:
                await self._require_public(origin, site)
                may_lead_to[origin] = origin.startswith("http")
            except PrivateAddress as error:
                may_lead_to[origin] = False
                on_error(error)
        if not may_lead_to[origin]:
            return False
        known = await self._known(url, site)
        try:
            return known.bot.can_fetch(url)
        except ValueError:  # it is too long
            return False

    async def _require_public(self, url: str, named_by: str) -> None:
        """Check a host before its robots.txt is asked for, which may be known already."""
        if not self._allow_private:
            await run_blocking(partial(require_public, url, named_by), self._is_async)


def _is_absent(response: Response) -> bool:
    """Many sites answer for any missing page with their home page, or with a 403."""
    status = response.status or 0
    return (300 <= status < 500 and status not in BUSY_STATUSES) or is_html(response.body)


def _log_passed_over(error: Exception) -> None:
    logger.warning("a sitemap is passed over: %s", error)
