"""The exchange's terms for a row of instruments in one market, as arrays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from watchdesk.market import rules
from watchdesk.market.calendar import calendar
from watchdesk.market.instrument import Board, Listing, Market, parse

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
NO_LIMIT = 2**60
_BOARDS: tuple[Board, ...] = get_args(Board)
_UNREFORMED = len(_BOARDS)
_BEIJING = _BOARDS.index("beijing")


@dataclass(frozen=True)
class Terms:
    market: Market
    board: Ints
    fund: Bools
    minimum: Ints
    lot: Ints
    same_day_sale: Bools
    limits_from: Ints  # the ordinal of the first day with a price limit

    @classmethod
    def of(cls, listings: Sequence[Listing]) -> "Terms":
        instruments = [parse(listing.symbol) for listing in listings]
        pairs = list(zip(instruments, listings, strict=True))
        sizes = np.array([rules.order_size(instrument, listing.lot) for instrument, listing in pairs])
        boards = [_UNREFORMED if _is_unreformed(row) else _BOARDS.index(item.board) for item, row in pairs]
        return cls(
            instruments[0].market,
            np.array(boards),
            np.array([instrument.kind == "fund" for instrument in instruments]),
            sizes[:, 0],
            sizes[:, 1],
            np.array([rules.allows_same_day_sale(instrument) for instrument in instruments]),
            np.array([_first_limited_day(listing) for listing in listings]),
        )

    def take(self, positions: Ints) -> "Terms":
        return replace(self, **{field.name: getattr(self, field.name)[positions] for field in fields(self)[1:]})

    def tick(self, day: date, price: Ints) -> Ints:
        if self.market == "CN":
            return np.where(self.fund, rules.CN_FUND_TICK, rules.ticks("CN", day)[0][1])
        floors, sizes = np.array(rules.ticks(self.market, day)).T
        return np.asarray(sizes[np.searchsorted(floors, price, side="right") - 1])

    def price_limits(self, day: date, prev_close: Ints, st: Bools) -> tuple[Ints, Ints]:
        """Limit-down and limit-up. They are 0 and NO_LIMIT where there are none."""
        if self.market != "CN":
            return np.zeros_like(prev_close), np.full_like(prev_close, NO_LIMIT)
        band, tick = _band_table(day)[self.board, st.astype(np.int8)], self.tick(day, prev_close)
        unit, inward = 100 * tick, self.board == _BEIJING
        up = (prev_close * (100 + band) + np.where(inward, 0, unit // 2)) // unit * tick
        down = (prev_close * (100 - band) + np.where(inward, unit - 1, unit // 2)) // unit * tick
        free = self.limits_from > day.toordinal()
        # A penny stock may always move by one tick.
        up, down = np.maximum(up, prev_close + tick), np.minimum(down, prev_close - tick)
        return np.where(free, 0, down), np.where(free, NO_LIMIT, up)

    def is_legal(self, quantity: Ints, held: Ints) -> Bools:
        """Buys are positive. A sale may take the whole odd lot with it."""
        size = np.abs(quantity)
        whole = (size >= self.minimum) & (size % self.lot == 0)
        odd_lot = (size == held) | ((self.lot > 1) & (size % self.lot == held % self.lot))
        return np.asarray(whole | ((quantity < 0) & odd_lot))

    def round_down(self, quantity: Ints) -> Ints:
        """The largest legal buy that is no larger."""
        return np.where(quantity >= self.minimum, quantity // self.lot * self.lot, 0)


@lru_cache(maxsize=64)
def _band_table(day: date) -> Ints:
    bands = rules.bands(day)
    return np.array([*(bands[board] for board in _BOARDS), (rules.UNREFORMED_BAND,) * 2])


def _is_unreformed(listing: Listing) -> bool:
    return listing.symbol[0].isdigit() and bool(re.match(r"S(\*?ST)?[^\x00-\x7f]", listing.name or ""))


def _first_limited_day(listing: Listing) -> int:
    instrument = parse(listing.symbol)
    if not listing.listed or instrument.market != "CN" or instrument.kind != "stock":
        return 0
    listed = date.fromisoformat(listing.listed)
    later = islice(calendar("CN").since(listed), rules.free_sessions(instrument.board, listed), None)
    return next((session.day for session in later), date.max).toordinal()
