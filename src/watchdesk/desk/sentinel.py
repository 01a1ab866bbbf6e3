"""Watches prices for sharp falls. It is pure code: an alert waits for no model and costs no token."""

import math
from datetime import date, datetime, timedelta

from watchdesk.desk.hub import Hub
from watchdesk.market.calendar import Session, calendar
from watchdesk.market.clock import stamp
from watchdesk.market.instrument import Market, market_of, parse
from watchdesk.market.quote import Quote
from watchdesk.reports.alerts import describe_falls
from watchdesk.workspace.staging import Staged, digest, stage

WAIT_FOR_CLOSE = timedelta(minutes=90)  # after this, a closing price is history for the evening brief
_EXACTLY = 1e-9  # so that a fall of exactly 5% counts, whatever floating point makes of it


class Sentinel:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self._closed: dict[str, date] = {}  # the day whose closing price has arrived
        self._asked: tuple[list[str], datetime | None] = ([], None)  # for which symbols, and when to ask again

    def _watched(self, now: datetime) -> list[str]:
        """Those whose session has opened and whose closing price has not arrived."""
        hub = self.hub
        sessions = {market: calendar(market).last_opened(now) for market in hub.markets}
        days = {market: session.day for market, session in sessions.items() if now <= session.close + WAIT_FOR_CLOSE}
        indices = [symbol for market in days for symbol in hub.config.settings.sentinel.indices_of(market)]
        symbols = dict.fromkeys([*hub.followed, *indices]) if days else ()
        return [symbol for symbol in symbols if days.get(market_of(symbol)) not in (None, self._closed.get(symbol))]

    async def tick(self, now: datetime) -> None:
        symbols, (asked_for, ask_again) = self._watched(now), self._asked
        if not symbols or (set(symbols) <= set(asked_for) and ask_again and now < ask_again):
            return
        quotes = await self.hub.feed.quotes(symbols)
        days = {market: calendar(market).last_opened(now).day for market in set(map(market_of, symbols))}
        current = [quote for quote in quotes.values() if quote.day == days[market_of(quote.symbol)]]
        self._alert(current)
        self._closed |= {quote.symbol: quote.day for quote in current if quote.closed}
        self._asked = (symbols, self._next_price(symbols, now))

    def _next_price(self, symbols: list[str], now: datetime) -> datetime | None:
        sessions = (self._next_session(market, now) for market in self.hub.markets)
        bells = [session.open if now < session.open else session.close for session in sessions if session]
        change = self.hub.feed.next_change(symbols, now) if symbols else None
        return min(filter(None, [*bells, change]), default=None)

    def next_due(self, now: datetime) -> datetime | None:
        symbols, (_, ask_again) = self._watched(now), self._asked
        return ask_again if symbols and ask_again else self._next_price([], now)

    @staticmethod
    def _next_session(market: Market, now: datetime) -> Session | None:
        sessions = calendar(market)
        return next((session for session in sessions.since(sessions.day_of(now)) if session.close > now), None)

    def _level(self, quote: Quote) -> int:
        """0 above the threshold, 1 at it, and one more for each further step."""
        rules = self.hub.config.settings.sentinel
        if quote.change is None or quote.suspended:
            return 0
        threshold = rules.index_fall if parse(quote.symbol).kind == "index" else rules.fall
        return max(0, 1 + math.floor((-quote.change - threshold) / rules.step + _EXACTLY))

    def _alert(self, quotes: list[Quote]) -> None:
        hub, now = self.hub, self.hub.clock.now()
        reached = "SELECT coalesce(max(level), 0) FROM alerts WHERE day = ? AND symbol = ? AND kind = 'fall'"
        fallen = [quote for quote in quotes if self._level(quote)]
        before = {quote.symbol: hub.db.value(reached, quote.day.isoformat(), quote.symbol) for quote in fallen}
        if not (falls := [quote for quote in fallen if self._level(quote) > before[quote.symbol]]):
            return
        held = hub.account.holdings().positions
        falls.sort(key=lambda quote: (quote.symbol not in held, parse(quote.symbol).kind == "index", quote.change))
        symbols = [quote.symbol for quote in falls]
        key = digest(repr([(quote.symbol, quote.day, self._level(quote)) for quote in falls]))
        text = describe_falls(hub.voice, falls, held, [symbol for symbol in symbols if before[symbol]])
        with hub.db.writing():
            for quote in falls:
                row = {"price": quote.price, "change": quote.change, "source": quote.source, "at": stamp(now)}
                hub.db.add(
                    "alerts",
                    symbol=quote.symbol,
                    day=quote.day.isoformat(),
                    kind="fall",
                    level=self._level(quote),
                    **row,
                )
            hub.outbox.send(f"alert:{key}", "alert", text)
            # Staged before the commit and under the same key, so that a crash here neither loses nor doubles it.
            event = Staged(
                sender="sentinel", receiver="all", type="crash", payload={"symbols": symbols, "key": key}, timestamp=now
            )
            stage(hub.workspace, event, key)
        hub.emit("alert", symbols=symbols, changes={quote.symbol: round(quote.change or 0, 6) for quote in falls})
