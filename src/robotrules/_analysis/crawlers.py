"""The table of well-known crawlers, and the crawlers that a user's word stands for.

The facts, with their date and credit, are in `crawlers.csv`. `site` applies them to a file.
"""

import csv
import pkgutil
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Final

from .._matching import ANY, Agent, names_obeyed_by, require_agent
from .._ruleset import RuleSet, table_of
from .._util import excerpt, shorten

PURPOSES: Final = {
    "search": "search",
    "ai-training": "AI training",
    "ai-search": "AI search",
    "ai-data": "AI data",
    "ai-assistant": "user-triggered assistant",
    "archive": "archive",
    "ads": "ads",
    "seo": "SEO",
    "link-preview": "link preview",
    "other": "other",
    "unknown": "unknown",
}
"""Each purpose as a user types it, with the value that `Crawler.purpose` has for it."""

# This group states a preference about training. It is no crawler, and "*" never stands in for it.
TRAINING_GROUP: Final = "__usage_ai-training"

_AI_PURPOSES: Final = [name for name in PURPOSES if name.startswith("ai-")]
_SHORT_FORMS: Final = ("training", "train", "assistant", "preview", "search-engine")

# A version, a comment or an address marks a User-Agent header, which is never a near miss.
_is_header: Final = re.compile(r"\(|/v?[0-9]|://").search
# A comma in brackets, as in "(KHTML, like Gecko)", does not separate two agents.
_agents_in: Final = re.compile(r"(?:\([^)]*\)?|[^,(])+").findall
_separators: Final = re.compile(r"""[,;|/:&"'\u2018\u2019\u201c\u201d\t\r\n]""")
_punctuation: Final = re.compile(r"[ _.+-]")

# One letter more or less is enough to turn a short token into another crawler's real name.
_SHORTEST_FOR_A_MISSING_LETTER: Final = 7
_SHORTEST_FOR_A_WRONG_LETTER: Final = 9
# Real crawlers whose names are close to a token in the table, or to a name below.
_LOOKALIKES: Final = ("iccrawler", "semrushbot-sa", "metaspider", "anybot")

# The names of companies and products, without punctuation, and the tokens that people mean by them.
_PRODUCTS: Final = {
    "openai chatgpt gpt": "GPTBot OAI-SearchBot ChatGPT-User",
    "anthropic claude": "ClaudeBot Claude-SearchBot Claude-User",
    "perplexity": "PerplexityBot Perplexity-User",
    "mistral mistralai": "MistralAI-Training MistralAI-Index MistralAI-User",
    "gemini bard googleai googlegemini googlebard": "Google-Extended",
    "meta llama": "meta-externalagent meta-externalfetcher",
    "facebook": "facebookexternalhit FacebookBot",
    "bytedance tiktok": "Bytespider TikTokSpider",
    "microsoft bing msn copilot": "bingbot",
    "commoncrawl": "CCBot",
    "cohere": "cohere-training-data-crawler",
    "deepseek": "DeepSeekBot",
    "google": "Googlebot",
    "apple": "Applebot",
    "amazon": "Amazonbot",
    "baidu": "Baiduspider",
    "duckduckgo": "DuckDuckBot",
    "yahoo": "Slurp",
    "twitter": "Twitterbot",
    "linkedin": "LinkedInBot",
    "ahrefs": "AhrefsBot",
    "semrush": "SemrushBot",
    "majestic": "MJ12bot",
    "internetarchive waybackmachine": "archive.org_bot",
    "all any everyone": ANY,
}
_TOKENS_OF: Final = {
    name: tokens.split() for names, tokens in _PRODUCTS.items() for name in names.split()
}
_ending: Final = re.compile(r"(?:ai|bots?|crawlers?|spider|com|\d\w?)\Z")


@dataclass(frozen=True, slots=True)
class Crawler:
    """A crawler or a control token, and what its operator says about it.

    Attributes:
        token: The name that it answers to on a User-agent line.
        operator: Who runs it, or "unknown".
        purpose: What it is mainly for: one of the values of `PURPOSES`.
        fallback: The token whose group it obeys when it has none of its own.
        ignores_star: Whether it ignores the `*` group.
        ignores_delay: Whether it is known to ignore Crawl-delay.
        obeys: "yes", "no", "may not" or "control token"; None if no statement is known.
        other_purposes: What else it is for.
    """

    token: str
    operator: str
    purpose: str
    fallback: str | None = None
    ignores_star: bool = False
    ignores_delay: bool = False
    obeys: str | None = None
    other_purposes: tuple[str, ...] = ()

    @property
    def purposes(self) -> tuple[str, ...]:
        """All that it is for, the main purpose first."""
        return (self.purpose, *self.other_purposes)

    @property
    def tokens(self) -> tuple[str, ...]:
        """The tokens whose groups it obeys, in order of preference."""
        if self.fallback:
            return (self.token, self.fallback)
        return (self.token,)


def _read_table() -> tuple[Crawler, ...]:
    data = pkgutil.get_data(__name__, "crawlers.csv")
    if data is None:
        raise ImportError("the crawler table cannot be read; install robotrules again")
    lines = [line for line in data.decode().splitlines() if not line.startswith("#")]
    return tuple(
        Crawler(
            token=row["token"],
            operator=row["operator"],
            purpose=row["purpose"].split("; ")[0],
            fallback=row["fallback"] or None,
            ignores_star=row["ignores_star"] == "yes",
            ignores_delay=row["ignores_delay"] == "yes",
            obeys=row["obeys"] or None,
            other_purposes=tuple(row["purpose"].split("; ")[1:]),
        )
        for row in csv.DictReader(lines)
    )


CRAWLERS: Final = _read_table()
"""The table, in the order of `PURPOSES`."""

_BY_NAME: Final = {crawler.token.lower(): crawler for crawler in CRAWLERS}
_BY_LETTERS: Final = {_punctuation.sub("", name): crawler for name, crawler in _BY_NAME.items()}


def find(token: str) -> Crawler | None:
    """Return the table's entry for a token, or None if it has none.

    Case and a version are ignored, and a whole User-Agent header stands for its token.
    """
    require_agent(token)
    return _BY_NAME.get(token.lower()) or _BY_NAME.get(names_obeyed_by(token)[0])


def select(who: str, *, files: Sequence[RuleSet] = ()) -> tuple[Crawler, ...]:
    """Return the crawlers that a token, or a purpose such as "ai-training", stands for.

    A token that is not in the table stands for itself, and so does "*": the result is one
    `Crawler` with that token, whose operator and purpose are "unknown". Pass each `.token`
    to `Site`.

    Raises `ValueError` for no name, for a list of names, and for a near miss of a purpose or of
    a known crawler: taken for a token, it would match no real crawler. A name that has a group
    in one of `files` is no near miss of a crawler.
    """
    if not isinstance(who, str):
        raise TypeError(f"expected a token or a purpose as a str, not {type(who).__name__}")
    who = who.strip()
    if not who:
        raise ValueError("expected a crawler's token, such as GPTBot, or a purpose, not nothing")
    for name, purpose in PURPOSES.items():
        if who.lower() in (name, purpose.lower()):
            return tuple(crawler for crawler in CRAWLERS if purpose in crawler.purposes)
    if "," in who.partition("(")[0] or _hides_a_name(who):
        raise ValueError(
            f"'{excerpt(who)}' is not one name; give bare names, such as GPTBot, "
            "with commas between on the command line, or as a list in Python"
        )
    known = find(who)
    if known:
        return (known,)
    starts_with_ai = re.match(r"(?i)ai(?![a-z0-9])", who) and not _is_header(who)
    if starts_with_ai or _is_near(who, [*PURPOSES, *_SHORT_FORMS]):
        purposes = ", ".join(PURPOSES)
        raise _mistaken(who, f"is no purpose and no known crawler; the purposes are {purposes}")
    refuse_near_miss(who, files)
    return (Crawler(who, "unknown", "unknown"),)


def select_all(
    agents: str | Iterable[str], *, files: Sequence[RuleSet] = ()
) -> tuple[Crawler, ...]:
    """Return the crawlers of one or several tokens and purposes, in order and without repeats."""
    words = [agents] if isinstance(agents, str) else agents
    crawlers = dict.fromkeys(crawler for who in words for crawler in select(who, files=files))
    if not crawlers:
        raise ValueError("expected at least one agent, such as GPTBot")
    return tuple(crawlers)


def split_agents(*lists: str) -> list[str]:
    """Split lists of tokens, purposes and User-Agent headers at their commas.

    An empty list gives an empty name, to be refused: it is usually a variable that was not set.
    """
    agents = []
    for text in lists:
        agents += [item.strip() for item in _agents_in(text) if item.strip()] or [""]
    return agents


def stands_for_several(agent: Agent) -> bool:
    """Tell whether what is given as one agent is a list of known crawlers, or an AI purpose."""
    if not isinstance(agent, str):
        return False
    return _hides_a_name(agent) or (agent[:2].lower() == "ai" and _is_near(agent, _AI_PURPOSES))


def refuse_near_miss(agent: Agent, files: Iterable[RuleSet] = ()) -> None:
    """Raise `ValueError` for a misspelt token, or a product's name, that none of `files` has.

    A tuple, a header and a name with a version are taken as they are.
    """
    if not isinstance(agent, str) or _is_header(agent):
        return
    name = names_obeyed_by(agent)[0]
    problem = why_no_token(name)
    if problem and not any(name in table_of(rules).lines_by_name for rules in files):
        raise _mistaken(agent, problem)


def why_no_token(name: str) -> str | None:
    """Say, in words that follow a name, which tokens it is likely to be a mistake for."""
    token = token_resembling(name)
    if token:
        return f"is no known crawler; the nearest is {token}"
    tokens = tokens_meant_by(name)
    if tokens:
        return f"is no crawler's token; write {shorten(', '.join(tokens))}"
    return None


def token_resembling(name: str) -> str | None:
    """Return the known token that a lower-case name misses by punctuation or by one typo."""
    if name in _LOOKALIKES or name in _BY_NAME:
        return None
    typed = _punctuation.sub("", name)
    if typed in _BY_LETTERS:
        return _BY_LETTERS[typed].token
    for letters, crawler in _BY_LETTERS.items():
        if typed[:1] == letters[0] and _is_one_typo(typed, letters):  # few mistype a first letter
            return crawler.token
    return None


def tokens_meant_by(name: str) -> list[str]:
    """Return the tokens for the lower-case name of a company, a product or an AI purpose."""
    if name in _AI_PURPOSES:
        return [crawler.token for crawler in select(name)]
    vendor, _, rest = name.partition(" ")
    crawler = _BY_NAME.get(rest)
    if crawler and crawler.token in _TOKENS_OF.get(vendor, ()):
        return [crawler.token]
    letters = _punctuation.sub("", name)
    tokens = _TOKENS_OF.get(letters) or _TOKENS_OF.get(_ending.sub("", letters))
    if not tokens or name in _LOOKALIKES or name in _BY_NAME or token_resembling(name):
        return []
    return tokens


def _mistaken(who: str, problem: str) -> ValueError:
    who = excerpt(who)
    return ValueError(
        f"'{who}' {problem}. If it is a crawler's name, add a version, as in '{who}/1.0'"
    )


def _is_one_typo(typed: str, token: str) -> bool:
    same = 1
    while same < len(token) and typed.startswith(token[: same + 1]):
        same += 1
    wrong, right = typed[same:], token[same:]
    if wrong in (right[1:2] + right[:1] + right[2:], token[same - 1] + right):
        return len(token) > 3  # two letters are swapped, or one is doubled
    if wrong == right[1:] or wrong[1:] == right:
        return len(token) >= _SHORTEST_FOR_A_MISSING_LETTER
    return wrong[1:] == right[1:] and len(token) >= _SHORTEST_FOR_A_WRONG_LETTER


def _is_near(who: str, words: Iterable[str]) -> bool:
    """Tell whether `who` is a near miss of one of the words.

    It is not if it starts with another letter, as "Picsearch" does, or if it goes on after
    the word, as "archiver" does.
    """
    typed = re.sub("[^a-z0-9]", "", who.lower()).removesuffix("s")
    spellings = [word.replace("-", "") for word in words if word[0] == typed[:1]]
    spellings = [word for word in spellings if typed == word or not typed.startswith(word)]
    return not _is_header(who) and bool(get_close_matches(typed, spellings, cutoff=0.82))


def _hides_a_name(who: str) -> bool:
    """Tell whether `who` mentions a known crawler that is lost if it is read as one name."""
    if _is_header(who) or who.lower() in _BY_NAME:
        return False
    items = [item.strip() for item in _separators.split(who.lower())]
    name = names_obeyed_by(who)[0]
    if any(_is_known(item) and (item != name or "," in who) for item in items):
        return True
    # A name may have spaces, and one of its words may be a token, as in "Example Spider".
    return sum(map(_is_known, name.split())) > 1


def _is_known(word: str) -> bool:
    return word in _BY_NAME or word in _AI_PURPOSES
