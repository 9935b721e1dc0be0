"""Known answers, computed by a separate program, against which results are checked.

The suites use all of them, and tests/python/test_known_windows.py some of the windows.
"""

from typing import NamedTuple


class KnownWindow(NamedTuple):
    """Under BIC, a uniform prior and a ratio of 20."""

    models: int
    best_bic: float


class KnownPosterior(NamedTuple):
    """All models, under a g-prior and a uniform prior."""

    g: float
    error: float  # bounds the error of each inclusion probability
    log_sum_of_bayes_factors: float
    inclusion: tuple[float, ...]


WINDOWS = {
    "uscrime": KnownWindow(115, -55.9115),
    "fls": KnownWindow(461, -116.9576),
    "ibk": KnownWindow(106, -3420.6146),
    "ozone35": KnownWindow(786, -220.8286),
    "diabetes64": KnownWindow(134, -294.8804),
    "sdm": KnownWindow(2138, -99.5068),
    "ar_200_50_0.8": KnownWindow(167, -178.4708),
    "ar_500_60_0.9": KnownWindow(266, -531.9373),
    "ar_1000_80_0.5": KnownWindow(43, -1006.5782),
    "ar_1000_100_0.5": KnownWindow(28, -956.3164),
    "ar_1000_150_0.5": KnownWindow(151, -996.8231),
    "ar_1000_200_0": KnownWindow(1316, -1070.6844),
    "ar_5000_200_0.5": KnownWindow(31, -5326.2316),
    "ar_20000_500_0.3": KnownWindow(51, -21880.7673),
    "ar_20000_1000_0.3": KnownWindow(105, -21700.3753),
}

# fmt: off
OZONE35 = KnownPosterior(
    g=178,
    error=1e-7,
    log_sum_of_bayes_factors=115.2528539,
    inclusion=(
        0.1639833, 0.0962109, 0.2966162, 0.1946553, 0.1998779, 0.2905498, 0.3677837, 0.1644603,
        0.0952248, 0.3246522, 0.2518106, 0.2079322, 0.3011168, 0.3614155, 0.1235447, 0.1066717,
        0.0936334, 0.0982044, 0.0875846, 0.1238709, 0.5318057, 0.6355604, 0.5596313, 0.1256738,
        0.1146828, 0.4495923, 0.3491473, 0.4309109, 0.7433927, 0.1422341, 0.2634113, 0.2357031,
        0.434247, 0.1030064, 0.1165956,
    ),
)
FLS = KnownPosterior(
    g=1681,
    error=1.5e-4,
    log_sum_of_bayes_factors=38.5201,
    inclusion=(
        0.0434, 0.05621, 0.05014, 0.03874, 0.07681, 0.21477, 0.73778, 0.03882, 0.03006, 0.20746,
        0.93238, 0.99884, 0.45971, 0.46038, 0.5078, 0.08478, 0.19809, 0.13098, 0.98871, 0.05754,
        0.12689, 0.03616, 0.63884, 0.09898, 0.45504, 0.49387, 0.03838, 0.04372, 0.07706, 0.0444,
        0.03117, 0.03062, 0.09493, 0.1274, 0.06976, 0.06752, 0.08037, 0.92378, 0.43252, 0.04891,
        0.18189,
    ),
)
# fmt: on
