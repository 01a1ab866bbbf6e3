"""Adjustment factors: the jumps in a stored price series that were not moves."""

import numpy as np
import pandas as pd

from watchdesk.market.calendar import calendar
from watchdesk.market.instrument import market_of

_ROUNDING = 2e-4  # a previous close worked out from a rounded percentage is only this exact


def derive(bars: pd.DataFrame, causes: pd.DataFrame) -> pd.DataFrame:
    """Symbol, day and factor of each ex-rights day. `bars` is sorted by symbol and day.

    A bar's own ex-rights previous close decides. Without one, or across missing days, known splits and dividends do.
    """
    before = bars["close"].shift().where(bars["symbol"] == bars["symbol"].shift())
    factor = before / bars["prev_close"]
    differs = ((factor - 1).abs() > _ROUNDING) & ((before - bars["prev_close"]).abs() > 5e-4)
    jumps = bars.loc[differs, ["symbol", "day"]].assign(factor=factor[differs])
    earlier_days = bars["day"].shift()[differs]
    adjacent = [is_next_session(*row) for row in zip(jumps["symbol"], earlier_days, jumps["day"], strict=True)]
    jumps = jumps[np.array(adjacent, dtype=bool)]
    if causes.empty:
        return jumps

    explained = bars.assign(before=before, earlier=bars["day"].shift()).merge(causes, on=["symbol", "day"])
    explained = explained[explained["before"].notna() & (explained["basis"] != "adjusted")]
    rows = zip(explained["symbol"], explained["earlier"], explained["day"], strict=True)
    explained = explained[
        explained["prev_close"].isna() | ~np.array([is_next_session(*row) for row in rows], dtype=bool)
    ]
    split, move = explained["split"].fillna(1), explained["close"] / explained["before"]
    # Many sources take splits out without saying so: count one only if the prices show it.
    shown = (explained["basis"] == "traded") | (np.abs(np.log(move * split)) < np.abs(np.log(move)))
    paid = (explained["dividend"].fillna(0) / explained["before"]).clip(upper=0.99)
    caused = explained[["symbol", "day"]].assign(
        factor=split.where(shown & (explained["basis"] != "split"), 1) / (1 - paid)
    )
    return pd.concat([jumps, caused[caused["factor"] != 1]])


def is_next_session(symbol: str, earlier: str, later: str) -> bool:
    return calendar(market_of(symbol)).are_adjacent(earlier, later)
