"""The package's layers, read from its source. Imports in functions and for typing count too."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from bayesleaps._family import FAMILIES

SOURCE = Path(__file__).parents[2] / "python"
PACKAGE = "bayesleaps"

# Each may import from itself and from those before it.
LAYERS = [
    "_core _types _messages _options _positions _strength _extras _cmake datasets",
    "_family _data_options evidence priors",
    "_design",
    "_watch _executor",
    "_posterior",
    "_reduced _reduce _gram _fit _pool models",
    "_compare _sensitivity",
    "plot sklearn",
    "__init__",
]
LAYER_OF = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}


def module_name(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


PATHS = {
    module_name(path): path
    for pattern in ("*.py", "*.pyi")
    for path in sorted((SOURCE / PACKAGE).rglob(pattern))
}


def nodes(module):
    return ast.walk(ast.parse(PATHS[module].read_text("utf-8")))


def imports(module):
    package = ".".join(PATHS[module].parent.relative_to(SOURCE).parts)
    found = set()
    for node in nodes(module):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                found.add(submodule if submodule in PATHS else origin)
    return found & PATHS.keys()


def top_part(module):
    return "__init__" if module == PACKAGE else module.split(".")[1]


def test_every_module_has_a_layer():
    assert set(map(top_part, PATHS)) == set(LAYER_OF)


def test_no_module_imports_from_a_later_layer():
    assert not [
        (module, imported)
        for module in PATHS
        for imported in imports(module)
        if LAYER_OF[top_part(imported)] > LAYER_OF[top_part(module)]
    ]


def test_imports_form_no_cycle():
    graph = {module: imports(module) for module in PATHS}
    assert f"{PACKAGE}._executor" in graph[f"{PACKAGE}._watch"]
    # This raises an error that lists the cycle.
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("family", FAMILIES)
def test_families_are_asked_and_not_named(family):
    # An estimator chooses its family, which is no test of one. "gaussian" also names an evidence.
    allowed = ("_family", "sklearn", "evidence")
    assert not [
        (module, node.lineno)
        for module in PATHS
        if top_part(module) not in allowed
        for node in nodes(module)
        if isinstance(node, ast.Constant) and node.value == family
    ]
