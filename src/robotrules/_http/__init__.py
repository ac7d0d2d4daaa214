"""One download within bounds, whichever client makes it."""

from .body import Body, codings_in
from .faults import SITE_FAULTS, LocalError, causes, describe, lack_of_sockets, local_error
from .page import STRANGER, PageRequest, Reply, Request, page_of, status_of
from .transfer import (
    Transfer,
    choose_user_agent,
    current_transfer,
    log_fetch,
    plain_url,
    require_timeout,
)
