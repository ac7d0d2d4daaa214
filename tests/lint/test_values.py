"""Values that are run together, left from a program, or no crawler's name."""

import pytest

from robotrules._analysis.crawlers import _TOKENS_OF, find
from robotrules.lint import lint

MAP = "https://example.com/sitemap.xml"
OPENAI = ["GPTBot", "OAI-SearchBot", "ChatGPT-User"]


def found(line):
    """Return the name and the suggestion of each finding for a line in a file that is clean."""
    body = f"User-agent: *\n{line}\n"
    if line.startswith("User-agent"):
        body = f"{line}\nDisallow: /x/\n"
    return [(finding.name, list(finding.suggestion)) for finding in lint(body)]


def lines(key, values):
    return [f"{key}: {value}" for value in values]


@pytest.mark.parametrize(
    ("value", "name", "meant"),
    [
        ("/cart,/account", "joined-values", ["/cart", "/account"]),
        ("/a/;/b/|/c/", "joined-values", ["/a/", "/b/", "/c/"]),
        ("/a/,b/", "joined-values", ["/a/", "/b/"]),
        ("*.pdf,*.doc", "joined-values", ["*.pdf", "*.doc"]),
        ("/*.pdf$/*.doc$", "joined-values", ["/*.pdf$", "/*.doc$"]),
        ("/cart,/account,", "joined-values", ["/cart", "/account"]),
        ("/a/ and /b/", "space-in-pattern", ["/a/", "/b/"]),
        ("/,/a", "joined-values", []),
        ("/cart, account", "space-in-pattern", ["/cart", "/account"]),
        ("/cart | /account", "space-in-pattern", ["/cart", "/account"]),
        ("Disallow: /a", "space-in-pattern", ["/a"]),
        ("/orders/:id", "template-syntax", ["/orders/*"]),
        ("/users/[id]/edit # why", "template-syntax", ["/users/*/edit # why"]),
        ("/docs/[[...slug]]", "template-syntax", ["/docs/*"]),
        ("/u/{user_id}/<int:pk>/:path*", "template-syntax", ["/u/*/*/*"]),
        ("/find?q={query}", "template-syntax", ["/find?q=*"]),
        ("/orders/:id/:n?", "template-syntax", ["/orders/*/*"]),
        ("/user-{id}/", "template-syntax", ["/user-*/"]),
        ("/p/[a-z]", "regex-syntax", []),
        ("/:lang/:id", "template-syntax", []),
        ("/{*}", "template-syntax", []),
        ("{{ admin_path }}", "template-syntax", []),
        ("/${ADMIN}/", "template-syntax", []),
        ("/a/#{admin}/", "template-syntax", []),
        ("<?php echo $path; ?>", "template-syntax", []),
        ("undefined", "template-syntax", []),
        ("[object Object]", "template-syntax", []),
        ('"/a/"', "template-syntax", []),
        ("['/a/', '/b/'],", "template-syntax", []),
        ("/a/;", "template-syntax", []),
        (r"/a/\nDisallow: /b/\n", "template-syntax", []),
        ("/a/ // staff", "template-syntax", []),
        ("/a/ /* staff */", "template-syntax", []),
        (r"^/a/.*\.pdf$", "regex-syntax", ["/a/*.pdf$"]),
        ("/*.(jpg|png)$", "regex-syntax", []),
        ("/*.{jpg,png}", "regex-syntax", []),
        ("/*.jpg|png", "regex-syntax", []),
        ("/p/[0-9]+", "regex-syntax", []),
    ],
)
def test_a_rule(value, name, meant):
    assert found(f"Disallow: {value}") == [(name, lines("Disallow", meant))]


@pytest.mark.parametrize(
    ("value", "name", "meant"),
    [
        (f"https://{MAP}", "invalid-sitemap", [MAP]),
        (f"https://http://{MAP}", "invalid-sitemap", [MAP]),
        (f"https://example.com{MAP}", "invalid-sitemap", [MAP]),
        (f"https://example.com/{MAP}", "invalid-sitemap", [MAP]),
        (f"https://www.{MAP}", "invalid-sitemap", [MAP]),
        ("https://example.comsitemap.xml", "invalid-sitemap", []),
        ("example.com/sitemap.xml", "invalid-sitemap", [MAP]),
        ("//example.com/sitemap.xml", "invalid-sitemap", [MAP]),
        ("https:/example.com/sitemap.xml", "invalid-sitemap", [MAP]),
        (f"{MAP},{MAP}.gz", "invalid-sitemap", [MAP, f"{MAP}.gz"]),
        (f"{MAP}{MAP}.gz", "invalid-sitemap", [MAP, f"{MAP}.gz"]),
        (f"{MAP}, /news.xml", "invalid-sitemap", []),
        (f"{MAP} Sitemap: {MAP}.gz", "space-in-pattern", [MAP, f"{MAP}.gz"]),
        (f"Sitemap: {MAP}", "space-in-pattern", [MAP]),
        (f"<{MAP}>", "template-syntax", []),
        (f"{MAP};", "template-syntax", []),
        ("https://undefined/sitemap.xml", "template-syntax", []),
        ("https://{domain}/sitemap.xml", "template-syntax", []),
        ("%PUBLIC_URL%/sitemap.xml", "template-syntax", []),
        ("$host/sitemap.xml", "template-syntax", []),
        ("{{ site.url }}/sitemap.xml", "template-syntax", []),
    ],
)
def test_a_sitemap(value, name, meant):
    assert found(f"Sitemap: {value}") == [(name, lines("Sitemap", meant))]


@pytest.mark.parametrize(
    ("value", "name", "meant"),
    [
        *[
            (f"GPTBot{between}CCBot", "joined-values", ["GPTBot", "CCBot"])
            for between in (",", ", ", " ", "; ", "|", "/", " & ", " and ")
        ],
        ("GPTBot/1.0 CCBot/2.0", "joined-values", ["GPTBot/1.0", "CCBot/2.0"]),
        ("ExampleBot, OpenAI", "joined-values", ["ExampleBot", *OPENAI]),
        ("bingbot, Googlebot", "joined-values", ["bingbot", "Googlebot"]),
        *[
            (name, "not-a-token", OPENAI)
            for name in ("OpenAI", "chatgpt", "GPT-4", "OpenAI-Bot", "openai.com")
        ],
        ("OpenAI GPTBot", "not-a-token", ["GPTBot"]),
        ("Google Gemini", "not-a-token", ["Google-Extended"]),
        ("Common Crawl", "not-a-token", ["CCBot"]),
        ("Bing", "not-a-token", ["bingbot"]),
        ("all", "not-a-token", ["*"]),
        ("ai-training", "not-a-token", []),
        ("{{ bot }}", "template-syntax", []),
    ],
)
def test_an_agent(value, name, meant):
    assert found(f"User-agent: {value}") == [(name, lines("User-agent", meant))]


@pytest.mark.parametrize(
    ("line", "name", "meant"),
    [
        ("{% if production %}", "template-syntax", []),
        ("Crawl-delay: <%= delay %>", "template-syntax", []),
        ("Crawl-delay: 5 Disallow: /a", "space-in-pattern", ["Crawl-delay: 5", "Disallow: /a"]),
        (
            "Content-Signal: ai-train=no search=yes",
            "joined-values",
            ["Content-Signal: ai-train=no, search=yes"],
        ),
        (
            "Content-Usage: train-ai=n;search=y",
            "joined-values",
            ["Content-Usage: train-ai=n, search=y"],
        ),
        ("Disallow = /a", "skipped-line", ["Disallow: /a"]),
        ("User=agent: GPTBot", "skipped-line", ["User-agent: GPTBot"]),
        (MAP, "skipped-line", [f"Sitemap: {MAP}"]),
    ],
)
def test_another_line(line, name, meant):
    assert found(line) == [(name, meant)]


@pytest.mark.parametrize(
    "line",
    [
        *lines("Disallow", ["/map/52,13", "/*|*", "/*art*,*,0$", "/products;", "/search/;*"]),
        *lines("Disallow", ["/*{{url}}", "/find/{search_term_string}", "/*/undefined", "/null"]),
        *lines("Disallow", ["/wiki/Special:Search", "/*?filter[type]=", "/api/$metadata"]),
        *lines("Disallow", ["/caf%C3%A9_MENU%20", "/a/ # {{ not built }}", "/go?to=https://a.b"]),
        f"Sitemap: https://cdn.example/fetch?url={MAP}",
        "Content-Signal: /a ai-train=no, search=yes",
        *lines(
            "User-agent", ["Yandex", "Pinterest", "Sogou web spider", "Yahoo! Slurp", "Facebot"]
        ),
        *lines("User-agent", ["RepoMonkey Bait & Tackle/v1.01", "FrontPage [NC,OR]", "BUbiNG"]),
        "User-agent: OpenAI\nUser-agent: GPTBot",
    ],
)
def test_what_only_looks_like_a_mistake(line):
    assert found(line) == []


def test_every_token_that_is_suggested_is_in_the_table():
    tokens = {token for tokens in _TOKENS_OF.values() for token in tokens} - {"*"}
    assert {find(token).token for token in tokens} == tokens
