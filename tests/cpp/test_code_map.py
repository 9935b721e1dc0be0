"""docs/code-map.md names what exists, and every folder of the C++."""

import re

from building import ROOT


def paths_named(heading):
    page = (ROOT / "docs/code-map.md").read_text("utf-8")
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"`([\w./]+(?:/|\.(?:cpp|hpp|h|py|pyi)))`", section))


def test_every_cpp_path_named_exists():
    paths = paths_named("cpp/")
    assert paths
    assert not [path for path in paths if not (ROOT / "cpp/src" / path).exists()]


def test_every_python_path_named_exists():
    """The page names a module from within its package, and a test from the root."""
    paths = paths_named("python/")
    assert paths
    assert not [
        path
        for path in paths
        if not (ROOT / path).exists() and not any(ROOT.glob(f"python/**/{path}"))
    ]


def test_every_folder_of_the_core_is_named():
    source = ROOT / "cpp/src"
    folders = {f"{path.parent.relative_to(source).as_posix()}/" for path in source.rglob("*.?pp")}
    assert not folders - paths_named("cpp/")
