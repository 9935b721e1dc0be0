"""Which order of polynomial do the data support, and what does their mixture predict?

Every higher order fits more closely, yet the evidence peaks and falls: Occam's razor. Away from
the data the line and the parabola part, so the mixture has two modes.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from numpy.polynomial.polynomial import polyvander

import bayesleaps as bl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "folder", nargs="?", type=Path, help="save a plot here (needs bayesleaps[plot])"
)
folder = parser.parse_args().folder

rng = np.random.default_rng(0)
x = np.linspace(-1, 1, 40)
y = 0.5 + x + 0.15 * x**2 + rng.normal(scale=0.2, size=len(x))

fits = {}
for order in range(7):
    model = bl.models.GaussianLinear(
        prior_cov=25, noise_var=0.2**2, expand=partial(polyvander, deg=order)
    )
    fits[f"order {order}"] = model.fit(x, y)
result = bl.compare(fits)
print(result.summary())

far = 2.5
mixture = result.predict([far])
grid = np.linspace(*mixture.interval(0.9)[0], 2001)
density = mixture.pdf(grid)
modes = grid[1:-1][(density[1:-1] > density[:-2]) & (density[1:-1] > density[2:])]
print(f"\nModes of the prediction at x = {far:g}:", *modes.round(2))

if folder is not None:
    import matplotlib.pyplot as plt

    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
    bl.plot.evidence(result, ax=left)
    along = np.linspace(-1.5, 1.5, 200)
    bl.plot.bands(result.predict(along), along, ax=middle).plot(x, y, "k.")
    bl.plot.density(mixture, ax=right).set_xlabel(f"Response at x = {far:g}")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "polynomial.png")
