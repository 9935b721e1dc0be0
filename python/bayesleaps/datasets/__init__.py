"""Two classic data sets of model averaging. NOTICE, beside the files, gives their licences."""

lazy from importlib.resources import files

import numpy as np
lazy import pandas as pd

__all__ = ["fls", "uscrime"]

type _Problem = tuple[pd.DataFrame, pd.Series[float]]


def uscrime() -> _Problem:
    """Crime rates of 47 US states in 1960, and 15 predictors.

    Every column is logged except `So`, which marks the southern states. The data is from Ehrlich
    (1973) and Vandaele (1978), as `UScrime` in the R package MASS by Venables and Ripley.
    """
    data = _read("uscrime.csv")
    logged = data.columns.drop("So")
    data[logged] = np.log(data[logged])
    return _split(data)


def fls() -> _Problem:
    """Economic growth of 72 countries from 1960 to 1992, and 41 predictors, indexed by country.

    The data is from Fernandez, Ley and Steel (2001), as `datafls` in the R package BMS by
    Feldkircher, Zeugner and Hofmarcher.
    """
    return _split(_read("fls.csv", index="country"))


def _read(name: str, index: str | None = None) -> pd.DataFrame:
    with files(__name__).joinpath(name).open("rb") as file:
        return pd.read_csv(file, index_col=index).astype(np.float64)


def _split(data: pd.DataFrame) -> _Problem:
    # The copy gathers the columns into one block, which a fit then reads in place.
    return data.drop(columns="y").copy(), data["y"]
