import pytest
from hypothesis import given
from strategies import joined

from robotrules import parse
from robotrules._analysis.fields import parse_dictionary
from robotrules.usage import preferences

ATTACH_EXAMPLE = """\
User-Agent: *
Allow: /
Disallow: /never/
Content-Usage: train-ai=n
Content-Usage: /ai-ok/ train-ai=y

User-Agent: ExampleBot
Allow: /
Content-Usage: train-ai=y
"""


def answers(lines, path="/a/b"):
    found = preferences(parse("User-agent: *\n" + lines.replace(" | ", "\n")), "MyBot", path)
    return "".join(
        {True: "y", False: "n", None: "-"}[a] for a in (found.train, found.search, found.ai_input)
    )


@pytest.mark.parametrize(
    ("agent", "path", "train", "lines"),
    [
        ("other", "/test", False, [4]),
        ("other", "/never/test", None, []),
        ("other", "/ai-ok/test", True, [5]),
        ("ExampleBot", "/never/test", True, [9]),
    ],
)
def test_the_example_of_the_attach_draft(agent, path, train, lines):
    found = preferences(parse(ATTACH_EXAMPLE), agent, path)
    assert (found.train, [statement.line for statement in found.statements]) == (train, lines)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("train-ai=y, search=n", "yn-"),
        ('train-ai=y, train-ai, search=n, search="n"', "---"),
        ("train-ai;allow=n, train-ai=y", "y--"),
        ("ai-use=n;why=1", "--n"),
        *(
            (v, "---")
            for v in ['train-ai;has;parameters="?";', "train-ai", 'train-ai="n"', "train-ai=no"]
        ),
        *((v, "---") for v in ["TRAIN-AI=n", "train-ai=n,", "search=n, X=1", "* train-ai=n"]),
    ],
)
def test_content_usage_values(value, expected):
    assert answers(f"Content-Usage: {value}") == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Content-Usage: train-ai=n | Content-Usage: /a/\tsearch=y", "-y-"),
        ("Content-Usage: /a train-ai=y, search=y | Content-Usage: /%61 train-ai=n", "ny-"),
        ("Content-Usage: /*b$ train-ai=y | Content-Usage: /a/ train-ai=n", "y--"),
        ("Content-Usage: train-ai=n | Content-Usage: /a", "---"),
        ("Content-Signal: search=yes,ai-train=no, AI-Input = Yes", "nyy"),
        ("Content-Signal: ai-train=no, search=no | Content-Signal: /a search=yes", "ny-"),
        (
            "Content-Signal: ai-train=no | Allow: / | User-agent: * | Content-Signal: ai-train=yes",
            "n--",
        ),
        ("Content-Signal: train-ai=n | Content-Usage: ai-train=no", "---"),
        ("Content-Signal: ai-train=yes | Content-Usage: train-ai=n", "n--"),
        (
            "Content-Usage: train-ai=y | Allow: / | User-agent: __USAGE_ai-training | Disallow: /a",
            "n--",
        ),
        ("Disallow: /c | User-agent: __usage_ai-training | Disallow: /c", "y--"),
        (
            "Disallow: / | User-agent: __usage_ai_training | User-agent: __usage_ai | Disallow: /",
            "---",
        ),
        ("Allow: / | User-agent: Google-Extended | Disallow: /", "---"),
    ],
)
def test_lines_and_sources_combine(lines, expected):
    assert answers(lines) == expected


def test_unknown_labels_and_licences_stay_readable():
    rules = parse(
        "License: https://example.com/all\nUser-agent: a\nContent-Signal: use=reference\nAllow: /\n"
        "User-agent: b\nLicense: https://example.com/b"
    )
    found = preferences(rules, "a", "/")
    assert [(s.label, s.value, s.use) for s in found.statements] == [("use", "reference", None)]
    assert found.licenses == ("https://example.com/all",)
    assert preferences(rules, "b", "/").licenses == ("https://example.com/b",)


VALUES = [
    "y",
    "n",
    "1",
    "-1.5",
    "1.2345",
    '"a,\\""',
    "(y 1)",
    "()",
    "?1",
    "@7",
    ":YQ==:",
    '%"%c3%a9"',
    '%"%c3"',
]
PIECES = ["a", "b=y", ", b=", ",a=n", ";p", ";p=", *VALUES, *'=,; \t()"*A.é\\']


@given(joined(PIECES, 5))
def test_dictionaries_are_read_as_http_sf_reads_them(text):
    http_sf = pytest.importorskip("http_sf")
    for value in (f"a={text}", f"k{text}"):
        try:
            theirs = http_sf.parse(value.encode(), tltype="dictionary")
        except ValueError:
            assert parse_dictionary(value) is None
            continue
        ours = parse_dictionary(value)
        assert list(ours) == list(theirs)
        for key, (item, _) in theirs.items():
            token = str(item) if isinstance(item, http_sf.Token) else None
            assert token == (ours[key] if ours[key][0].isalpha() or ours[key][0] == "*" else None)


def test_the_exemption_of_robots_txt_is_no_consent():
    assert (
        answers("Allow: / | User-agent: __usage_ai-training | Disallow: /", "/robots.txt") == "n--"
    )


@pytest.mark.parametrize(
    ("path", "expected"),
    [("/a/" + "ツ" * 9000, "n--"), ("/%%36%31/", "---")],
    ids=["long", "lone %"],
)
def test_the_path_is_normalised_once(path, expected):
    assert answers("Content-Usage: /a/ train-ai=n", path) == expected


@pytest.mark.parametrize(
    "line",
    ["Content-Signal: ai-train=no", "Content-Signals: ai-train=no", "Content-Usage: train-ai=n"],
)
@pytest.mark.parametrize(
    ("layout", "bound"),
    [
        ("User-agent: a | {} | User-agent: b | Allow: /", "a"),
        ("{} | User-agent: a | Allow: /", "abz"),
        ("User-agent: a | Allow: / | User-agent: b | Allow: / | | {}", "b"),
        ("User-agent: * | {} | Allow: / | User-agent: a | Allow: /", "bz"),
    ],
)
def test_whom_a_signal_binds(line, layout, bound):
    rules = parse(layout.format(line).replace("|", "\n"))
    assert "".join(a for a in "abz" if preferences(rules, a, "/").train is False) == bound


def test_a_signal_of_its_own_replaces_the_one_above_the_first_group():
    rules = parse("Content-Signal: ai-train=no\nUser-agent: a\nContent-Signal: search=yes")
    assert [preferences(rules, agent, "/").train for agent in "ab"] == [None, False]
