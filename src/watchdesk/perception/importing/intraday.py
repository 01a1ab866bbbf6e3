"""Telling minute bars from daily ones, and when each of them ended."""

from datetime import UTC, date, datetime, time

import numpy as np
import pandas as pd

from watchdesk.market.calendar import ZONES, calendar
from watchdesk.market.clock import stamp
from watchdesk.market.instrument import Market
from watchdesk.perception.importing import cells
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import markets_of

_US_EXTENDED = (time(4), time(20))
_LONGEST_BAR = 4 * 3600


def time_field(sheet: Sheet, symbols: pd.Series) -> str | None:
    """The column in which a symbol's rows mostly lie within hours of one another, if there is one."""
    rows = symbols.index[symbols == symbols.mode().max()][:1000]
    for field in ("time", str(sheet.day_field)):
        spelled = sheet.stamps(field)[rows]
        at = cells.times(spelled, sheet.hints.dates or cells.date_order(spelled) or "dmy", UTC, None)
        if (at.dropna().drop_duplicates().sort_values().diff().dropna() <= _LONGEST_BAR).mean() > 0.3:
            return field
    return None


def ends(sheet: Sheet, rows: pd.DataFrame) -> pd.Series:
    """`rows` is sorted by symbol and `at`. Stamps are the starts of bars unless the bells show them to be ends."""
    symbols, at = rows["symbol"], rows["at"]
    gap = at.groupby(symbols).shift(-1) - at
    near = gap[gap <= _LONGEST_BAR]
    size = symbols.map(near.groupby(symbols).agg(lambda gaps: gaps.mode().max())).fillna(near.mode().max())
    bells = pd.concat([_bells(market, part) for market, part in at.groupby(markets_of(symbols))]).loc[at.index]

    def ever(found: pd.Series) -> pd.Series:
        return found.groupby(symbols).transform("any")

    # In some stretch of trading, the first stamp is one bar after its start and the last is on its end.
    are_ends, end = pd.Series(False, at.index), at + size
    for opens, closes in ((bells[0], bells[1]), (bells[2], bells[3])):
        are_ends |= ever(at == opens + size) & ever(at == closes) & ~ever(at == opens)
        end = end.mask((at < closes) & (closes < end), closes)  # a session's last hourly bar is shorter
    if not are_ends.all():
        sheet.notes.append("Took each time as the start of its bar, which is known when it ends.")
    return end.mask(gap <= size, at + gap).mask(are_ends, at)


def _bells(market: Market, at: pd.Series) -> pd.DataFrame:
    """The start and end of two stretches on each row's day: morning and afternoon, or regular and extended hours."""

    def of(day: date) -> list[float]:
        spans = calendar(market).hours(day).spans
        extended = [datetime.combine(day, bell, ZONES[market]) for bell in _US_EXTENDED if market == "US"]
        return [*map(stamp, (*spans[0], *(extended or spans[-1])))]

    local = pd.to_datetime(at.astype("int64"), unit="s", utc=True).dt.tz_convert(ZONES[market]).dt.tz_localize(None)
    codes, days = pd.factorize(local.dt.normalize())
    return pd.DataFrame(np.array([of(day.date()) for day in days])[codes], at.index)
