"""The code blocks of the README and of docs/."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
TAKEN = set()
"""The blocks that tests have asked for, as (page, text)."""


def fenced(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def blocks(page, language, marker=""):
    """Return a page's blocks in `language` that hold `marker`. The caller must test them all."""
    found = [text for kind, text in fenced(page) if kind == language and marker in text]
    TAKEN.update((page, text) for text in found)
    return found


def defined(page, marker):
    (code,) = blocks(page, "python", marker)
    exec(code, names := {"__name__": "recipe"})
    return names
