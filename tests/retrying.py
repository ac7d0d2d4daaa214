"""An httpx transport that retries, as those of httpx-retries and of many crawlers do."""

import asyncio

ATTEMPTS = 3
RETRIED = (429, 500, 503)


def retrying_transport(bot, between=None, **options):
    """Return one for the library of a `Guarded`. It calls `between`, which may block, to sleep."""

    class Retrying(bot.library.HTTPTransport):
        def handle_request(self, request):
            for _ in range(ATTEMPTS - 1):
                response = super().handle_request(request)
                if response.status_code not in RETRIED:
                    return response
                response.read()
                if between:
                    between()
            return super().handle_request(request)

    class AsyncRetrying(bot.library.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            for _ in range(ATTEMPTS - 1):
                response = await super().handle_async_request(request)
                if response.status_code not in RETRIED:
                    return response
                await response.aread()
                if between:
                    await asyncio.to_thread(between)
            return await super().handle_async_request(request)

    return (AsyncRetrying if bot.is_async else Retrying)(**options)
