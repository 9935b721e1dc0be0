"""The manual's code runs, its links lead somewhere, and its reference is whole."""

import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bayesleaps as bl
from test_summaries import is_one_block

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "bench/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.parent.name != "bench"], ids=lambda p: p.name
)
def test_code(page):
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")
    assert names["bl"] is bl
    if page.parent.name == "analyses":
        for post in [each for each in names.values() if isinstance(each, bl.Posterior)]:
            assert is_one_block(str(post.summary()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_has_every_name_and_option():
    named = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text("utf-8")))
    options = [inspect.signature(fit).parameters for fit in (bl.occam_window, bl.average)]
    assert set(bl.__all__).union(*options) <= named
