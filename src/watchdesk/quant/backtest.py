"""Backtests: a signal at one close trades in the next session, through the engine and limits of paper trading."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from watchdesk import trading
from watchdesk.market.calendar import calendar
from watchdesk.market.clock import SetClock, moment
from watchdesk.market.errors import NoData
from watchdesk.market.money import CASH_SCALE, PRICE_PER_CASH, PRICE_SCALE
from watchdesk.market.quote import Action
from watchdesk.quant.indicators import Grid
from watchdesk.quant.snapshot import Columns, Snapshot, Universe
from watchdesk.quant.strategies import Parameters, Strategy
from watchdesk.trading.engine import Book, Orders, Outcome, Tape
from watchdesk.trading.limits import Limits
from watchdesk.trading.terms import Ints, Terms

Rebalance = Literal["daily", "weekly", "monthly"] | int  # or a number of sessions
GONE = 60  # sessions with no bar, after which a holding is taken to be delisted
_NEAR_LIMIT = 0.003  # adjusted prices cannot be rounded as the exchange did, so this near to a limit counts as at it


@dataclass(frozen=True)
class Setup:
    start: date
    limits: Limits | None  # None, with `flat_fee`, turns every limit and exchange rule off
    top: int = 10
    rebalance: Rebalance = "weekly"
    fill: Literal["open", "close"] = "open"
    cash: float = 1_000_000
    invested: float = 0.98  # at most; the rest pays fees and slippage
    flat_fee: float | None = None


class Trade(NamedTuple):
    date: str
    symbol: str
    side: str
    quantity: int
    price: float
    fees: float
    profit: float | None  # of a sale, over its average cost
    cause: str  # signal, stop or delisting


@dataclass
class Result:
    days: list[str]
    equity: Grid
    symbols: list[str]
    fills: list[tuple[int, Columns, Ints, Ints, Ints, Ints, Ints]] = field(default_factory=list)
    refused: int = 0

    @property
    def trades(self) -> list[Trade]:
        """Built only when asked for: a sweep needs just the equity."""
        trades = []
        for row, *arrays in self.fills:
            for column, shares, price, fees, released, cause in zip(*(array.tolist() for array in arrays), strict=True):
                if shares:
                    profit = (-shares * price / PRICE_PER_CASH - fees - released) / CASH_SCALE if shares < 0 else None
                    side, why = "buy" if shares > 0 else "sell", ("signal", "signal", "stop", "delisting")[cause]
                    trades.append(
                        Trade(
                            self.days[row],
                            self.symbols[column],
                            side,
                            abs(shares),
                            price / PRICE_SCALE,
                            fees / CASH_SCALE,
                            profit,
                            why,
                        )
                    )
        return trades


_DROPPED, _STOPPED, _DELISTED = 1, 2, 3  # why a position is on its way out


class Backtest:
    """Only held and chosen names are ever touched, and the days between two events are valued in one operation."""

    def __init__(self, universe: Universe, clock: SetClock, setup: Setup) -> None:
        """`clock` is that of the universe's view. It is wound back, and then moved from signal to signal."""
        self.universe, self.clock, self.setup, self.panel = universe, clock, setup, universe.panel
        self.first = bisect_left(self.panel.days, setup.start.isoformat())
        if self.panel.length - self.first < 2:
            raise NoData(f"Fewer than two sessions of {universe.market} bars are stored in that range.")
        listings, limits = universe.listings, setup.limits
        self._terms = Terms.of(listings) if setup.flat_fee is None else Terms.flat(len(listings), setup.flat_fee)
        self._delisted = np.array([bisect_left(self.panel.days, row.delisted or "9") for row in listings])
        self._banned = np.array(
            [
                bool(limits and limits.blacklist and limits.blacklists(row.symbol, [row.name or "", row.name_en or ""]))
                for row in listings
            ]
        )
        total, single = (limits.max_total_position, limits.max_single_position) if limits else (1, 1)
        self._weight = min(min(setup.invested, total) / setup.top, single)
        self._end, self._dates = clock.instant, list(map(date.fromisoformat, self.panel.days))
        if universe.index and not self._has_members():
            raise NoData(f"The members of {universe.index} on {self._dates[self.first]} are not stored. Start later.")
        self._fields = {
            name: self.panel[name] for name in (setup.fill, "mark", "prev_close", "traded", "st", "scale", "idle")
        }

    def _has_members(self) -> bool:
        with self._rewound():
            self._wind_to(self.first)
            return bool(self.universe.members().any())

    @contextmanager
    def _rewound(self) -> Iterator[None]:
        self.universe.forget()
        try:
            yield
        finally:
            self.clock.instant = self._end

    def _wind_to(self, row: int) -> None:
        self.clock.instant = moment(calendar(self.universe.market).closing_stamp(self.panel.days[row]))

    def signal_rows(self) -> list[int]:
        """The first session, and then the last of each week or month by the calendar."""
        every, rows = self.setup.rebalance, range(self.first, self.panel.length - 1)
        if isinstance(every, int) or every == "daily":
            return list(rows[:: 1 if isinstance(every, str) else every])
        period = [day.isocalendar()[:2] if every == "weekly" else (day.year, day.month) for day in self._dates]
        return [row for row in rows if row == self.first or period[row] != period[row + 1]]

    def signals(self, strategy: Strategy, parameters: Parameters, rows: Sequence[int]) -> dict[int, Columns]:
        chosen = {}
        with self._rewound():
            for row in rows:
                self._wind_to(row)
                chosen[row] = strategy.choose(Snapshot(self.universe, row + 1), self.setup.top, parameters)
        return chosen

    def run(self, strategy: Strategy, parameters: Parameters) -> Result:
        signals, count, length = (
            self.signals(strategy, parameters, self.signal_rows()),
            len(self.panel.symbols),
            self.panel.length,
        )
        self._cash, self._held = round(self.setup.cash * CASH_SCALE), np.zeros(0, dtype=np.intp)
        # For every symbol: shares, cost, stop, the row of the last purchase, and why it is on its way out.
        self._state = np.zeros((5, count), dtype=np.int64)
        self._result = Result(self.panel.days, np.empty(length), self.panel.symbols)
        row = self.first
        for until in [*(signal + 1 for signal in signals), length]:
            while (row := self._hold(row, until)) < until:
                self._trade(row, None)
            if until < length:
                self._trade(until, signals[until - 1])
        result = self._result
        result.fills = [(row - self.first, *rest) for row, *rest in result.fills]  # type: ignore[misc]
        return Result(
            result.days[self.first :], result.equity[self.first :], result.symbols, result.fills, result.refused
        )

    def _hold(self, row: int, until: int) -> int:
        """Value the book at each close from `row` on. Returns the first later row on which there is something to do."""
        held, fields = self._held, self._fields
        shares, _, stop, _, leaving = self._state[:, held]
        marks, scales = fields["mark"][row:until].take(held, axis=1), fields["scale"][row:until].take(held, axis=1)
        stopped = marks * PRICE_SCALE <= stop
        gone = (self._delisted[held] < until) | (fields["idle"][until - 1].take(held) >= GONE)
        end = until
        if (stopped.any(axis=0) | (scales[0] != scales[-1]) | gone | (leaving > 0)).any():
            gone = (self._delisted[held] <= np.arange(row, until)[:, None]) | (
                fields["idle"][row:until].take(held, axis=1) >= GONE
            )
            at_close = (stopped | gone | (leaving > 0)).any(axis=1)
            at_close[:-1] |= (scales[1:] != scales[:-1]).any(axis=1)
            last = int(at_close.argmax()) if at_close.any() else len(marks) - 1
            end = row + last + 1
            self._state[4, held] = np.where(gone[last], _DELISTED, np.where(stopped[last], _STOPPED, leaving))
        self._result.equity[row:end] = marks[: end - row] @ shares + self._cash / CASH_SCALE
        return end

    def _tape(self, row: int, columns: Columns, shares: Ints) -> tuple[Tape, Ints]:
        """The market at the fill, and a price to value each holding at even if it is not trading."""
        fields, scale = self._fields, self._fields["scale"]
        traded, before = fields["traded"][row].take(columns), fields["prev_close"][row].take(columns)
        prices = np.fmax(np.array([fields[self.setup.fill][row].take(columns), before]) * PRICE_SCALE + 0.5, 0).astype(
            np.int64
        )
        actions = [
            (int(at), self._action(row, columns[at]))
            for at in ((scale[row].take(columns) != scale[row - 1].take(columns)) & (shares > 0)).nonzero()[0]
        ]
        tape = Tape(self._dates[row], prices[0], prices[1], fields["st"][row].take(columns), ~traded, actions)
        return tape, np.where(prices[0] > 0, prices[0], prices[1])

    def _action(self, row: int, column: int) -> Action:
        symbol, day, scale = self.panel.symbols[column], self._dates[row], self._fields["scale"]
        recorded = (action for action in self.universe.view.actions([symbol], day) if action.day == day)
        return next(recorded, Action(symbol, day, scale[row, column] / scale[row - 1, column]))

    def _trade(self, row: int, picks: Columns | None) -> None:
        # Picks come first, best first, since buys are paid for in order.
        chosen = [] if picks is None else picks.tolist()
        columns = np.array(list(dict.fromkeys(chosen + self._held.tolist())), dtype=np.intp)
        if not len(columns):
            return
        shares, cost, stop, bought, leaving = self._state[:, columns]
        terms, none = self._terms.take(columns), np.zeros(len(columns), dtype=np.int64)
        (tape, value), book = (
            self._tape(row, columns, shares),
            Book(self._dates[row], self._cash, shares, none, cost, stop),
        )
        if tape.actions:
            book = trading.step(book, terms, tape, Orders(none, none, none)).book
            tape = tape._replace(actions=())
        if picks is not None:
            leaving[: len(chosen)] *= leaving[: len(chosen)] != _DROPPED
            leaving[len(chosen) :] = np.maximum(leaving[len(chosen) :], _DROPPED)
        quantity = self._orders(row, columns, book, terms, tape, value, len(chosen), bought, leaving)
        if self.setup.flat_fee is None and not (exact := self.panel.as_traded.take(columns)).all():
            shaded = tape.prev_close * (1 - _NEAR_LIMIT * np.sign(quantity) * ~exact)
            tape = tape._replace(prev_close=shaded.astype(np.int64))
        outcome = trading.step(book, terms, tape, Orders(quantity, none, none))
        self._keep(row, columns, book, outcome, value, bought, leaving)

    def _orders(
        self,
        row: int,
        columns: Columns,
        book: Book,
        terms: Terms,
        tape: Tape,
        value: Ints,
        picks: int,
        bought: Ints,
        leaving: Ints,
    ) -> Ints:
        """Equal weights within the position limits; no buy that the blacklist or the day's loss forbids; no sale
        within the holding period, unless the stop is hit."""
        limits, shares, worth = self.setup.limits, book.shares, int(book.shares @ value)
        equity = book.cash * PRICE_PER_CASH + worth
        target = shares * (leaving == 0)
        target[:picks] = int(equity * self._weight) // np.maximum(value[:picks], 1) * (leaving[:picks] == 0)
        gap = target - shares
        sized = terms.round_down(np.abs(gap))
        sales = np.where(target == 0, shares, sized) * (gap < 0)
        buys = sized * (gap > 0)
        if limits:
            sales *= (row - bought >= limits.min_holding_days) | (leaving >= _STOPPED)
            at_open = int(shares @ tape.prev_close)
            losing = at_open - worth >= limits.max_daily_loss * (equity - worth + at_open)
            buys *= ~(self._banned.take(columns) | (tape.st & (not limits.allow_st)) | losing)
            stuck = int((shares - sales * ~tape.suspended) @ value)
            buys *= (buys * value).cumsum() <= limits.max_total_position * equity - stuck
        return np.asarray(buys - sales)

    def _keep(
        self, row: int, columns: Columns, before: Book, outcome: Outcome, value: Ints, bought: Ints, leaving: Ints
    ) -> None:
        book, filled, price, limits = outcome.book, outcome.filled, outcome.price, self.setup.limits
        shares, cost, self._cash, stop = book.shares, book.cost, book.cash, book.stop
        if (delisted := (leaving == _DELISTED) & (shares > 0)).any():  # settled at the last price, with no market
            self._cash += int((shares * delisted) @ value) // PRICE_PER_CASH
            filled, price = filled - shares * delisted, np.where(delisted, value, price)
            shares, cost = shares * ~delisted, cost * ~delisted
        if limits:
            floor = (price * (1 - limits.stop_loss_ratio)).astype(np.int64)
            stop = np.where(filled > 0, (stop * before.shares + floor * filled) // np.maximum(shares, 1), stop)
        self._state[:, columns] = (shares, cost, stop, np.where(filled > 0, row, bought), leaving * (shares > 0))
        self._held = columns[shares > 0]
        self._result.fills.append((row, columns, filled, price, outcome.fees, before.cost - cost, leaving))
        self._result.refused += int(np.count_nonzero(outcome.refusal))
