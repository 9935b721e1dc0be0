"""Writes pickles of the current format, which every later release must open.

Run it when the format's number rises, and keep the files of earlier formats. A file that exists is
never written again.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np

import bayesleaps as bl

X, y = bl.datasets.uscrime()
data = X.assign(y=y, region=(["north", "south", "west"] * 16)[:47])
rng = np.random.default_rng(0)
rate = np.exp(2 * (X.Ineq - X.Ineq.mean()))
hits = rng.binomial(30, rate / (1 + rate))
data = data.assign(
    unit=rng.uniform(0.5, 1.5, 47),
    hits=hits,
    misses=30 - hits,
    count=rng.poisson(np.exp(X.Pop) * rate),
    spread=rng.negative_binomial(1, 1 / (1 + np.exp(X.Pop) * rate)),
    rich=X.GDP.median() < X.GDP,
)
transforms = (
    "y ~ exp10(unit) + center(exp10(Ed / 5)) + scale(center(Ineq) ** 2) + poly(M, 2)"
    " + bs(Po1, knots=[4.6, 4.2]) + cr(U1, df=3) + cc(U2, df=2) + standardize(NW) + exp(rich)"
)
warnings.simplefilter("ignore", bl.SeparationWarning)
formula = "y ~ Ed * region + np.exp(Ineq) + Po1 + M"
posteriors = {
    "window": bl.occam_window(X, y),
    "formula": bl.occam_window(formula, data, always="M", evidence=bl.HyperG(), weights=X.Pop),
    "average": bl.average(X.iloc[:, :11], y, method="sample", tol=0.02),
    "cox": bl.occam_window("Surv(y, So) ~ Ed + Ineq + region + offset(M)", data, family="cox"),
    "transforms": bl.occam_window(transforms, data, always=range(8)),
    "binomial_counts": bl.occam_window(
        "cbind(hits, misses) ~ Ed + Ineq + region + offset(exp10(unit) / 99)",
        data,
        family="binomial",
    ),
    "poisson": bl.occam_window("count ~ Ed + Ineq + region + offset(Pop)", data, family="poisson"),
    "overdispersed": bl.average("spread ~ Ed + Ineq + M + offset(Pop)", data, family="poisson"),
    "separated": bl.occam_window("rich ~ GDP + M + region", data, family="binomial"),
}

for name, post in posteriors.items():
    rows = data[:3].to_dict("list")
    stored = {"posterior": post, "rows": rows, "interval": post.predict(rows).interval().tolist()}
    stored |= {key: getattr(post, key).tolist() for key in ("inclusion", "coef", "coef_sd")}
    path = Path(__file__).with_name(f"{name}_{post.__getstate__()['format']}.pickle")
    if not path.exists():
        path.write_bytes(pickle.dumps(stored, protocol=4))
