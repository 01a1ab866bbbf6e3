"""The owner's holdings and recent proposals. Every fact here is private."""

from dataclasses import dataclass
from datetime import datetime, timedelta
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
    as_of: dict[str, datetime]
    positions: list[Holding]
    totals: list[Total]


def _own(context: Context, symbol: str | None, measure: str, value: float, unit: str) -> Fact:
    now, source = context.view.now, f"{context.assignment.holdings.account} ledger"
    period = now.astimezone(context.voice.zone).date()
    return context.facts.add(symbol, measure, value, unit, period=period, known_at=now, source=source, private=True)


def holdings(context: Context) -> Portfolio:
    account, derive = context.assignment.holdings, context.facts.derive
    priced = sorted(moves(context, list(account.positions)), key=lambda move: -move.magnitude)
    values = {}
    for move in priced:
        shares = _own(context, move.symbol, "shares", account.positions[move.symbol].quantity, "shares")
        values[move.symbol] = derive(
            "value", shares.value * move.price.value, parse(move.symbol).currency, shares, move.price
        )
    totals = _totals(context, priced, values)
    wholes = _converted(context, totals) or {currency: total.value for currency, total in totals.items()}
    positions = []
    for move in priced:
        value, cost = values[move.symbol], account.positions[move.symbol].cost
        paid = _own(context, move.symbol, "cost", cost / CASH_SCALE, value.unit) if cost and cost > 0 else None
        whole = wholes.get(value.unit)
        weight = (
            derive("weight", value.value / whole.value, "fraction", value, whole) if whole and whole.value > 0 else None
        )
        positions.append(
            Holding(
                move.symbol, move, weight, paid and derive("gain", value.value / paid.value - 1, "change", value, paid)
            )
        )
    shown = [total for currency, total in totals.items() if any(value.unit == currency for value in values.values())]
    return Portfolio(account.account, account.as_of, positions, shown)


def _totals(context: Context, priced: list[Move], values: dict[str, Fact]) -> dict[str, Total]:
    """For each currency whose cash and prices are all known."""
    account, totals = context.assignment.holdings, {}
    for currency, balance in account.cash.items():
        symbols = [symbol for symbol in account.positions if parse(symbol).currency == currency]
        if all(symbol in values for symbol in symbols):
            group = [move for move in priced if move.symbol in symbols]
            cash, parts = (
                _own(context, None, "cash", balance / CASH_SCALE, currency),
                [values[move.symbol] for move in group],
            )
            total = context.facts.derive(
                "account_value", cash.value + sum(part.value for part in parts), currency, cash, *parts
            )
            totals[currency] = Total(total, _day_result(context, total, group, parts) if group else None)
    return totals


def _converted(context: Context, totals: dict[str, Total]) -> dict[str, Fact]:
    """The whole account in each currency, as risk sees it when there are dated rates."""
    account, rows = context.assignment.holdings, context.view.dollar_rates()
    needed = {*account.cash, *(parse(symbol).currency for symbol in account.positions)}
    if len(needed) < 2 or needed - set(totals) or needed - {"USD", *rows}:
        return {}
    rates = {
        name: context.stored_fact(None, row, measure=row["subject"]) for name, row in rows.items() if name in needed
    }
    per_dollar = {"USD": 1.0} | {name: rate.value for name, rate in rates.items()}
    dollars = sum(total.value.value / per_dollar[name] for name, total in totals.items())
    parents = [*(total.value for total in totals.values()), *rates.values()]
    return {name: context.facts.derive("account_value", dollars * per_dollar[name], name, *parents) for name in totals}


def _day_result(context: Context, total: Fact, group: list[Move], values: list[Fact]) -> Fact | None:
    """Left out when a price is old or shares were bought that day, since it would then be wrong."""
    positions = context.assignment.holdings.positions
    changes = [
        move.change
        for move in group
        if move.change and not move.stale and not positions[move.symbol].bought_since(move.day)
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
