"""Risk rules. Each is one small function that gives a reason to refuse an order, or None."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from watchdesk.market.errors import Reason, because
from watchdesk.market.instrument import CURRENCY, parse
from watchdesk.market.money import worth
from watchdesk.market.proposal import Order
from watchdesk.trading.account import Holdings
from watchdesk.trading.terms import Terms
from watchdesk.workspace.fields import Share
from watchdesk.workspace.yamlfile import Strict


class Limits(Strict):
    """risk.yaml."""

    max_single_position: Share = 0.15


@dataclass(frozen=True)
class Case:
    order: Order
    terms: Terms
    limits: Limits
    holdings: Holdings
    prices: Mapping[str, int]  # of the order's instrument and of everything held
    open_orders: Sequence[Order]

    @property
    def currency(self) -> str:
        return parse(self.order.symbol).currency

    @property
    def held(self) -> list[str]:
        return [symbol for symbol in self.holdings.positions if parse(symbol).currency == self.currency]

    @property
    def equity(self) -> int:
        stock = sum(worth(self.holdings.positions[symbol].shares, self.prices[symbol]) for symbol in self.held)
        return self.holdings.cash.get(self.currency, 0) + stock

    def committed(self, side: str) -> list[Order]:
        """This order and the open ones on the same side, in its currency."""
        orders = (self.order, *self.open_orders)
        return [order for order in orders if order.side == side and parse(order.symbol).currency == self.currency]


def tradable(case: Case) -> Reason | None:
    instrument = parse(case.order.symbol)
    if instrument.kind == "index" or instrument.currency != CURRENCY[instrument.market]:
        return because("not_tradable", symbol=instrument.symbol)
    return None


def priced(case: Case) -> Reason | None:
    needed = [case.order.symbol, *(case.held if case.order.side == "buy" else ())]
    return next((because("no_price", symbol=symbol) for symbol in needed if symbol not in case.prices), None)


def legal_quantity(case: Case) -> Reason | None:
    held = case.holdings.position(case.order.symbol).shares
    if case.terms.is_legal(np.array([case.order.signed_quantity]), np.array([held]))[0]:
        return None
    return because("lot_size", minimum=int(case.terms.minimum[0]), lot=int(case.terms.lot[0]))


def enough_shares(case: Case) -> Reason | None:
    held = case.holdings.position(case.order.symbol).shares
    selling = sum(order.quantity for order in case.committed("sell") if order.symbol == case.order.symbol)
    return (
        because("short_of_shares", held=held, selling=selling) if case.order.side == "sell" and selling > held else None
    )


def enough_cash(case: Case) -> Reason | None:
    cash = case.holdings.cash.get(case.currency, 0)
    needed = sum(worth(order.quantity, order.limit) for order in case.committed("buy"))
    if case.order.side == "buy" and needed > cash:
        return because("short_of_cash", needed=needed, cash=cash, currency=case.currency)
    return None


def position_limit(case: Case) -> Reason | None:
    if case.order.side == "sell":
        return None
    symbol = case.order.symbol
    buying = sum(worth(order.quantity, order.limit) for order in case.committed("buy") if order.symbol == symbol)
    weight = (worth(case.holdings.position(symbol).shares, case.prices[symbol]) + buying) / max(case.equity, 1)
    limit = case.limits.max_single_position
    return because("max_single_position", weight=weight, limit=limit) if weight > limit else None


Rule = Callable[[Case], Reason | None]
PRECONDITIONS: tuple[Rule, ...] = (tradable, priced)
RULES: tuple[Rule, ...] = (legal_quantity, enough_shares, enough_cash, position_limit)


def assess(case: Case) -> list[Reason]:
    """Every reason to refuse. None means that the order passes."""
    for rule in PRECONDITIONS:
        if reason := rule(case):
            return [reason]
    return [reason for rule in RULES if (reason := rule(case))]
