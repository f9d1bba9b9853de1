"""The structure that docs/architecture.md describes."""

import graphlib
import re
import subprocess

import pytest
from support import NORMCHECK, ROOT

LAYERS = """include base model results oracle checks diagnose emulator device memory filter
    worker supervisor plan explain dumps reports cli""".split()  # noqa: SIM905

# Entry points: what they define is called by name from outside, or listed in a table's header.
WITHOUT_HEADER = re.compile(r"cli/main|cli/commands/\w+|worker/python_exports")


def sources():
    for folder in ("harness", "reports"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".c", ".h", ".cpp"):
                yield str(path.relative_to(ROOT)).removeprefix("harness/"), path.read_text()


def module_of(name):
    return name.rpartition(".")[0]


def includes_of(files):
    """Each file and its header count as one module."""
    graph = {}
    for name, text in files:
        included = {module_of(header) for header in re.findall(r'#include "(.*?)"', text)}
        graph.setdefault(module_of(name), set()).update(included - {module_of(name)})
    return graph


def upward_includes(graph):
    def layer(module):
        return LAYERS.index(module.partition("/")[0])

    return [(a, b) for a, included in graph.items() for b in included if layer(b) > layer(a)]


def test_a_folder_includes_only_those_before_it():
    graph = includes_of(sources())
    assert upward_includes(graph) == []
    graph["base/text"].add("model/case")
    assert upward_includes(graph) == [("base/text", "model/case")]


def test_no_files_include_each_other_in_a_circle():
    graph = includes_of(sources())
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
    graph["model/ops"].add("model/case")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()


def test_each_file_has_a_header_of_its_own():
    files = dict(sources())
    modules = {module_of(name) for name in files if not name.endswith(".h")}
    for module in (module for module in modules if not WITHOUT_HEADER.fullmatch(module)):
        code = files.get(f"{module}.c") or files[f"{module}.cpp"]
        assert f'#include "{module}.h"' in code, module


def test_pythons_tables_are_those_of_the_harness():
    made = subprocess.run([NORMCHECK.parent / "python-tables"], capture_output=True, text=True)
    assert made.stdout == (ROOT / "python/normcheck/_tables.py").read_text(), "make python-tables"
