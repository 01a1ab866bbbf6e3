"""From an idea and a price to a legal quantity and a limit."""

from bisect import bisect_right
from dataclasses import replace
from datetime import date

import numpy as np

from watchdesk.market.instrument import parse
from watchdesk.market.money import PRICE_PER_CASH, to_price
from watchdesk.market.proposal import MAX_SHARES, Idea
from watchdesk.trading.risk import Case, full_cost
from watchdesk.trading.terms import Terms

TOLERANCE = 0.01  # how far the price may move against an order
STOP_FLOOR = 0.10  # the same for a stop-loss sale, which has to work in a falling market


def limit_price(idea: Idea, price: int, terms: Terms, day: date, band: tuple[int, int], *, is_stop: bool) -> int:
    """The worst price that the owner agrees to, on a tick and inside the day's `band`."""
    if idea.side == "buy":
        worst, side = min(round(price * (1 + TOLERANCE)), to_price(idea.entry_high or 1e9), band[1]), 1
    else:
        worst, side = (
            max(round(price * (1 - (STOP_FLOOR if is_stop else TOLERANCE))), to_price(idea.entry_low or 0), band[0]),
            -1,
        )
    tick = int(terms.tick(day, np.array([worst]))[0])
    return max(side * (side * worst // tick) * tick, tick)


def size(case: Case, weight: float) -> tuple[Case, bool]:
    """The case with the legal quantity that reaches a weight without passing it, and whether cash cut it short."""
    order, whole = case.order, case.whole
    pending = sum(each.signed_quantity for each in case.open_orders if each.symbol == order.symbol)
    gap = weight * whole.equity - whole.value(order.symbol) - pending * order.limit / PRICE_PER_CASH

    def sized(shares: float) -> Case:
        legal = int(case.terms.round_down(np.array([int(min(max(shares, 0), MAX_SHARES))]))[0])
        return replace(case, order=order.model_copy(update={"quantity": legal}))

    if not case.buying:
        free = case.position.shares - case.selling
        everything = replace(case, order=order.model_copy(update={"quantity": max(free, 0)}))
        return (everything if not weight else sized(min(-gap * PRICE_PER_CASH / case.price, free))), False
    wanted = sized(gap * PRICE_PER_CASH / order.limit).order.quantity
    others = [
        each
        for each in case.open_orders
        if (each.side, each.account, parse(each.symbol).currency) == ("buy", order.account, whole.currency)
    ]
    cash = case.account.cash.get(whole.currency, 0) - sum(full_cost(each, case.day) for each in others)
    affordable = bisect_right(range(wanted + 1), cash, key=lambda shares: full_cost(sized(shares).order, case.day)) - 1
    return sized(affordable), affordable < wanted
