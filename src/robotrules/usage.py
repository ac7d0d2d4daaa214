"""What a site says about the use of its content for AI training, search and AI input."""

from ._analysis import Preferences, Site, Statement, preferences_of
from ._matching import Agent
from ._ruleset import RuleSet, require_rules
from .page import Directives

__all__ = ["Preferences", "Statement", "preferences"]


def preferences(
    rules: RuleSet, agent: Agent, url: str, *, page: Directives | None = None
) -> Preferences:
    """Return what a site tells a crawler about the use of the content at a URL.

    This combines Content-Usage, Content-Signal, the `__usage_ai-training` group and, if given,
    the page's own directives. Where they disagree, no wins.

    Args:
        rules: The site's robots.txt.
        agent: As for `RuleSet.can_fetch`, but a token in the crawler table takes its
            documented fallback.
        url: An absolute URL or a path.
        page: What `robotrules.page.directives` found in the response for that URL.
    """
    require_rules(rules)
    if not isinstance(page, Directives | None):
        raise TypeError(f"page must come from robotrules.page.directives, not be {type(page)}")
    found = Site(rules, agent).preferences(url)
    if page is None:
        return found
    return preferences_of(found.statements + page.statements, found.licenses)
