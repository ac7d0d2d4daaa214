"""The checks, by what they look at.

To add one, write a function under `@check(...)` in the module where it fits, and give it
an entry in docs/lint.md. The tests run the entry's examples.
"""

# ruff: noqa: F401 - to import a module enters its checks in CHECKS
from typing import Final

from .._check import CHECKS
from . import (
    agents,
    dialects,
    groups,
    idle_rules,
    lines,
    patterns,
    records,
    search,
    signals,
    values,
    whole,
)

ALL_CHECKS: Final = dict(sorted(CHECKS.items(), key=lambda item: item[1].code))
"""Every check by its name, in the order of the codes."""
