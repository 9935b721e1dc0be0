"""The layers of the C++, read from its #include lines."""

import graphlib
import re

import pytest

from building import ROOT

SOURCE = ROOT / "cpp/src"
PUBLIC = ROOT / "cpp/include"

# A folder may include itself and those of earlier layers, but not its neighbour in a layer.
LAYERS = [
    {"kernels"},
    {"support"},
    {"data"},
    {"search", "posterior"},
    {"linear", "glm"},
    {"clusters"},
    {"api"},
]


def files_in(folder):
    """Each file's text, by the name under which it would be included."""
    paths = [path for path in folder.rglob("*") if path.suffix in (".h", ".hpp", ".cpp")]
    assert paths, folder
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


PRIVATE_FILES, PUBLIC_FILES = files_in(SOURCE), files_in(PUBLIC)
FILES = PRIVATE_FILES | PUBLIC_FILES


def includes(name):
    """The project's files that it includes, in quotes or in angle brackets."""
    found = re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', FILES[name], re.MULTILINE)
    return {path for mark, path in found if mark == '"' or path in FILES}


def folder_of(name):
    return name.partition("/")[0]


def test_every_file_is_in_a_layer():
    assert set(map(folder_of, PRIVATE_FILES)) == set().union(*LAYERS)


def test_includes_name_a_header_by_its_whole_path():
    headers = {name for name in FILES if not name.endswith(".cpp")}
    assert not [(name, path) for name in FILES for path in includes(name) - headers]


@pytest.mark.parametrize(
    ("folder", "earlier"),
    [
        pytest.param(folder, set().union(*LAYERS[:depth]), id=folder)
        for depth, layer in enumerate(LAYERS)
        for folder in sorted(layer)
    ],
)
def test_a_folder_includes_only_earlier_layers(folder, earlier):
    # The public headers hold standard templates, which a kernel must not use.
    allowed = {folder} if folder == "kernels" else {folder, "bayesleaps", *earlier}
    names = [name for name in PRIVATE_FILES if folder_of(name) == folder]
    assert not [
        (name, path) for name in names for path in includes(name) if folder_of(path) not in allowed
    ]


def test_no_header_includes_itself_through_others():
    order = graphlib.TopologicalSorter({name: includes(name) for name in FILES}).static_order()
    assert set(order) == set(FILES)


def test_public_headers_include_nothing_private():
    for name, text in PUBLIC_FILES.items():
        assert includes(name) <= PUBLIC_FILES.keys(), name
        # The standard headers are in no folder, unlike Eigen's and pybind11's.
        assert not re.findall(r"#\s*include\s*<.*/.*>", text), name


def test_only_a_family_spells_its_name():
    files = FILES | files_in(ROOT / "python/bindings")
    names = "|".join(path.stem for path in ROOT.glob("cpp/src/glm/families/*.cpp"))
    spelling = [
        name for name, text in files.items() if re.search(f'"({names})"', re.sub(r"//.*", "", text))
    ]
    assert spelling
    assert all(name.startswith("glm/families/") for name in spelling), spelling
