"""Checks of the statements about AI use: Content-Signal, Content-Usage and License."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import (
    ANSWERS,
    LABELS,
    TERM_KINDS,
    TRAINING_GROUP,
    Site,
    Statement,
    read_statements,
)
from ..._matching import ANY, groups_of
from ..._model import Record
from ..._parsing import Kind
from ..._ruleset import contents_of, table_of
from .._check import NOTE, WARNING, Hit, check, quote
from .._file import RULES, LintedFile
from .groups import is_let_in, named_crawlers

_USE_OF_ANY_LABEL: Final = {**LABELS[Kind.CONTENT_SIGNAL], **LABELS[Kind.CONTENT_USAGE]}
_match_training_token: Final = re.compile(r"(?i)_*usage[-_]ai[-_]train(ing)?").fullmatch


@check("RR305", WARNING, "Content-Usage has train-ai=n; Content-Signal has ai-train=no.")
def usage_spelling(file: LintedFile) -> Iterator[Hit]:
    for token in file.tokens_of(Kind.CONTENT_SIGNAL, Kind.CONTENT_USAGE):
        _, statements = read_statements(token.kind, Record(token.key, token.value, token.line))
        if statements is None:
            message = f"this {token.kind.title()} value is malformed, so all of it is ignored"
            yield Hit(token.line, message, at=token.value, cause=(token.kind, "form"))
        for statement in statements or ():
            yield from _misspelt_statement(statement)
    for line, value in file.agents.items():
        if value.lower() != TRAINING_GROUP and _match_training_token(value):
            message = f"{quote(value)} does nothing; the token is {TRAINING_GROUP}"
            suggestion = file.with_values(line, TRAINING_GROUP)
            yield Hit(line, message, at=value, cause="token", suggestion=suggestion)


def _misspelt_statement(statement: Statement) -> Iterator[Hit]:
    source = statement.source
    label = statement.label.partition(":")[0].replace("_", "-")
    meant = _USE_OF_ANY_LABEL.get(label)
    if meant is None:
        return  # labels keep changing, so an unknown one is no mistake
    if statement.use is None:
        proper = next(name for name, use in LABELS[source].items() if use == meant)
        message = f"{source.title()} spells {quote(statement.label)} as '{proper}'"
        yield Hit(statement.line, message, at=label, cause=(source, "label"))
    elif statement.allowed is None:
        answers = " or ".join(ANSWERS[source])
        message = f"{source.title()} takes {answers}, not {quote(statement.value)}"
        yield Hit(statement.line, message, at=label, cause=(source, "value"))


@check("RR309", WARNING, "Move the line into each group that it is for, or a signal to the top.")
def stranded_signal(file: LintedFile) -> Iterator[Hit]:
    if not file.tokens_of(*TERM_KINDS, Kind.CRAWL_DELAY) or not file.rules.groups:
        return
    last = file.rules.groups[-1]
    names = [name for line in file.agents if line >= last.line for name in file.names_on(line)]
    if not names or ANY in names:
        return
    end = file.tokens_of(*RULES, Kind.USER_AGENT)[-1]
    is_barred = file.is_shut(file.site_at(last.line))
    star_kinds = _own_signals(file.site(ANY))
    message = f"this belongs to the last group, so it binds only {quote(', '.join(names))}"
    is_detached = False
    for token in file.tokens[file.tokens.index(end) + 1 :]:
        if token.kind in (Kind.BLANK, Kind.SITEMAP):
            is_detached = True
        if token.kind is Kind.CRAWL_DELAY and is_detached and is_barred:
            yield Hit(token.line, message)  # a barred agent needs no delay, so it is for others
        if token.kind not in TERM_KINDS:
            continue
        if is_detached or (is_barred and token.kind not in star_kinds):
            yield Hit(token.line, message)
        elif token.kind not in star_kinds and end.kind in RULES:
            yield Hit(token.line, message, severity=NOTE)  # it may be for this group only


@check("RR405", WARNING, "A named group replaces the * group: repeat the line in it.")
def loses_star_signal(file: LintedFile) -> Iterator[Hit]:
    if not file.tokens_of(*TERM_KINDS):
        return
    star_signals = _own_signals(file.site(ANY))
    for kind, _ in contents_of(file.rules).records_above_groups():
        star_signals.pop(kind, None)  # that line applies to the named groups too
    last_agents = {max(dict(group.agents)) for group in table_of(file.rules).groups}
    for kind, records in star_signals.items():
        refusals = [record for record in records if _refuses(kind, record)]
        shown = (refusals or records)[0]
        for name, site in named_crawlers(file):
            if kind in _own_signals(site) or file.is_shut(site):
                continue
            severity = WARNING if refusals and not is_let_in(name) else NOTE
            line = file.line_naming(name)
            message = f"{quote(name)} has a group of its own, so the {kind.title()} "
            message += f"on line {shown.line} does not apply to it"
            suggestion: tuple[str, ...] = ()
            if len(records) == 1 and line in last_agents:
                suggestion = (file.lines[line], file.lines[shown.line])
            yield Hit(line, message, file.agents[line], kind, severity, suggestion=suggestion)


def _own_signals(site: Site) -> dict[Kind, list[Record]]:
    """Return the signals and licences that an agent gets from its own groups, by kind."""
    signals: dict[Kind, list[Record]] = {}
    for kind, record in groups_of(site.matcher).records(TERM_KINDS):
        signals.setdefault(kind, []).append(record)
    return signals


def _refuses(kind: Kind, record: Record) -> bool:
    if kind is Kind.LICENSE:
        return True  # a licence always restricts use
    _, statements = read_statements(kind, record)
    return any(statement.allowed is False for statement in statements or ())
