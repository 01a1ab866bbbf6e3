"""The owner's holdings and recent proposals. Every fact here is private."""

from dataclasses import dataclass
from datetime import timedelta
from math import prod

from watchdesk.cognition.assignment import Trade
from watchdesk.cognition.context import Context
from watchdesk.cognition.datasets.moves import Move, moves, price_facts
from watchdesk.market.calendar import calendar
from watchdesk.market.fact import Fact
from watchdesk.market.instrument import market_of, parse
from watchdesk.market.money import CASH_SCALE, PRICE_SCALE


@dataclass(frozen=True)
class Holding:
    symbol: str
    move: Move
    weight: Fact | None
    gain: Fact | None


@dataclass(frozen=True)
class Total:
    value: Fact
    today: Fact | None


@dataclass(frozen=True)
class Portfolio:
    account: str
    positions: list[Holding]
    totals: list[Total]


def _own(context: Context, symbol: str | None, measure: str, value: float, unit: str) -> Fact:
    now, source = context.view.now, f"{context.assignment.holdings.account} ledger"
    period = now.astimezone(context.voice.zone).date()
    return context.facts.add(symbol, measure, value, unit, period=period, known_at=now, source=source, private=True)


def holdings(context: Context) -> Portfolio:
    account, derive = context.assignment.holdings, context.facts.derive
    priced = sorted(moves(context, list(account.positions)), key=lambda move: -move.magnitude)
    portfolio = Portfolio(account.account, [], [])
    for currency in sorted({parse(move.symbol).currency for move in priced}):
        group = [move for move in priced if parse(move.symbol).currency == currency]
        shares = [
            _own(context, move.symbol, "shares", account.positions[move.symbol].shares, "shares") for move in group
        ]
        values = [
            derive("value", n.value * move.price.value, currency, n, move.price)
            for n, move in zip(shares, group, strict=True)
        ]
        total = None
        if len(group) == sum(parse(symbol).currency == currency for symbol in account.positions):
            cash = _own(context, None, "cash", account.cash.get(currency, 0) / CASH_SCALE, currency)
            total = derive("account_value", cash.value + sum(value.value for value in values), currency, cash, *values)
            portfolio.totals.append(Total(total, _day_result(context, total, group, values)))
        for move, value in zip(group, values, strict=True):
            cost = _own(context, move.symbol, "cost", account.positions[move.symbol].cost / CASH_SCALE, currency)
            weight = derive("weight", value.value / total.value, "fraction", value, total) if total else None
            gain = derive("gain", value.value / cost.value - 1, "change", value, cost) if cost.value > 0 else None
            portfolio.positions.append(Holding(move.symbol, move, weight, gain))
    return portfolio


def _day_result(context: Context, total: Fact, group: list[Move], values: list[Fact]) -> Fact | None:
    """Left out when a price is old or shares were bought that day, since it would then be wrong."""
    positions = context.assignment.holdings.positions
    changes = [
        move.change for move in group if move.change and not move.stale and positions[move.symbol].bought_on != move.day
    ]
    if len(changes) < len(group):
        return None
    result = sum(value.value * change.value / (1 + change.value) for value, change in zip(values, changes, strict=True))
    return context.facts.derive("day_profit_or_loss", result, total.unit, total, *changes, period=group[0].day)


@dataclass(frozen=True)
class Call:
    trade: Trade
    quantity: Fact
    since_fill: Fact | None


def proposals(context: Context) -> list[Call]:
    calls = []
    for trade in context.assignment.trades:
        symbol, since_fill = trade.order.symbol, None
        if trade.fill_price and (quote := context.view.quotes([symbol]).get(symbol)):
            price, _ = price_facts(context, quote)
            filled_on = calendar(market_of(symbol)).day_of(trade.at)
            actions = context.view.actions([symbol], filled_on + timedelta(days=1))
            factor = prod(action.factor for action in actions if action.day <= quote.day)
            fill = _own(context, symbol, "adjusted_fill_price", trade.fill_price / PRICE_SCALE / factor, price.unit)
            since_fill = context.facts.derive("since_fill", price.value / fill.value - 1, "change", price, fill)
        calls.append(Call(trade, _own(context, symbol, "order_shares", trade.order.quantity, "shares"), since_fill))
    return calls
