"""The bundled strategies. A strategy is given one day's snapshot and names the columns to hold, best first."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from watchdesk.market.errors import BadInput
from watchdesk.market.opinion import Card
from watchdesk.quant.indicators import Grid
from watchdesk.quant.screen import Judge, ranks, screen, weighted
from watchdesk.quant.snapshot import Columns, Snapshot
from watchdesk.trading.limits import Limits

Parameters = Mapping[str, float]
Choose = Callable[[Snapshot, int, Parameters], Columns]


@dataclass(frozen=True)
class Strategy:
    name: str
    choose: Choose
    defaults: dict[str, float] = field(default_factory=dict)
    may_fork: Callable[[], bool] = lambda: True
    version: str = ""  # of its code: each one counts as another trial


def top(scores: Grid, allowed: Any, count: int) -> Columns:
    """The highest scores, with ties in the order of the symbols."""
    scores = np.where(allowed, np.fmax(scores, -np.inf), -np.inf)
    bar = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    leaders = (scores >= bar if bar > -np.inf else scores > bar).nonzero()[0]
    return leaders[(-scores[leaders]).argsort(kind="stable")[:count]]


def sessions_of(number: object, name: str) -> int:
    if not (isinstance(number, int | float) and 1 <= number <= 1000 and number % 1 == 0):
        raise BadInput(f"{name} is a whole number from 1 to 1000.")
    return int(number)


def momentum(snapshot: Snapshot, count: int, parameters: Parameters) -> Columns:
    return top(snapshot.change(sessions_of(parameters["lookback"], "lookback")), snapshot.eligible, count)


def ma_cross(snapshot: Snapshot, count: int, parameters: Parameters) -> Columns:
    """Those whose fast average is furthest above the slow one."""
    fast, slow = (sessions_of(parameters[name], name) for name in ("fast", "slow"))
    adjusted = snapshot.panel["adjusted"]
    spread = adjusted[-fast:].mean(axis=0) / adjusted[-slow:].mean(axis=0)
    return top(spread, snapshot.eligible & (spread > 1) & (len(adjusted) >= max(fast, slow)), count)


def value(snapshot: Snapshot, count: int, parameters: Parameters) -> Columns:
    """The lowest PE and PB among companies with a profit."""
    columns = np.flatnonzero(snapshot.eligible)
    found = snapshot.valuation(columns, needed=("pe", "pb"))
    cheapness = weighted({name: ranks(-found[name]) for name in ("pe", "pb")}, {"pe": 1, "pb": 1})
    return columns[top(cheapness, (found["pe"] > 0) & ~(found["pb"] <= 0), count)]


def screener(limits: Limits, judge: Judge | None = None) -> Strategy:
    def choose(snapshot: Snapshot, count: int, parameters: Parameters) -> Columns:
        watched = [each.symbol for each in screen(snapshot, limits, judge, count_market=False).chosen if not each.avoid]
        return np.array([snapshot.universe.panel.columns[symbol] for symbol in watched[:count]], dtype=np.intp)

    return Strategy("screen", choose)


def follow_card(card: Card) -> Strategy:
    """Buys after the first later close at its trigger, and sells after a close at its stop or target, or a horizon on."""

    def choose(snapshot: Snapshot, count: int, parameters: Parameters) -> Columns:
        panel = snapshot.panel
        column, first = panel.columns[card.instrument], bisect_left(panel.days, card.day.isoformat())
        adjusted = panel["adjusted"][first:, column]
        closes = (adjusted * card.close / adjusted[0])[1:]
        reached = np.flatnonzero(card.is_triggered_by(closes[: card.horizon]))
        since = closes[reached[0] :] if len(reached) else closes[:0]
        held = (
            0 < len(since) <= card.horizon and (card.stop or 0) < since.min() and since.max() < (card.target or np.inf)
        )
        return np.array([column] * bool(held), dtype=np.intp)

    return Strategy("card", choose, version=f"{card.instrument} {card.day}")


BUNDLED = {
    "momentum": Strategy("momentum", momentum, {"lookback": 20}),
    "ma-cross": Strategy("ma-cross", ma_cross, {"fast": 5, "slow": 20}),
    "value": Strategy("value", value),
}
