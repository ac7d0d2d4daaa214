"""One download within bounds, whichever client makes it."""

from .addresses import ANY_SITE, PrivateAddress, Resolver, require_public
from .body import Body, codings_in
from .download import (
    MayFollow,
    async_download,
    body_of,
    choose_user_agent,
    download,
    log_fetch,
    plain_url,
    require_timeout,
    run_blocking,
    start_thread,
)
from .faults import LocalError, causes, describe, lack_of_sockets, local_error
from .page import PageRequest
from .transfer import Transfer, awaited, joined_headers
