"""Agents share their indexes, and indexes do not pile up."""

import pytest

from robotrules import parse
from robotrules._matching import groups
from robotrules._matching.index import Index

pytestmark = pytest.mark.usefixtures("no_scans")


@pytest.fixture
def indexed(monkeypatch):
    """The patterns of each index that is made."""
    made = []

    def spy(patterns, strengths):
        made.append(patterns)
        return Index(patterns, strengths)

    monkeypatch.setattr(groups, "Index", spy)
    return made


@pytest.mark.parametrize("both", ["User-agent: a, b", "User-agent: a\nUser-agent: b"])
def test_a_shared_group_is_indexed_once(both, indexed):
    rules = parse(
        f"{both}\nAllow: /both\nUser-agent: a\nAllow: /a\nUser-agent: b\nAllow: /b\n"
        "User-agent: b\nAllow: /b2\nUser-agent: *\nAllow: /any"
    )
    for agent in ("z", "a", "b", "a-1", "y"):
        rules.can_fetch(agent, "/")
    assert indexed == [["/any"], ["/both"], ["/a"], ["/b", "/b2"]]


def test_the_size_of_an_index_is_estimated_from_its_groups():
    rules = parse("User-agent: a\nAllow: /a\nAllow: /bc\nUser-agent: b")
    assert groups._size(rules._table.groups) == 2 * 300 + 2 * 100 + len("/a /bc ")


@pytest.mark.parametrize(("spare", "dropped"), [(0, False), (-1, True)])
def test_indexes_are_dropped_once_they_hold_the_file_twice_over(spare, dropped, monkeypatch):
    body = "User-agent: a, b\nDisallow: /x\nUser-agent: a, c\nAllow:\nUser-agent: b, d"
    table = parse(body)._table
    # The two indexes hold the first group twice, and each empty one, of 300 bytes, once.
    monkeypatch.setattr(groups, "_SPARE_BYTES", spare - 2 * 300)
    for _ in range(2):
        first = table.index(table.groups_of("a"))
        table.index(table.groups_of("b"))
        assert table.trim() is dropped
        assert (table.index(table.groups_of("a")) is not first) is dropped
        assert not table.trim()
    assert table._bytes == groups._size([g for key in table._indexes for g in key])
