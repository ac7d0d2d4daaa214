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
from .headers import asked_pause, retry_after
from .history import had_file, is_unresolved, load_record, origins_in, read_record
from .memory import MAX_MEMORY, MAX_ORIGINS, Known, Memory, is_current
from .policy import (
    FORBIDDEN_STATUSES,
    MAX_REDIRECTS,
    REDIRECT_STATUSES,
    FetchDecision,
    Outcome,
    Policy,
    outcome_of,
    updated_record,
)
from .record import DAY, OriginRecord, Response, is_file, key_of, read_value, save_record
