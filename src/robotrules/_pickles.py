"""Lets old pickles of the tools' results load. Do not add callers."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any


def accept_older_pickles(cls: Any) -> None:
    """Let a frozen dataclass load pickles that lack its last fields, which get their defaults."""

    def set_state(value: object, state: Sequence[object]) -> None:
        values = [*state, *(later.default for later in fields(cls)[len(state) :])]
        for field, item in zip(fields(cls), values, strict=True):
            object.__setattr__(value, field.name, item)

    # Before Python 3.11.4, `dataclass` replaces a `__setstate__` that is written in the class.
    cls.__setstate__ = set_state
