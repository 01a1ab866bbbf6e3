"""The screener's result, as facts."""

from dataclasses import dataclass
from datetime import date

from watchdesk.cognition.context import Context
from watchdesk.market.calendar import calendar
from watchdesk.market.errors import NoData
from watchdesk.market.fact import Fact
from watchdesk.market.instrument import MARKETS, Market, market_of, parse
from watchdesk.perception.names import Names
from watchdesk.quant.screen import Candidate, Judge, Screen, screen
from watchdesk.quant.snapshot import Snapshot, Universe

FEWEST_FOR_A_MARKET = 50  # with fewer stored, the nightly job would only rank the watchlist
_UNITS = {"money_flow": "change", "news_tone": "number", "volatility": "fraction", "pe": "times", "pb": "times"}
_UNITS |= dict.fromkeys(("roe", "gross_margin", "debt_to_assets"), "fraction")
_SHOWN_AS = {"earnings_yield": "pe", "book_yield": "pb"}


@dataclass(frozen=True)
class Pick:
    symbol: str
    score: Fact
    parts: dict[str, Fact]
    reason: str
    avoid: bool


@dataclass(frozen=True)
class Screened:
    market: Market
    result: Screen
    picks: list[Pick]
    stale: bool


def members(context: Context) -> list[str]:
    """The universe that was asked for, or else the one in the settings."""
    words = context.assignment.payload.get("universe") or context.assignment.settings.screen.universe
    names = Names(context.view)
    return [
        symbol
        for word in words
        if word != "all"
        for symbol in (context.assignment.watchlist if word == "watchlist" else [names.resolve(word)])
    ]


def universes(context: Context) -> list[Universe]:
    """Those of the named markets, or else of every market that has enough stocks in the store."""
    assignment, named = context.assignment, members(context)
    asked: list[Market] = [assignment.payload["market"]] if assignment.payload.get("market") else []
    markets = asked or list(dict.fromkeys(map(market_of, named))) or list(assignment.markets or MARKETS)
    if asked or named:
        return [
            Universe(context.view, market, [name for name in named if market_of(name) == market]) for market in markets
        ]
    stored = {
        market: sum(parse(name).kind == "stock" for name in panel.symbols)
        for market in markets
        if (panel := context.view.panel(market)).length
    }
    if not (
        enough := [
            market for market, count in stored.items() if count >= (FEWEST_FOR_A_MARKET if assignment.markets else 1)
        ]
    ):
        raise NoData(context.voice.say("screen_needs_market"))
    return [Universe(context.view, market) for market in sorted(enough, key=lambda market: -stored[market])]


def factor_fact(context: Context, symbol: str, name: str, value: float, day: str) -> Fact:
    known_at = calendar(market_of(symbol)).hours(date.fromisoformat(day)).close
    return context.facts.add(
        symbol, name, value, _UNITS.get(name, "change"), period=day, known_at=known_at, source="daily snapshot"
    )


def _pick(context: Context, candidate: Candidate, day: str) -> Pick:
    say, symbol = context.voice.say, candidate.symbol

    def score(name: str, value: float) -> Fact:
        return context.facts.add(symbol, name, value, "score", period=day, known_at=context.view.now, source="screener")

    shown = [_SHOWN_AS.get(name, name) for name in candidate.strengths]
    strengths = [
        f"{say(f'factor_{name}')} {factor_fact(context, symbol, name, candidate.values[name], day)}" for name in shown
    ]
    warnings = list(map(context.voice.explain, candidate.warnings))
    reason = context.voice.join(warnings if candidate.avoid else strengths)
    reason += say("but", warnings=warnings) if warnings and not candidate.avoid else ""
    parts = {name: score(f"{name}_score", value) for name, value in candidate.parts.items()}
    return Pick(symbol, score("score", candidate.score), parts, reason, candidate.avoid)


def screened(context: Context, judge: Judge | None = None) -> list[Screened]:
    found = []
    for universe in universes(context):
        result = screen(snapshot := Snapshot(universe), context.assignment.limits, judge)
        stale = not calendar(universe.market).is_current(snapshot.day, context.view.now)
        found.append(
            Screened(universe.market, result, [_pick(context, each, result.day) for each in result.chosen], stale)
        )
    return found
