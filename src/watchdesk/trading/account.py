"""What an account holds, and how the engine is asked about one of its instruments."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from watchdesk.market.instrument import Listing, parse
from watchdesk.market.money import to_price
from watchdesk.market.proposal import Order
from watchdesk.market.quote import Action, Quote
from watchdesk.market.rules import allows_same_day_sale
from watchdesk.trading.engine import Book, Orders, Outcome, Tape, step
from watchdesk.trading.terms import Terms


@dataclass(frozen=True)
class Position:
    symbol: str
    shares: int = 0
    cost: int = 0  # of all the shares, in hundredths
    stop: int = 0
    bought_on: date | None = None  # the latest purchase
    bought: int = 0  # shares bought on that day

    def locked_on(self, day: date) -> int:
        return self.bought if self.bought_on == day and not allows_same_day_sale(parse(self.symbol)) else 0


@dataclass(frozen=True)
class Holdings:
    account: str
    cash: dict[str, int] = field(default_factory=dict)
    positions: dict[str, Position] = field(default_factory=dict)

    def position(self, symbol: str) -> Position:
        return self.positions.get(symbol, Position(symbol))


@dataclass(frozen=True)
class Security:
    """One instrument as it stands now."""

    listing: Listing
    quote: Quote
    st: bool = False

    @property
    def terms(self) -> Terms:
        return Terms.of([self.listing])

    @property
    def price_limits(self) -> tuple[int, int]:
        before = np.array([to_price(self.quote.prev_close or 0)])
        down, up = self.terms.price_limits(self.quote.day, before, np.array([self.st]))
        return int(down[0]), int(up[0])


def step_one(
    position: Position, cash: int, security: Security, *, order: Order | None = None, action: Action | None = None
) -> Outcome:
    quote = security.quote
    held = (position.shares, position.locked_on(quote.day), position.cost, position.stop)
    prices = np.array([[to_price(quote.price)], [to_price(quote.prev_close or 0)]])
    flags = np.array([[security.st], [quote.suspended]])
    wanted = (order.signed_quantity, order.limit, position.stop) if order else (0, 0, 0)
    return step(
        Book(quote.day, cash, *np.array(held)[:, None]),
        security.terms,
        Tape(quote.day, prices[0], prices[1], flags[0], flags[1], [(0, action)] if action else ()),
        Orders(*np.array(wanted)[:, None]),
    )
