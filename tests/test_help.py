"""`help()` explains every public name and argument."""

import inspect
import pkgutil
from contextlib import suppress
from importlib import import_module

import robotrules


def modules():
    """Yield the public modules whose dependencies are installed."""
    yield robotrules
    for found in pkgutil.walk_packages(robotrules.__path__, "robotrules.", onerror=lambda _: None):
        if "._" not in found.name and not found.name.startswith("robotrules.cli"):
            with suppress(ImportError):
                yield import_module(found.name)


def exports():
    """Yield the full name and the value of all that is exported, and of its members."""
    for module in modules():
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            yield f"{module.__name__}.{name}", value
            if inspect.isclass(value):
                for member in own_members(value):
                    yield f"{module.__name__}.{name}.{member}", getattr(value, member)


def own_members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("robotrules")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith("_")})


def parameters(value):
    if inspect.isroutine(value) or inspect.isclass(value):
        with suppress(ValueError):
            return list(inspect.signature(value).parameters.values())
    return []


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
