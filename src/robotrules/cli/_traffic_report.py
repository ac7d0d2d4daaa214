"""What `audit --log` prints."""

import sys
from dataclasses import asdict
from typing import Final

from ..traffic import CrawlerTraffic, Traffic
from ._markdown import code, say_table
from ._output import count, say, say_json, say_rows, warn

_FORGED: Final = "A User-Agent can be forged: check a crawler's addresses before you blame it."
_MOST_RULES: Final = 5  # for each crawler; JSON has them all
_COLUMNS: Final = "crawler group obeyed requests barred crawl_delay kept_delay rules examples"


def say_traffic(traffic: Traffic, form: str) -> None:
    if len(traffic.hosts) > 1:
        warn(f"one robots.txt was used for requests to several hosts: {', '.join(traffic.hosts)}")
    if form == "text":
        _say_text(traffic)
    elif form == "markdown":
        _say_markdown(traffic)
    elif form == "json":
        say_json(traffic)
    elif form == "jsonl":
        for crawler in traffic.crawlers:
            say_json(crawler, one_line=True)
    else:
        say_rows("csv", _COLUMNS, map(_row, traffic.crawlers))
    stream = sys.stdout if form in ("text", "markdown") else sys.stderr
    say(_summary(traffic), to=stream)
    if traffic.first_unreadable:
        warn(f"the first line in no known format is {traffic.first_unreadable}", "note")
    if not traffic.obeyed:
        say(_FORGED, to=stream)


def _say_text(traffic: Traffic) -> None:
    say(f"{'Crawler':28} {'requests':>9} {'barred':>9}  Crawl-delay")
    for crawler in traffic.crawlers:
        line = f"{crawler.name:28} {crawler.requests:9,} {crawler.barred:9,}  {_pace(crawler)}"
        say(line.rstrip())
        for breach in crawler.breaches[:_MOST_RULES]:
            say(f"  line {breach.rule.line}: {breach.rule} ({count(breach.requests, 'request')})")
            for url in breach.examples:
                say(f"    {url}")
        if len(crawler.breaches) > _MOST_RULES:
            say(f"  and {count(len(crawler.breaches) - _MOST_RULES, 'more rule')}")
    say()


def _say_markdown(traffic: Traffic) -> None:
    say("### Who obeys robots.txt", "")
    rows = []
    for crawler in traffic.crawlers:
        rules = [
            f"line {breach.rule.line}: {code(str(breach.rule))}, as in {code(breach.examples[0])}"
            for breach in crawler.breaches[:_MOST_RULES]
        ]
        numbers = [f"{crawler.requests:,}", f"{crawler.barred:,}"]
        rows.append([code(crawler.name), *numbers, "; ".join(rules), _pace(crawler)])
    say_table(["Crawler", "Requests", "Barred", "Rules broken", "Crawl-delay"], rows)


def _row(crawler: CrawlerTraffic) -> dict[str, object]:
    return asdict(crawler) | {
        "crawler": crawler.name,
        "rules": "; ".join(f"line {each.rule.line}: {each.rule}" for each in crawler.breaches),
        "examples": " ".join(each.examples[0] for each in crawler.breaches),
    }


def _pace(crawler: CrawlerTraffic) -> str:
    if not crawler.crawl_delay:
        return ""
    asked = f"{crawler.crawl_delay:g} s"
    if crawler.kept_delay is None:
        return f"{asked}, cannot be told"
    short = f"{crawler.short_gaps:,} of {count(crawler.gaps, 'gap')} too short"
    if crawler.kept_delay:
        return f"{asked}, kept: {short}"
    if crawler.known and crawler.known.ignores_delay:
        return f"{asked}, ignored as documented: {short}"
    return f"{asked}, not kept: {short}"


def _summary(traffic: Traffic) -> str:
    offenders = sum(not crawler.obeyed for crawler in traffic.crawlers)
    summary = f"{offenders:,} of {count(len(traffic.crawlers), 'crawler')} did not obey."
    left_out = [
        f"{count(number, noun)} {words}"
        for number, noun, words in [
            (traffic.browsers, "request", "from browsers"),
            (traffic.unnamed, "request", "with no User-Agent or URL"),
            (traffic.unselected, "request", "from other crawlers"),
            (traffic.earlier, "request", "before --since"),
            (traffic.unreadable, "line", "that could not be read"),
        ]
        if number
    ]
    if left_out:
        summary += f" Left out: {', '.join(left_out)}."
    return summary
