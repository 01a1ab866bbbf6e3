"""The paper account: the matching engine, with its book in the ledger."""

from dataclasses import dataclass, replace
from datetime import timedelta

from watchdesk.action.ledger import Ledger
from watchdesk.market.instrument import parse
from watchdesk.market.proposal import Order
from watchdesk.market.quote import Action, Quote
from watchdesk.perception.view import View
from watchdesk.trading.account import Holdings, Position, Security, step_one
from watchdesk.trading.engine import Outcome, Refusal

STARTING_CASH = {"CNY": 100_000_000, "HKD": 100_000_000, "USD": 10_000_000}


@dataclass(frozen=True)
class Fill:
    quantity: int
    price: int
    fees: int


def security(view: View, quote: Quote) -> Security:
    return Security(view.listing(quote.symbol), quote, view.is_st(quote.symbol))


class PaperAccount:
    def __init__(self, ledger: Ledger, view: View) -> None:
        self.ledger, self.view = ledger, view

    def holdings(self) -> Holdings:
        booked = self.ledger.holdings()
        return replace(booked, cash={name: start + booked.cash.get(name, 0) for name, start in STARTING_CASH.items()})

    def execute(self, order_id: str, order: Order, quote: Quote) -> Fill | Refusal:
        """Try to fill a confirmed order. Asking again after a fill gives the same fill."""
        if self.ledger.entry(order_id) is None:
            holdings, currency = self.holdings(), parse(order.symbol).currency
            position, cash = holdings.position(order.symbol), holdings.cash[currency]
            outcome = step_one(position, cash, security(self.view, quote), order=order)
            if outcome.refusal[0]:
                return Refusal(outcome.refusal[0])
            amounts = _changes(position, cash, outcome) | {"price": int(outcome.price[0]), "fees": int(outcome.fees[0])}
            self.ledger.book(order_id, order.side, quote.day, currency, order.symbol, **amounts)
        entry = self.ledger.entry(order_id)
        assert entry
        return Fill(abs(entry["shares"]), entry["price"], entry["fees"])

    def apply_actions(self) -> list[tuple[Action, dict[str, int]]]:
        """Book each split and dividend once its day's price is in, so that shares and price always match."""
        applied = []
        for symbol, quote in self.view.quotes(self.holdings().positions).items():
            for action in self.view.actions([symbol], self.ledger.first_day(symbol) + timedelta(days=1)):
                if action.day <= quote.day and not self.ledger.entry(key := f"action:{symbol}:{action.day}"):
                    applied.append((action, self._apply(key, action, quote)))
        return [(action, changes) for action, changes in applied if changes["shares"] or changes["cash"]]

    def _apply(self, key: str, action: Action, quote: Quote) -> dict[str, int]:
        entitled = self.ledger.holdings(before=action.day).position(action.symbol)
        current = self.holdings().position(action.symbol)
        changes = _changes(entitled, 0, step_one(entitled, 0, security(self.view, quote), action=action))
        if current.bought_on and current.bought_on >= action.day:
            changes["stop"] = current.stop  # it was set from a price that was already ex-rights
        kind = "split" if action.split else "dividend" if action.dividend else "reinvestment"
        self.ledger.book(key, kind, action.day, parse(action.symbol).currency, action.symbol, **changes)
        return changes


def _changes(position: Position, cash: int, outcome: Outcome) -> dict[str, int]:
    book = outcome.book
    return {
        "shares": int(book.shares[0]) - position.shares,
        "cash": book.cash - cash,
        "cost": int(book.cost[0]) - position.cost,
        "stop": int(book.stop[0]),
    }
