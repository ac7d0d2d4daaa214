"""From a body to groups: the tokenizer reads lines, and the builder groups them."""

from .builder import BEFORE_ANY_AGENT, Contents, build
from .pace import READERS, PaceRecords, read_delay, read_pace
from .packed import PackedGroup, PackedRules
from .syntax import (
    GOOGLE_MAX_LINE,
    MAX_BYTES,
    SYNTAX,
    read_body,
    read_bytes,
    size_limit,
    source_lines,
)
from .tokenizer import Kind, Token, kind_of, tokenize, tokens_of
