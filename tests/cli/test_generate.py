def test_generate(run):
    argv = "--agent a --agent b --disallow /x#y --allow /x#y_z --crawl-delay 0.5 --agent c"
    argv = [word.replace("_", " ") for word in argv.split()]
    assert run("generate", *argv)[1] == (
        "User-agent: a\nUser-agent: b\nDisallow: /x%23y\nAllow: /x%23y%20z\nCrawl-delay: 0.5\n\n"
        "User-agent: c\nDisallow:\n"
    )
    assert "Allow: /x%23y%20z\nDisallow: /x%23y\n" in run("generate", *argv, "--portable")[1]


def test_an_empty_path_does_not_bar_the_site(run):
    status, out, errors = run("generate", "--disallow", "")
    assert (status, out, "write / for the whole site" in errors) == (2, "", True)


def test_a_near_miss_of_a_crawler_is_refused(run):
    status, out, errors = run("generate", "--agent", "GTPBot", "--disallow", "/")
    assert (status, out, "the nearest is GPTBot" in errors) == (2, "", True)


def test_a_purpose_blocks_its_crawlers(run):
    _, text, _ = run("generate", "--agent", "ai-training,MyBot", "--disallow", "/")
    expected = "blocked ai-training,MyBot /*\nallowed search /*"
    assert run("verify", "a.txt", "t.txt", a=text, t=expected) == (0, "2 passed, 0 failed\n", "")
    assert "ai-training" not in text
    status, out, errors = run("generate", "--agent", "ai-traning", "--disallow", "/")
    assert (status, out, "no purpose" in errors) == (2, "", True)


def test_an_agent_after_all_the_rules_is_an_error(run):
    status, out, errors = run("generate", "--disallow", "/", "--agent", "GPTBot")
    assert (status, out, "--agent comes before its rules" in errors) == (2, "", True)
    _, out, _ = run("generate", "--agent", "*", "--disallow", "/", "--agent", "GPTBot")
    assert out == "User-agent: *\nDisallow: /\n\nUser-agent: GPTBot\nDisallow:\n"


def test_a_delay_must_be_one_number(run):
    for flags in (["--crawl-delay=soon"], ["--crawl-delay=1", "--crawl-delay=2"]):
        status, out, errors = run("generate", *flags)
        assert (status, out, "one --crawl-delay, in seconds" in errors) == (2, "", True)
