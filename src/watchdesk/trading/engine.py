"""The one matching engine. Paper accounts and backtests differ only in who confirms and where the book lives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import IntEnum
from fractions import Fraction

import numpy as np

from watchdesk.market import rules
from watchdesk.market.money import PRICE_PER_CASH, to_price
from watchdesk.market.quote import Action
from watchdesk.market.rules import RATE_SCALE, Fee
from watchdesk.trading.terms import Bools, Ints, Terms


class Refusal(IntEnum):
    """Why an order did not fill. The lower-case name is its reason code."""

    NONE = 0
    NO_PRICE = 1
    SUSPENDED = 2
    ODD_QUANTITY = 3
    NOT_HELD = 4
    T_PLUS_ONE = 5
    LIMIT_UP = 6
    LIMIT_DOWN = 7
    BEYOND_LIMIT = 8
    NO_CASH = 9


@dataclass(frozen=True)
class Book:
    """One currency's cash, and an entry for each instrument."""

    day: date
    cash: int
    shares: Ints
    locked: Ints  # bought on `day` and not yet saleable
    cost: Ints  # of all the shares, fees included
    stop: Ints  # 0 for none


@dataclass(frozen=True)
class Tape:
    """The market at one instant. A price of 0 is a missing one."""

    day: date
    price: Ints
    prev_close: Ints
    st: Bools
    suspended: Bools
    actions: Sequence[tuple[int, Action]] = ()  # not yet in the book, with their instruments' positions


@dataclass(frozen=True)
class Orders:
    quantity: Ints  # positive to buy, negative to sell, 0 for no order
    limit: Ints  # 0 for none
    stop: Ints  # set when a buy fills


@dataclass(frozen=True)
class Outcome:
    book: Book
    filled: Ints
    price: Ints
    fees: Ints
    refusal: Ints
    stopped: Bools


def step(book: Book, terms: Terms, tape: Tape, orders: Orders) -> Outcome:
    """Apply corporate actions, release yesterday's buys, fill orders with fees, and report stops that are hit."""
    if tape.day > book.day:
        book = replace(book, day=tape.day, locked=np.zeros_like(book.locked))
    for position, action in tape.actions:
        book = _apply(book, position, action, int(tape.prev_close[position] or tape.price[position]))
    price, refusal = _match(book, terms, tape, orders)
    filled = np.where(refusal == Refusal.NONE, orders.quantity, 0)
    value = (np.abs(filled) * price + PRICE_PER_CASH // 2) // PRICE_PER_CASH
    fees = charge(rules.fees(terms.market, tape.day), filled, value, terms.fund)
    flow = -np.sign(filled) * value - fees
    if unpaid := _unaffordable(book.cash, flow):
        refusal[unpaid] = Refusal.NO_CASH
        filled[unpaid] = fees[unpaid] = flow[unpaid] = 0
    book = _settle(book, terms, filled, flow, orders.stop)
    stopped = (book.shares > 0) & (tape.price > 0) & (tape.price <= book.stop)
    return Outcome(book, filled, price, fees, refusal, stopped)


def _apply(book: Book, position: int, action: Action, ex_price: int) -> Book:
    """A factor with no cause on record is a reinvestment: more shares, the same value."""
    explained = action.split or action.dividend
    ratio = Fraction(action.share_ratio if explained else action.factor).limit_denominator(10**6)
    shares, cost, stop, held = book.shares.copy(), book.cost.copy(), book.stop.copy(), int(book.shares[position])
    shares[position], fraction = divmod(held * ratio, 1)
    cash = round((held * to_price(action.dividend or 0) + fraction * ex_price) / PRICE_PER_CASH)
    cost[position] = cost[position] - cash if shares[position] else 0
    stop[position] = round(int(stop[position]) / Fraction(action.factor))
    return replace(book, cash=book.cash + cash, shares=shares, cost=cost, stop=stop)


def _match(book: Book, terms: Terms, tape: Tape, orders: Orders) -> tuple[Ints, Ints]:
    quantity, side = orders.quantity, np.sign(orders.quantity)
    down, up = terms.price_limits(tape.day, tape.prev_close, tape.st)
    tick = terms.tick(tape.day, tape.price)
    slipped = tape.price + side * (tape.price * rules.SLIPPAGE // RATE_SCALE)
    price = np.minimum(np.maximum((slipped + tick // 2) // tick * tick, down), up)
    limited = orders.limit > 0
    price = np.where(limited & (side * (price - orders.limit) > 0), orders.limit, price)
    checks = (
        (Refusal.BEYOND_LIMIT, limited & (side * (tape.price - orders.limit) > 0)),
        (Refusal.LIMIT_DOWN, (side < 0) & (tape.price <= down)),
        (Refusal.LIMIT_UP, (side > 0) & (tape.price >= up)),
        (Refusal.T_PLUS_ONE, -quantity > book.shares - book.locked),
        (Refusal.ODD_QUANTITY, ~terms.is_legal(quantity, book.shares)),
        (Refusal.NOT_HELD, -quantity > book.shares),
        (Refusal.SUSPENDED, tape.suspended),
        (Refusal.NO_PRICE, (tape.price <= 0) | ((tape.prev_close <= 0) & (terms.market == "CN"))),
    )
    refusal = np.zeros_like(quantity)
    for code, applies in checks:  # the later check is the more basic, and wins
        refusal[applies] = code
    return price, refusal * (side != 0)


def charge(fees: Sequence[Fee], quantity: Ints, value: Ints, fund: Bools) -> Ints:
    total = np.zeros_like(value)
    for fee in fees:
        exact = value * fee.rate + np.abs(quantity) * fee.per_share if fee.per_share else value * fee.rate
        if fee.round_up_to:
            amount = -(-exact // (RATE_SCALE * fee.round_up_to)) * fee.round_up_to
        else:
            amount = (exact + RATE_SCALE // 2) // RATE_SCALE
        amount = np.minimum(np.maximum(amount, fee.minimum), fee.cap) if fee.cap else np.maximum(amount, fee.minimum)
        due = quantity < 0 if fee.side == "sell" else quantity != 0
        total += amount * (due if fee.on_funds else due & ~fund)
    return total


def _unaffordable(cash: int, flow: Ints) -> list[int]:
    """Sales pay first; then buys are taken in order while cash lasts."""
    if cash + flow.sum() >= 0:
        return []
    cash, unpaid = cash + int(flow[flow > 0].sum()), []
    for position in np.flatnonzero(flow < 0).tolist():
        if cash + flow[position] >= 0:
            cash += int(flow[position])
        else:
            unpaid.append(position)
    return unpaid


def _settle(book: Book, terms: Terms, filled: Ints, flow: Ints, stop: Ints) -> Book:
    bought, sold = filled > 0, np.maximum(-filled, 0)
    # Split so that cost times shares cannot overflow.
    each, rest = np.divmod(book.cost, np.maximum(book.shares, 1))
    released = each * sold + rest * sold // np.maximum(book.shares, 1)
    shares = book.shares + filled
    return Book(
        book.day,
        book.cash + int(flow.sum()),
        shares,
        book.locked + filled * (bought & ~terms.same_day_sale),
        book.cost - released - flow * bought,
        np.where(bought, stop, book.stop) * (shares > 0),
    )
