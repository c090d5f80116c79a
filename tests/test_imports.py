"""The import graph. import-linter checks the layers; these checks also cover imports by string and within a layer."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import mmpu

PACKAGE_DIRECTORY = Path(mmpu.__file__).parent


def find_imports(source, module_names):
    """Return the modules that `source` imports anywhere, or names in a string as `import_module` takes it."""
    imports = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                imports |= {alias.name for alias in names}
            case ast.ImportFrom(module=module, names=names):
                submodules = (f"{module}.{alias.name}" for alias in names)
                imports |= {name if name in module_names else module for name in submodules}
            case ast.Constant(value=str(text)) if re.fullmatch(r"mmpu(\.\w+)+", text):
                imports.add(text)
    return imports


def build_import_graph(sources):
    return {name: find_imports(source, sources) for name, source in sources.items()}


@pytest.fixture(scope="module")
def import_graph():
    paths = {
        path: path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("") for path in PACKAGE_DIRECTORY.rglob("*.py")
    }
    return build_import_graph(
        {
            ".".join(name.parts).removesuffix(".__init__"): path.read_bytes()
            for path, name in paths.items()
            if ".mim" not in name.parts
        }
    )


def test_there_is_no_import_cycle(import_graph):
    assert "mmpu.compat" in import_graph["mmpu"]
    graphlib.TopologicalSorter(import_graph).prepare()


def test_a_cycle_through_a_string_and_a_lazy_import_is_detected():
    graph = build_import_graph({"mmpu.a": "def f(): import_module('mmpu.b')", "mmpu.b": "lazy from mmpu import a"})
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()


def test_the_package_does_not_use_unittest(import_graph):
    assert not [name for name, imports in import_graph.items() if any(item.startswith("unittest") for item in imports)]
