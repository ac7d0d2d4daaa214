"""Page directives beside a full pass of html.parser: python -m benchmarks.pages"""

from html.parser import HTMLParser
from time import thread_time

from robotrules.page import MAX_HTML, directives

HEAD = '<html><head><meta name="viewport" content="width=device-width"><title>Robots</title>'
ROW = (
    '<li class="item"><a href="/shop/?name=7&amp;p=2">Toy robots</a> for every age, in café</li>\n'
)
TAG = '<meta name="robots" content="noindex">'
# Each of these is repeated up to the limit, with a tag at the end so that all is parsed.
WORST = ["<", "<a>", "</a>", "<a ", "<a b>", "<!>", "<?>", "<!--", "&a", "&#1", "<a b='", "name="]
WORST += ["<a/", "<![", "<script>", "<a b=&a>", "<meta name=robots content=none>", " name=&"]
IN_A_TAG = ["b ", "b=c ", "/", " ", "b= ", "b='", "="]
IN_THE_CONTENT = ["a ", "a,", "a:b,", "none,", "unavailable_after:1,", "none ", "a:b:c ", "all "]
IN_THE_CONTENT += ["max-snippet:", "max-snippet:1 ", "unavailable_after: ", ",", "a:a,"]
IN_THE_CONTENT += ["a:none ", "mybot:", "a", " ", "&#1", "&a"]


def seconds(job, rounds):
    times = []
    for _ in range(rounds):
        start = thread_time()
        job()
        times.append(thread_time() - start)
    return min(times)


def worst_pages(size):
    room = size - 100
    for piece in WORST:
        yield piece, piece * (room // len(piece)) + TAG
    for piece in IN_A_TAG:
        yield f"<a {piece}", "<a " + piece * (room // len(piece)) + ">" + TAG
    for piece in IN_THE_CONTENT:
        yield f"content={piece}", TAG.replace("noindex", piece * (room // len(piece)) + "b:c")
    distinct = ",".join(f"{n:x}" for n in range(room // 6))
    yield "content=distinct words", TAG.replace("noindex", distinct)


def main():
    plain = (HEAD + ROW * 2000).encode()[:100_000]
    full = seconds(lambda: HTMLParser().feed(plain.decode(errors="replace")), 20)
    for name, page in [("without a tag", plain), ("with one in its head", TAG.encode() + plain)]:
        ours = seconds(lambda page=page: directives("MyBot", html=page), 20)
        print(f"100 kB {name}: {ours * 1e3:.2f} ms, {ours / full:.3f} of a full pass")
    small, large = times_of_worst_pages(MAX_HTML // 8), times_of_worst_pages(MAX_HTML)
    growth = {name: large[name] / small[name] for name in large}
    print("At the limit, and as a multiple of the time for an eighth of that size:")
    for name in [*sorted(large, key=large.get)[-5:], max(growth, key=growth.get)]:
        print(f"{name!r:40}{large[name]:6.2f} s{growth[name]:6.1f}")


def times_of_worst_pages(size):
    return {
        name: seconds(lambda page=page: directives("MyBot", html=page), 1)
        for name, page in worst_pages(size)
    }


if __name__ == "__main__":
    main()
