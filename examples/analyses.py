"""Runs the manual's worked analyses, and saves their figures. It needs the `test` extra."""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="save plots here")
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)

for page in sorted(Path(__file__).parents[1].glob("docs/analyses/*.md")):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    exec(compile("".join(blocks), page.name, "exec"), {})
    for number in plt.get_fignums():
        plt.figure(number).savefig(folder / f"{page.stem}_{number}.png", dpi=90)
    plt.close("all")
