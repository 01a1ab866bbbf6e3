"""The price at one instant, from daily bars, minute bars and stored quotes. Only the view uses this."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from watchdesk.market.calendar import calendar
from watchdesk.market.clock import moment, stamp
from watchdesk.market.instrument import market_of
from watchdesk.market.quote import Action, Quote
from watchdesk.perception.ticks import TickFilter, as_quote, is_suspect
from watchdesk.workspace.database import Db, Row

_TICKS_BACK = 6  # enough minute bars to tell a bad one from a real jump
_SAME_CLOSE = 0.001


class Prices:
    def __init__(self, db: Db, now: datetime) -> None:
        self._db, self._now = db, now

    def regular(self, symbol: str, live: Quote | None) -> Quote | None:
        bar = self._from_bars(symbol)
        if bar and bar.closed and bar.day == calendar(market_of(symbol)).last_opened(self._now).day:
            return bar
        quotes = (bar, self._from_minutes(symbol, bar), self._newest_quote(symbol, live))
        best = max(filter(None, quotes), key=lambda quote: (quote.day, quote.closed, quote.at), default=None)
        return best and replace(best, prev_close=best.prev_close or self._close_before(symbol, best.day))

    def _newest_quote(self, symbol: str, live: Quote | None) -> Quote | None:
        row = self._db.one(
            "SELECT * FROM quotes WHERE symbol = ? AND at <= ? ORDER BY at DESC LIMIT 1", symbol, stamp(self._now)
        )
        live, stored = live if live and live.at <= self._now else None, as_quote(row, row["source"]) if row else None
        if live and stored and is_suspect(stored, live):  # the live one has had its second witness
            return live
        return max(filter(None, (live, stored)), key=lambda quote: quote.at, default=None)

    def _from_bars(self, symbol: str) -> Quote | None:
        bar = self._db.one(
            "SELECT * FROM bars WHERE symbol = ? AND day <= ? AND iif(open IS NULL, known_at, opened_at) <= ? "
            "ORDER BY day DESC LIMIT 1",
            symbol,
            (self._now + timedelta(days=1)).date().isoformat(),
            stamp(self._now),
        )
        if bar is None:
            return None
        day, closed = date.fromisoformat(bar["day"]), bar["known_at"] <= stamp(self._now)
        at, price = (bar["known_at"], bar["close"]) if closed else (bar["opened_at"], bar["open"])
        known = {name: bar[name] for name in (("open", "high", "low", "volume") if closed else ("open",))}
        before = bar["prev_close"] or self._close_before(symbol, day)
        return Quote(symbol, day, moment(at), price, before, bar["source"], closed, bool(bar["suspended"]), **known)

    def _bar_before(self, symbol: str, day: date) -> Row | None:
        """Only that of the previous session: a change across missing days is not a day's move."""
        bar = self._db.one(
            "SELECT * FROM bars WHERE symbol = ? AND day < ? ORDER BY day DESC LIMIT 1", symbol, day.isoformat()
        )
        return bar if bar and calendar(market_of(symbol)).are_adjacent(bar["day"], day.isoformat()) else None

    def _close_before(self, symbol: str, day: date) -> float | None:
        if (bar := self._bar_before(symbol, day)) is None or (
            bar["basis"] == "back" and not self._has_bar(symbol, day)
        ):
            return None
        return float(bar["close"] / self._factor(symbol, day, bar["close"]))

    def _has_bar(self, symbol: str, day: date) -> bool:
        return bool(self._db.one("SELECT 1 FROM bars WHERE symbol = ? AND day = ?", symbol, day.isoformat()))

    def _factor(self, symbol: str, day: date, close: float) -> float:
        """Until the day's own bar is stored, its split or dividend gives the factor."""
        row = self._db.one("SELECT * FROM actions WHERE symbol = ? AND day = ?", symbol, day.isoformat())
        if row is None or row["factor"] or self._has_bar(symbol, day):
            return float((row and row["factor"]) or 1)
        return float((row["split"] or 1) / max(1 - (row["dividend"] or 0) / close, 0.01))

    def _minutes(self, symbol: str, after: datetime, until: datetime, count: int = _TICKS_BACK) -> list[Row]:
        sql = "SELECT * FROM minutes WHERE symbol = ? AND at > ? AND at <= ? ORDER BY at DESC LIMIT ?"
        return self._db.all(sql, symbol, stamp(after), stamp(min(until, self._now)), count)[::-1]

    def _from_minutes(self, symbol: str, bar: Quote | None) -> Quote | None:
        """Minute bars are measured from their own previous close, since daily bars may be on another price basis."""
        sessions = calendar(market_of(symbol))
        session = sessions.last_opened(self._now)
        if not (rows := self._minutes(symbol, session.open - timedelta(seconds=1), session.close)):
            return None
        earlier = sessions.before(session.day)
        last = self._minutes(symbol, earlier.close - timedelta(minutes=5), earlier.close, 1)
        before = bar.prev_close if bar and bar.day == session.day else self._close_before(symbol, session.day)
        daily = self._bar_before(symbol, session.day)
        if last:
            before = last[0]["close"] * (before / daily["close"] if before and daily else 1)
        elif daily and daily["basis"] not in ("traded", "unstated"):
            before = None
        ticks = [
            Quote(
                symbol,
                session.day,
                moment(row["at"]),
                row["close"],
                before,
                row["source"],
                row["at"] == stamp(session.close),
            )
            for row in rows
        ]
        return _last_believable(ticks)

    def extended(self, close: Quote, live: Quote | None) -> Quote | None:
        session = calendar(market_of(close.symbol)).last_opened(self._now)
        if close.day != session.day or self._now <= session.close:
            return None
        today = calendar(market_of(close.symbol)).day_of(self._now)
        factor = self._factor(close.symbol, today, close.price) if today > close.day else 1
        if live and live.day == session.day and live.at <= self._now:
            # Vendors differ on whether they adjust the close before an ex-rights open.
            went_ex = factor != 1 and calendar(market_of(close.symbol)).day_of(live.at) == today
            return replace(live, prev_close=close.price / factor) if went_ex else live
        if not (rows := self._minutes(close.symbol, session.close, self._now)):
            return None
        final = self._minutes(close.symbol, session.close - timedelta(minutes=5), session.close, 1)
        if factor != 1:
            rows = [row for row in rows if calendar(market_of(close.symbol)).day_of(moment(row["at"])) == today]
        before = (final[0]["close"] if final else close.price) / factor
        return _last_believable(
            [
                Quote(close.symbol, close.day, moment(row["at"]), row["close"], before, row["source"], extended=True)
                for row in rows
            ]
        )

    def implied_action(self, symbol: str, live: Quote | None) -> Action | None:
        """An ex-rights day that has a quote but no bar yet."""
        quote = self._newest_quote(symbol, live)
        if quote is None or self._has_bar(symbol, quote.day) or not (bar := self._bar_before(symbol, quote.day)):
            return None
        cause = self._db.one(
            "SELECT split, dividend FROM actions WHERE symbol = ? AND day = ?", symbol, quote.day.isoformat()
        )
        if cause:
            return Action(symbol, quote.day, self._factor(symbol, quote.day, bar["close"]), *cause)
        factor = bar["close"] / (quote.prev_close or bar["close"])
        return Action(symbol, quote.day, factor) if bar["basis"] == "traded" and abs(factor - 1) > _SAME_CLOSE else None


def _last_believable(ticks: list[Quote]) -> Quote | None:
    ticks_filter = TickFilter()
    return next(reversed([tick for tick in ticks if ticks_filter.admit(tick)]), None)
