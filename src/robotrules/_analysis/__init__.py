"""What the tools share: the crawler table, proofs about all URLs, and AI-use records."""

from .body import Fault, diagnose, is_html
from .crawlers import (
    CRAWLERS,
    PURPOSES,
    TRAINING_GROUP,
    Crawler,
    find,
    refuse_near_miss,
    select,
    select_all,
    split_agents,
    stands_for_several,
    token_resembling,
    tokens_meant_by,
)
from .directives import as_list, check_agent, check_rule, check_sitemap, format_line
from .document import Document, Place, unified_diff, with_value
from .origins import (
    DEFAULT_PORTS,
    after_origin,
    ascii_host,
    is_sitemap_url,
    origin_of,
    require_one_url,
    robots_url,
    split_origin,
)
from .overrides import Override, overridden, overridden_by
from .proof import BUDGET, Prover, Ranking, TooComplexError, as_url, globs_of, widest
from .signals import ANSWERS, LABELS, Statement, answer_of, file_wide, read_statements
from .site import Site, fallback_note, group_names, usual_names
from .terms import TERM_KINDS, Preferences, preferences_of
