"""Which of 15 predictors explain the crime rates of 47 US states?"""

import argparse
from pathlib import Path

import bayesleaps as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, help="save plots here (needs bayesleaps[plot])")
folder = parser.parse_args().folder

X, y = bl.datasets.uscrime()
post = bl.occam_window(X, y)
print(post.summary())

if folder is not None:
    folder.mkdir(parents=True, exist_ok=True)
    bl.plot.coefficients(post).savefig(folder / "crime_coefficients.png", dpi=80)
    bl.plot.models(post, order="inclusion").figure.savefig(folder / "crime_models.png", dpi=100)
