"""What a response for robots.txt means, live or archived, and how a store holds it."""

from .captures import (
    BODY_PREFIX,
    OUR_PREFIXES,
    Capture,
    capture_of,
    digest_of,
    entries_in,
    entries_of,
    merge_captures,
    origin_in,
    require_origin,
    time_in,
)
from .headers import DAY, asked_pause, retry_after
from .history import is_unresolved, load_record, origins_in, read_record
from .memory import MAX_MEMORY, MAX_ORIGINS, Known, Memory
from .policy import FetchDecision, Outcome, Policy, outcome_of, trimmed, updated_record, usable_copy
from .record import OriginRecord, is_current, key_of, read_value, save_record
from .response import (
    FORBIDDEN_STATUSES,
    MAX_REDIRECTS,
    REDIRECT_STATUSES,
    Response,
    body_error,
    is_file,
    is_unclear,
    redirect_target,
)
