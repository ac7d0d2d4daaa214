from robotrules.cli._output import say


def test_each_line_is_escaped_by_itself(capsys):
    say("a\nb", " ::error::c")
    assert capsys.readouterr().out.splitlines() == ["a\\nb", " \\x3a:error::c"]
