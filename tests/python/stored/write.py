"""Writes pickles of the current format, which every later release must open.

Run it when the format's number rises, and keep the files of earlier formats.
"""

import pickle
from pathlib import Path

import bayesleaps as bl

X, y = bl.datasets.uscrime()
data = X.assign(y=y, region=(["north", "south", "west"] * 16)[:47])
formula = "y ~ Ed * region + np.exp(Ineq) + Po1 + M"
posteriors = {
    "window": bl.occam_window(X, y),
    "formula": bl.occam_window(formula, data, always="M", evidence=bl.HyperG(), weights=X.Pop),
    "average": bl.average(X.iloc[:, :11], y, method="sample", tol=0.02),
    "cox": bl.occam_window("Surv(y, So) ~ Ed + Ineq + region + offset(M)", data, family="cox"),
}

for name, post in posteriors.items():
    rows = data[:3].to_dict("list")
    stored = {"posterior": post, "rows": rows, "interval": post.predict(rows).interval().tolist()}
    stored |= {key: getattr(post, key).tolist() for key in ("inclusion", "coef", "coef_sd")}
    path = Path(__file__).with_name(f"{name}_{post.__getstate__()['format']}.pickle")
    path.write_bytes(pickle.dumps(stored, protocol=4))
