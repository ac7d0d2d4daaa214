"""What was written or stored against an earlier release still works."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from public_api import exports, parameters
from stored_values import BODY, tool_values, values

from robotrules import Dialect, parse
from robotrules._analysis.view import body_size

SAMPLES = Path(__file__).parent / "samples"


# These hold pickle format 1 and pickle format 2.
@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("values-*")))
def test_stored_values_open_whole(name):
    stored = pickle.loads((SAMPLES / name).read_bytes())
    fresh = values()
    assert repr(stored.pop("error")) == repr(fresh.pop("error"))
    matcher, fresh_matcher = stored.pop("matcher"), fresh.pop("matcher")
    assert matcher.crawl_delay == 2.5
    assert matcher.decide("/caf%E9/menu") == fresh_matcher.decide("/caf%E9/menu")
    assert stored == fresh
    assert body_size(stored["standard"]) == body_size(fresh["standard"]) == len(BODY)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("values-*")))
def test_old_pickles_open_in_a_program_that_has_imported_nothing(name):
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    subprocess.run([sys.executable, "-c", code], input=(SAMPLES / name).read_bytes(), check=True)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("tools-*")))
def test_what_the_tools_returned_opens_whole(name):
    stored = pickle.loads((SAMPLES / name).read_bytes())
    fresh = tool_values()
    assert repr(stored.pop("errors")) == repr(fresh.pop("errors"))
    survey, _ = stored.pop("survey"), fresh.pop("survey")
    survey.add("other.example", b"User-agent: *\nDisallow: /")
    assert (survey.sites, survey.share("GPTBot")) == (2, 0.5)
    assert stored == fresh


def test_importing_makes_no_module_for_an_old_name():
    code = (
        "import sys, robotrules; "
        "print(*[n for n, m in sys.modules.items() if 'robotrules' in n and m.__name__ != n])"
        "; print('robotrules._terms' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False"]


def test_a_class_or_a_module_that_never_was_is_named():
    with pytest.raises(AttributeError, match="Unheard"):
        pickle.loads(b"crobotrules._terms\nUnheard\n.")
    with pytest.raises(ModuleNotFoundError, match="_unheard"):
        pickle.loads(b"crobotrules._unheard\nRule\n.")


@pytest.mark.parametrize("dialect", Dialect)
def test_a_matcher_pickles(dialect):
    bot = parse(BODY, dialect=dialect).for_agent("MyBot")
    copy = pickle.loads(pickle.dumps(bot))
    assert (copy.rules, copy.crawl_delay) == (bot.rules, 2.5)
    assert copy.decide("/caf%E9/menu") == bot.decide("/caf%E9/menu")


@pytest.mark.parametrize("value", [parse(BODY), parse(BODY).for_agent("MyBot")])
def test_a_pickle_from_a_later_release_says_so(value):
    restore, (_, *state) = value.__reduce__()
    with pytest.raises(ValueError, match=r"format 3; upgrade robotrules"):
        restore(3, *state)


def is_ours(value):
    value = getattr(value, "fget", value)
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    return is_code and value.__module__.startswith("robotrules")


def test_help_explains_every_class_function_and_property():
    def is_explained(name, value):
        text = inspect.getdoc(value) or ""
        return text and not text.startswith(name.rpartition(".")[2] + "(")

    assert [n for n, value in exports() if is_ours(value) and not is_explained(n, value)] == []


def test_help_names_every_argument():
    unnamed = []
    owners = dict(exports())
    for name, value in owners.items():
        if not is_ours(value) or hasattr(value, "__members__"):
            continue
        if name.endswith((".RuleSet", ".Matcher", ".StoreLike")):
            continue  # users do not call these
        # `help` shows a method below its class, so the class may explain a shared argument.
        sources = [value, owners.get(name.rpartition(".")[0])]
        if inspect.isclass(value):
            sources.append(value.__init__)
        text = " ".join(inspect.getdoc(source) or "" for source in sources if source)
        for parameter in parameters(value):
            if parameter.name not in text and parameter.name != "self":
                unnamed.append(f"{name}({parameter.name})")
    assert unnamed == []
