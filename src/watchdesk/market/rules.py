"""Exchange rules and fees, by the date from which they hold. docs/trading.md lists them with their sources."""

from bisect import bisect_right
from datetime import date
from functools import cache
from typing import Literal, NamedTuple

from watchdesk.market.instrument import Board, Instrument, Market

RATE_SCALE = 100_000_000  # rates are integers, so that no float enters the ledger
_ALWAYS = date.min

# Board, from, daily limit in per cent, and the same for ST stocks. The last row that has begun applies.
_BANDS: tuple[tuple[Board, date, int, int], ...] = (
    ("main", _ALWAYS, 10, 5),
    ("main", date(2026, 7, 6), 10, 10),
    ("b", _ALWAYS, 10, 5),
    ("b", date(2026, 7, 6), 10, 10),
    ("chinext", _ALWAYS, 10, 5),
    ("chinext", date(2020, 8, 24), 20, 20),
    ("star", _ALWAYS, 20, 20),
    ("beijing", _ALWAYS, 30, 30),
)
UNREFORMED_BAND = 5  # "S" shares, which never went through the share reform

# Board, listed from, and how many first sessions have no daily limit. Before these dates only the first day differed.
_FREE_SESSIONS: tuple[tuple[Board, date, int], ...] = (
    ("main", date(2023, 4, 10), 5),
    ("chinext", date(2020, 8, 24), 5),
    ("star", _ALWAYS, 5),
)

# From, then (prices from, tick) in ten-thousandths.
_HK_LOW = ((0, 10), (2_500, 50), (5_000, 100))
_HK_HIGH = ((1_000_000, 1_000), (2_000_000, 2_000), (5_000_000, 5_000), (10_000_000, 10_000), (20_000_000, 20_000))
_TICKS: dict[Market, tuple[tuple[date, tuple[tuple[int, int], ...]], ...]] = {
    "CN": ((_ALWAYS, ((0, 100),)),),
    "HK": (
        (_ALWAYS, (*_HK_LOW, (100_000, 200), (200_000, 500), *_HK_HIGH, (50_000_000, 50_000))),
        (date(2025, 8, 4), (*_HK_LOW, (200_000, 200), (500_000, 500), *_HK_HIGH, (50_000_000, 50_000))),
    ),
    "US": ((_ALWAYS, ((0, 1), (10_000, 100))),),
}
CN_FUND_TICK = 10
ASSUMED_HK_LOT = 100
_SAME_DAY_FUNDS = ("511", "513", "518")  # Shanghai's bond, cross-border and gold funds


class Fee(NamedTuple):
    """A charge on each order. Amounts are in hundredths of the market's currency."""

    name: str
    market: Market
    since: date
    rate: int = 0  # of the order's value
    per_share: int = 0  # in the same scale as `rate`
    side: Literal["both", "sell"] = "both"
    on_funds: bool = True
    minimum: int = 0
    cap: int = 0
    round_up_to: int = 0


_FEES = (
    Fee("stamp duty", "CN", _ALWAYS, 100_000, side="sell", on_funds=False),
    Fee("stamp duty", "CN", date(2023, 8, 28), 50_000, side="sell", on_funds=False),
    Fee("transfer fee", "CN", _ALWAYS, 2_000, on_funds=False),
    Fee("transfer fee", "CN", date(2022, 4, 29), 1_000, on_funds=False),
    Fee("stamp duty", "HK", _ALWAYS, 100_000, on_funds=False, round_up_to=100),
    Fee("stamp duty", "HK", date(2021, 8, 1), 130_000, on_funds=False, round_up_to=100),
    Fee("stamp duty", "HK", date(2023, 11, 17), 100_000, on_funds=False, round_up_to=100),
    Fee("trading fee", "HK", _ALWAYS, 5_000),
    Fee("trading fee", "HK", date(2023, 1, 1), 5_650),
    Fee("SFC levy", "HK", _ALWAYS, 2_700),
    Fee("AFRC levy", "HK", date(2022, 1, 1), 150),
    Fee("settlement fee", "HK", _ALWAYS, 2_000, minimum=200, cap=10_000),
    Fee("settlement fee", "HK", date(2025, 6, 30), 4_200),
    Fee("SEC fee", "US", _ALWAYS, 2_210, side="sell", round_up_to=1),
    Fee("SEC fee", "US", date(2021, 2, 25), 510, side="sell", round_up_to=1),
    Fee("SEC fee", "US", date(2022, 5, 14), 2_290, side="sell", round_up_to=1),
    Fee("SEC fee", "US", date(2023, 2, 27), 800, side="sell", round_up_to=1),
    Fee("SEC fee", "US", date(2024, 5, 22), 2_780, side="sell", round_up_to=1),
    Fee("SEC fee", "US", date(2025, 5, 14)),
    Fee("SEC fee", "US", date(2026, 4, 4), 2_060, side="sell", round_up_to=1),
    Fee("FINRA TAF", "US", _ALWAYS, per_share=1_190_000, side="sell", cap=595, round_up_to=1),
    Fee("FINRA TAF", "US", date(2022, 1, 1), per_share=1_300_000, side="sell", cap=649, round_up_to=1),
    Fee("FINRA TAF", "US", date(2023, 1, 1), per_share=1_450_000, side="sell", cap=727, round_up_to=1),
    Fee("FINRA TAF", "US", date(2024, 1, 1), per_share=1_660_000, side="sell", cap=830, round_up_to=1),
    Fee("FINRA TAF", "US", date(2026, 1, 1), per_share=1_950_000, side="sell", cap=979, round_up_to=1),
    Fee("FINRA TAF", "US", date(2026, 10, 1)),
    Fee("FINRA TAF", "US", date(2027, 1, 1), per_share=1_950_000, side="sell", cap=979, round_up_to=1),
)
COMMISSION_RATE = 25_000
COMMISSION_MINIMUM: dict[Market, int] = {"CN": 500, "HK": 500, "US": 100}
SLIPPAGE = 100_000


_CHANGES = sorted({fee.since for fee in _FEES} | {since for _, since, _, _ in _BANDS})


def last_change(day: date) -> date:
    """Of any fee or daily limit. Tables are cached by it."""
    return _CHANGES[bisect_right(_CHANGES, day) - 1]


def fees(market: Market, day: date) -> tuple[Fee, ...]:
    return _fees(market, last_change(day))


@cache
def _fees(market: Market, day: date) -> tuple[Fee, ...]:
    commission = Fee("commission", market, _ALWAYS, COMMISSION_RATE, minimum=COMMISSION_MINIMUM[market])
    current = {fee.name: fee for fee in _FEES if fee.market == market and fee.since <= day}
    return (commission, *(fee for fee in current.values() if fee.rate or fee.per_share))


def bands(day: date) -> dict[Board, tuple[int, int]]:
    """For each board, the daily limit in per cent of an ordinary and of an ST stock."""
    return {board: (usual, st) for board, since, usual, st in _BANDS if since <= day}


def free_sessions(board: Board, listed: date) -> int:
    return next((count for name, since, count in _FREE_SESSIONS if name == board and since <= listed), 1)


def ticks(market: Market, day: date) -> tuple[tuple[int, int], ...]:
    return [table for since, table in _TICKS[market] if since <= day][-1]


def order_size(instrument: Instrument, board_lot: int | None) -> tuple[int, int]:
    """The smallest buy, and the step above it."""
    if instrument.market == "US":
        return 1, 1
    if instrument.market == "HK":
        return board_lot or ASSUMED_HK_LOT, board_lot or ASSUMED_HK_LOT
    if instrument.kind == "stock" and instrument.board in ("star", "beijing"):
        return 200 if instrument.board == "star" else 100, 1
    return 100, 100


def allows_same_day_sale(instrument: Instrument) -> bool:
    return instrument.market != "CN" or instrument.code.startswith(_SAME_DAY_FUNDS)
