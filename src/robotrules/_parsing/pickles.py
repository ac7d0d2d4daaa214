"""The stored forms of a `RuleSet` and a `Matcher`.

They hold only built-in types, so that the classes behind them are free to change. Each starts
with the number of its format, and every format that a release has written stays readable.
"""

from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import Any, Final

from .._model import Dialect
from .builder import Contents, build
from .packed import PackedGroup, PackedRules, PackedSkipped
from .syntax import SYNTAX
from .tokenizer import Kind, Token, tokenize

_FORMAT: Final = 2
_Stored = tuple[Any, ...]


def store_rule_set(
    contents: Contents, dialect: Dialect, size: int, truncated: bool, url: str | None
) -> _Stored:
    groups, records = list(map(_store_group, contents.groups)), _store_tokens(contents.records)
    skipped = contents.skipped.texts, contents.skipped.reasons, list(contents.skipped.lines)
    return _FORMAT, groups, records, skipped, dialect.value, size, truncated, url


def restore_rule_set(version: int, *state: Any) -> tuple[Contents, Dialect, int, bool, str | None]:
    if version == 1:
        # Format 1 holds the body, less its byte-order mark and what was past the limit.
        body, dialect, truncated, url = state
        syntax = SYNTAX[Dialect(dialect)]
        lines = syntax.split_lines(BOM_UTF8 + body)
        contents = build(tokenize(lines, syntax), lines, syntax)
        return contents, Dialect(dialect), len(body), truncated, url
    _require_format(version)
    groups, records, (texts, reasons, lines), dialect, size, truncated, url = state
    skipped = PackedSkipped(texts, reasons, array("i", lines))
    contents = Contents(tuple(map(_restore_group, groups)), _restore_tokens(records), skipped)
    return contents, Dialect(dialect), size, truncated, url


def store_matcher(groups: Iterable[PackedGroup], dialect: Dialect, name: str | None) -> _Stored:
    return _FORMAT, dialect.value, name, list(map(_store_group, groups))


def restore_matcher(version: int, *state: Any) -> tuple[list[PackedGroup], Dialect, str | None]:
    _require_format(version)
    dialect, name, groups = state
    return list(map(_restore_group, groups)), Dialect(dialect), name


def _require_format(version: int) -> None:
    if version != _FORMAT:
        raise ValueError(f"cannot read a pickle in format {version}; upgrade robotrules")


def _store_group(group: PackedGroup) -> _Stored:
    rules, records = group.rules, _store_tokens(group.records)
    return group.agents, rules.patterns, rules.allows, rules.lines.tolist(), records


def _restore_group(stored: _Stored) -> PackedGroup:
    agents, patterns, allows, lines, records = stored
    return PackedGroup(agents, PackedRules(patterns, allows, lines), _restore_tokens(records))


def _store_tokens(tokens: Iterable[Token]) -> list[_Stored]:
    return [(line, kind.value, key, value) for line, kind, key, value in tokens]


def _restore_tokens(stored: Iterable[_Stored]) -> tuple[Token, ...]:
    return tuple([(line, Kind(kind), key, value) for line, kind, key, value in stored])
