"""Each bar's ex-rights previous close, from whichever column gives it. Rounding in that column must not look like a
dividend, so a result within rounding of the last close is that close."""

import numpy as np
import pandas as pd

from watchdesk.perception.factors import are_adjacent
from watchdesk.perception.importing.sheet import Sheet


def previous_closes(sheet: Sheet, rows: pd.DataFrame) -> pd.Series:
    """`rows` is sorted by symbol and day."""
    found = rows["prev_close"]
    if found.notna().all() or rows[["change", "adj_close"]].isna().all(axis=None):
        return found
    before = rows["close"].shift().where(rows["symbol"] == rows["symbol"].shift())
    tick = _step(rows["close"]).groupby(rows["symbol"]).transform("min").clip(upper=0.01)
    if rows["change"].notna().any():
        found = found.fillna(_from_change(sheet, rows, before, tick))
    if rows["adj_close"].notna().any():
        found = found.fillna(_from_adjusted(rows, before, tick))
    return found


def _step(values: pd.Series) -> pd.Series:
    """The last decimal place that each value uses."""
    places = range(7)
    fits = [(values.round(place) - values).abs() < 1e-9 for place in places]
    return pd.Series(np.select(fits, [10.0**-place for place in places], 1e-7), values.index).where(values.notna())


def _from_change(sheet: Sheet, rows: pd.DataFrame, before: pd.Series, tick: pd.Series) -> pd.Series:
    step = _step(rows["change"]).min()
    testable = before.notna() & (rows["change"].abs() > 0)
    for scale in (0.01, 1):  # per cent, or a fraction under the same name
        growth = (1 + rows["change"] * scale).where(lambda growth: growth > 0)
        implied = rows["close"] / growth
        agrees = (implied - before).abs() <= (implied * step * scale + tick * 0.51) / growth + tick * 0.51
        if agrees[testable].mean() >= 0.5:
            break
    else:
        # Too few rows to tell a wrong column from an ex-rights day.
        if testable.sum() > 1:
            sheet.notes.append("The percentage change does not follow the closes, so it was not used.")
            return before * np.nan
        scale, implied, agrees = 0.01, rows["close"] / (1 + rows["change"] / 100), testable & False
    # With no close to compare it with, only a fine percentage will do.
    usable = (implied > 0) & (implied < np.inf) & (before.notna() | (step * scale < 1.1e-4))
    return ((implied / tick).round() * tick).round(7).mask(agrees, before).where(usable)


def _from_adjusted(rows: pd.DataFrame, before: pd.Series, tick: pd.Series) -> pd.Series:
    adjusted = rows["adj_close"]
    step = _step(adjusted).groupby(rows["symbol"]).transform("min").clip(upper=0.01)
    implied = rows["close"] * adjusted.shift() / adjusted
    # Yahoo's own arithmetic is good to about five digits.
    error = step / adjusted + tick / rows["close"]
    agrees = (implied / before - 1).abs() <= (error + error.shift()) * 0.51 + 2e-5
    return implied.mask(agrees, before).where(
        are_adjacent(rows["symbol"], rows["day"].shift()[before.notna()], rows["day"])
    )
