"""Mainland files count volume in shares or lots, and amounts in yuan or thousands, often without saying which."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from watchdesk.perception.importing import columns
from watchdesk.perception.importing.sheet import Sheet

_IN_USE = ((1, 1), (100, 1), (100, 1000), (100, 10_000), (1, 1000), (1, 10_000))
_INDEX_SHARE_PRICE = (3, 100)  # CNY, on average over an index's members
Mask = NDArray[np.bool_]


def in_shares_and_currency(sheet: Sheet, rows: pd.DataFrame, is_mainland: Mask, is_index: Mask) -> pd.DataFrame:
    """Amount over volume is a price, so each symbol's latest days show its units. Failing that, the layout does."""
    if not is_mainland.any():
        return rows
    *usual, is_sure = columns.rule("mainland_units", sheet.description)
    stated = [field in sheet.columns and sheet.columns[field].unit is not None for field in ("volume", "amount")]
    units = [
        (1 if stated[0] else shares, 1 if stated[1] else money) for shares, money in ((usual[0], usual[1]), *_IN_USE)
    ]
    bounds = rows[["symbol", "volume", "amount"]].assign(
        low=np.where(is_index, _INDEX_SHARE_PRICE[0], rows["low"].fillna(rows["close"] * 0.9) * 0.98),
        high=np.where(is_index, _INDEX_SHARE_PRICE[1], rows["high"].fillna(rows["close"] * 1.1) * 1.02),
    )
    telling = is_mainland & (rows["volume"] > 0) & (rows["amount"] > 0) & (rows["basis"] != "back")
    recent = bounds[telling].groupby("symbol").tail(5)

    def fits(shares: int, money: int, slack: float = 1) -> pd.Series:
        price = recent["amount"] * money / (recent["volume"] * shares)
        return price.between(recent["low"], recent["high"] * slack).groupby(recent["symbol"]).mean() > 0.5

    # Adjusted prices lie below traded ones, but the gap between shares and lots is wider still.
    tests = [fits(*each) for each in units] + [fits(*each, slack=1 if is_sure else 5) for each in units[:3]]
    choices = pd.Series(np.select(tests, [*range(len(units)), 0, 1, 2], 0), tests[0].index)
    codes, symbols = pd.factorize(rows["symbol"])
    chosen = np.where(is_mainland[:, None], np.array(units)[choices.reindex(symbols, fill_value=0)][codes], 1)
    for shares, money in {units[choice] for choice in choices} - {units[0]}:
        sheet.notes.append(f"To fit the prices, volume was multiplied by {shares} and amount by {money}.")
    return rows.assign(volume=(rows["volume"] * chosen[:, 0]).round(4), amount=(rows["amount"] * chosen[:, 1]).round(4))
