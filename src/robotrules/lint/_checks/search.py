"""Checks of what search engines need: the site, and the scripts and styles of its pages."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import Site
from ..._matching import ANY
from .._check import ERROR, NOTE, WARNING, Hit, Severity, check, quote
from .._file import LintedFile, is_catch_all

MAJOR_ENGINES: Final = ("Googlebot", "bingbot")
ENGINES: Final = (*MAJOR_ENGINES, "Applebot", "DuckDuckBot", "YandexBot", "Baiduspider")

_LONGEST_ASSET_PATTERN: Final = 200
_SHARED_FOLDER: Final = "(?:assets|static|public|common|dist|build|lib|resources|themes?|_next)"
_ASSET_FOLDER: Final = "(?:js|css|javascripts?|stylesheets)"
# The patterns that take in the scripts or styles of a whole site.
_match_site_assets: Final = re.compile(
    rf"""(?:(?:/\*)?/{_SHARED_FOLDER})*/{_ASSET_FOLDER}/?
    | (?:/\*|/static|/public)?/(?:assets|scripts|styles)/?
    | (?:/(?:{_SHARED_FOLDER}|{_ASSET_FOLDER}|\*))*/?\*\.(?:js|css)[$?]?""",
    re.VERBOSE | re.IGNORECASE,
).fullmatch
# Those that take in the scripts or styles of one part, such as a paywall.
_match_some_assets: Final = re.compile(
    rf"(?i)(?!.*(?:admin|private|backend|test))[\w/*.-]*/{_ASSET_FOLDER}/?"
).fullmatch
# The folders from which frameworks serve them, each with the word that names it in a rule.
_FRAMEWORK_FOLDERS: Final = {
    **dict.fromkeys(("/wp-includes/js/", "/wp-includes/css/"), "wp-"),
    **dict.fromkeys(("/wp-content/themes/", "/wp-content/plugins/"), "wp-"),
    "/_next/static/": "_next",
    "/_nuxt/": "_nuxt",
}
_search_asset_word: Final = re.compile(
    rf"(?i)(?<![a-z])(?:{_SHARED_FOLDER}|{_ASSET_FOLDER}|scripts|styles|_nuxt"
    r"|wp-content|wp-includes)(?![a-z])"
).search
_search_media: Final = re.compile(
    r"(?i)image|img|media|font|upload|\.(?:png|jpe?g|gif|svg|webp|pdf)"
).search
# What the name of a file or a folder says that it holds.
_KINDS: Final = {
    "scripts": (".js", re.compile(r"(?i)\bjs\b|script").search),
    "style sheets": (".css", re.compile(r"(?i)\bcss\b|style").search),
}


@check("RR501", ERROR, "If the site should be found, remove the rule.")
def site_blocked(file: LintedFile) -> Iterator[Hit]:
    barred = [token for token in (ANY, *ENGINES) if not file.site(token).can_fetch("/")]
    shut = [token for token in barred if file.is_shut(file.site(token))]
    reported = set()
    for token in barred:
        site = file.site(token)
        rule = site.decide("/").rule
        if rule is None or rule in reported:
            continue
        reported.add(rule)
        # The severity depends on which major search engines this rule bars.
        harmed = [
            engine for engine in MAJOR_ENGINES if file.decide(file.site(engine), "/").rule == rule
        ]
        severity = NOTE  # sites often shut the other engines out on purpose
        if any(engine in shut for engine in harmed):
            severity = ERROR
        elif harmed or (token == ANY and token in shut):
            severity = WARNING
        who = "every crawler without a group of its own" if token == ANY else token
        message = f"{who} is barred from {'every page' if token in shut else 'the home page'}"
        if site.note:
            message += f": {site.note}"
        yield Hit(rule.line, message, rule.pattern, token == ANY, severity, stand_in=("Disallow:",))


def open_to_engines(file: LintedFile) -> list[Site]:
    """Return the file as each major engine sees it, but for those that site-blocked reports."""
    sites = {file.site(engine).group: file.site(engine) for engine in reversed(MAJOR_ENGINES)}
    return [site for site in reversed(sites.values()) if not file.is_shut(site)]


@check("RR502", WARNING, "Allow scripts and styles, so that pages can be rendered.")
def assets_blocked(file: LintedFile) -> Iterator[Hit]:
    for site in open_to_engines(file):
        for place, word, severity in _places_of_assets(site):
            for kind in _kinds_named_by(place):
                rule = file.decide(site, _pattern_for(place, kind).replace("*", "app")).rule
                is_barred = rule and not rule.allow and word in rule.pattern
                if rule and is_barred and not _is_reopened(file, site, place, kind):
                    message = f"{site.agent} can fetch no {kind} that match {quote(place)}"
                    yield Hit(rule.line, message, at=rule.pattern, severity=severity)
        rule = file.decide(site, "/static/app.js").rule
        if rule and not rule.allow and is_catch_all(rule.pattern) and not _names_assets(site):
            message = (
                f"{site.agent} may fetch some pages, but no Allow line names scripts or styles"
            )
            yield Hit(rule.line, message, at=rule.pattern, cause="allow-list")


def _places_of_assets(site: Site) -> Iterator[tuple[str, str, Severity]]:
    """Yield patterns for scripts or styles, each with the text that a rule for them has."""
    for folder, word in _FRAMEWORK_FOLDERS.items():
        yield folder, word, WARNING
    barred = [rule.pattern.rstrip("*") for rule in site.matcher.rules if not rule.allow]
    # Drupal's stock file blocks /scripts/, which holds shell scripts.
    stock = ("/scripts", "/scripts/") if {"/profiles", "/profiles/"}.intersection(barred) else ()
    for pattern in dict.fromkeys(barred):
        place = re.sub(r"\*+", "*", "/" * pattern.startswith("*") + pattern)
        if len(place) > _LONGEST_ASSET_PATTERN or place in stock:
            continue
        if _match_site_assets(place):
            yield place, pattern, WARNING
        elif _match_some_assets(place):
            yield place, pattern, NOTE


def _kinds_named_by(pattern: str) -> list[str]:
    """Return what a pattern says that it holds, or both kinds if it names neither."""
    return [kind for kind, (_, names_it) in _KINDS.items() if names_it(pattern)] or list(_KINDS)


def _pattern_for(place: str, kind: str) -> str:
    if "*." in place:
        return place.removesuffix("$")
    return f"{place.rstrip('/')}/*{_KINDS[kind][0]}"


def _is_reopened(file: LintedFile, site: Site, place: str, kind: str) -> bool:
    """Tell whether an Allow line opens any of these assets. Pages may need only those."""
    for decision in file.prover.decisions(site.matcher, _pattern_for(place, kind), allowed=True):
        rule = decision.rule
        if rule and _is_for_assets(rule.pattern) and kind in _kinds_named_by(rule.pattern):
            return True
    return False


def _names_assets(site: Site) -> bool:
    return any(rule.allow and _is_for_assets(rule.pattern) for rule in site.matcher.rules)


def _is_for_assets(pattern: str) -> bool:
    return bool(_search_asset_word(pattern)) and not _search_media(pattern)
