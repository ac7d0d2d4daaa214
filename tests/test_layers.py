"""Imports point down the table of layers, and the core imports little."""

import ast
import re
import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from manual import ROOT as ROOT_OF_MANUAL

import robotrules

LAYERS = [
    "_util _model _dialect",
    "_parsing",
    "_matching",
    "_ruleset __init__",
    "_analysis",
    "audit diff edit lint page usage verify write",
    "_io",
    "_answers _http _pace _store store",
    "_clients",
    "bulk check fetch survey traffic urls _url_files _sites",
    "compat",
    "cli __main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
DOCUMENTED = {"_asdict", "_fields", "_make", "_replace", "_exit"}  # of named tuples, and of os
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
ROOT = Path(robotrules.__file__).parent


def imports():
    """Yield the path of each source file, and of each name of ours that it imports, in parts."""
    for file in ROOT.rglob("*.py"):
        parts = file.relative_to(ROOT).with_suffix("").parts
        package = ".".join(["robotrules", *parts[:-1]])
        for node in ast.walk(ast.parse(file.read_bytes())):
            targets = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                targets = [f"{module}.{alias.name}" for alias in node.names]
            for target in targets:
                top, *rest = target.split(".")
                if top == "robotrules":
                    yield parts, rest or ["__init__"]


def test_imports_point_down():
    upward = [
        (source, target)
        for source, target in imports()
        if LEVEL.get(target[0], LEVEL["__init__"]) > LEVEL[source[0]]
    ]
    assert upward == []


def module_of(parts):
    """Return the file that an imported name lives in, as `imports` spells a source."""
    for end in range(len(parts), -1, -1):
        for candidate in [*parts[:end], "__init__"], parts[:end]:
            if candidate and ROOT.joinpath(*candidate).with_suffix(".py").is_file():
                return tuple(candidate)
    raise LookupError(parts)


@pytest.mark.parametrize("depth", [1, None], ids=["between packages", "between files"])
def test_there_is_no_cycle(depth):
    """Imports inside functions, and those for type checkers, count too."""
    graph = defaultdict(set)
    for source, target in imports():
        if (importer := source[:depth]) != (imported := module_of(target)[:depth]):
            graph[importer].add(imported)
    assert len(list(TopologicalSorter(graph).static_order())) > len(LAYERS)


def test_a_package_uses_another_only_through_its_init():
    past = [
        (source, target)
        for source, target in imports()
        if source[0] != target[0] and (len(target) > 2 or target[-1].startswith("_"))
        if len(target) > 1 and target[:2] != ["_clients", source[-1]]  # it needs its library
    ]
    assert past == []


def test_a_class_name_has_one_meaning():
    classes = Counter(
        node.name.lstrip("_")
        for file in ROOT.rglob("*.py")
        if file.name != "protego.py"  # its names are Protego's, and show in a repr
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in classes.items() if count > 1] == []


def test_no_package_holds_a_single_file():
    folders = Counter(file.parent for file in ROOT.rglob("*.py"))
    assert [folder for folder, files in folders.items() if files == 1] == []


def test_the_manual_shows_these_layers():
    table = (ROOT_OF_MANUAL / "docs/layers.md").read_text("utf-8").split("## ")[2]
    rows = [
        re.findall(r"`(\w+)/?`", row.split("|")[2]) for row in re.findall(r"(?m)^\|.*`.*", table)
    ]
    unlisted = {"__init__", "__main__", "_dialect"}
    assert list(map(set, reversed(rows))) == [set(names.split()) - unlisted for names in LAYERS]


def test_importing_the_package_loads_only_the_core():
    code = (
        "import sys; old = set(sys.modules); import robotrules; "
        "print(*[sys.modules[name].__name__ for name in set(sys.modules) - old])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"asyncio", "argparse", "http", "httpx", "logging", "socket"} & set(loaded)
    levels = [LEVEL[name.split(".")[1]] for name in loaded if name.startswith("robotrules.")]
    assert max(levels) == LEVEL["_ruleset"]


def private_attributes(tree):
    """Yield the underscore attributes that a module reads and does not define."""
    nodes = list(ast.walk(tree))
    defined = {node.name for node in nodes if isinstance(node, FUNCTIONS)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add(node.attr)
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            defined.add(node.target.id)
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr not in defined | DOCUMENTED:
            is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
            if node.attr.startswith("_") and not node.attr.startswith("__") and not is_own:
                yield node.attr


def test_no_module_reads_the_private_attributes_of_another():
    readers = {
        file.relative_to(ROOT).as_posix()
        for file in ROOT.rglob("*.py")
        if any(private_attributes(ast.parse(file.read_bytes())))
    }
    assert readers == set()
