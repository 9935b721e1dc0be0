"""Writes pickles of the current format, which every later release must open.

Run it when the format's number rises, and keep the files of earlier formats. A file that exists is
never written again.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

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
    grade=np.digitize(y, y.quantile([0.3, 0.7])),
    state=np.arange(47) // 4,
)
transforms = (
    "y ~ exp10(unit) + center(exp10(Ed / 5)) + scale(center(Ineq) ** 2) + poly(M, 2)"
    " + bs(Po1, knots=[4.6, 4.2]) + cr(U1, df=3) + cc(U2, df=3) + standardize(NW) + exp(rich)"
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
    "gamma": bl.average("y ~ Ed + Ineq + M", data, family="gamma"),
    "negative_binomial": bl.average("spread ~ Ed + Ineq", data, family="negative_binomial"),
    "ordinal": bl.average("grade ~ Ed + Ineq + M", data, family="ordinal"),
    "multinomial": bl.average("region ~ Ed + Ineq", data, family="multinomial"),
    "strata": bl.average("Surv(y, So) ~ Ed + Ineq + strata(region)", data, family="cox"),
    "panel": bl.average("y ~ Ed + Ineq + M", data, absorb=["state", "region"]),
    "clustered": bl.average("count ~ Ed + Ineq", data, family="poisson", cluster="state"),
    "rules": bl.average(X, y, requires={"Po2": "Po1"}, exclusive=[["U1", "U2"]], max_size=3),
    "pooled": bl.pool(
        [bl.average("count ~ Ed + M", data.assign(M=m), family="poisson") for m in (X.M, X.U1)]
    ),
}
centred = np.cov(X.iloc[:, :6].T, y) * 46
reduced = {
    "linear": bl.reduce(formula, data, always="M", absorb="state", cluster=False),
    "glm": bl.reduce("count ~ Ed + Ineq", data, family="poisson", cluster="state"),
    "gram": bl.reduce_gram(centred[:6, :6], centred[6, :6], centred[6, 6], 47),
    "sparse": bl.reduce(sparse.random_array((30, 70), density=0.2, rng=rng), y[:30]),
}

for name, own in reduced.items():
    inclusion = bl.occam_window(own, max_size=2).inclusion.tolist()
    path = Path(__file__).with_name(f"{name}_{own.__getstate__()['format']}.reduced")
    if not path.exists():
        path.write_bytes(pickle.dumps({"reduced": own, "inclusion": inclusion}, protocol=4))

for name, post in posteriors.items():
    rows = data[:3].to_dict("list")
    stored = {"posterior": post, "rows": rows, "interval": post.predict(rows).interval().tolist()}
    stored |= {key: getattr(post, key).tolist() for key in ("inclusion", "coef", "coef_sd")}
    path = Path(__file__).with_name(f"{name}_{post.__getstate__()['format']}.pickle")
    if not path.exists():
        path.write_bytes(pickle.dumps(stored, protocol=4))
