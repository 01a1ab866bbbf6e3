"""Everything that one run reads through, and what it has gathered so far."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from watchdesk.cognition.assignment import Assignment
from watchdesk.market.calendar import calendar
from watchdesk.market.clock import moment
from watchdesk.market.errors import Reason, because
from watchdesk.market.fact import Fact, FactBook
from watchdesk.market.instrument import Market
from watchdesk.market.proposal import Idea
from watchdesk.market.report import Block, Report
from watchdesk.perception.view import View
from watchdesk.reports.layout import PRIVATE
from watchdesk.reports.voice import Voice
from watchdesk.workspace.database import Db, Row

_LONGEST_NEWS_WINDOW = timedelta(days=14)


@dataclass
class Context:
    assignment: Assignment
    view: View
    voice: Voice
    runs: Db
    facts: FactBook = field(default_factory=FactBook)
    gaps: list[str] = field(default_factory=list)
    ideas: list[Idea] = field(default_factory=list)

    @property
    def seconds_left(self) -> float:
        return self.assignment.wind_up_at - time.monotonic()

    @property
    def subjects(self) -> list[str]:
        """The instruments that this run was asked about, or else all that are followed."""
        return list(self.assignment.payload.get("symbols") or self.assignment.followed)

    def secrecy(self, symbol: str) -> str:
        """Marks a line private when only the holdings explain why it names this instrument."""
        assignment = self.assignment
        return PRIVATE if symbol in assignment.holdings.positions and symbol not in assignment.watchlist else ""

    def gap(self, code: str, /, **params: object) -> None:
        self.note_gap(because(code, **params))

    def note_gap(self, reason: Reason) -> None:
        text = self.voice.explain(reason)
        if text not in self.gaps:
            self.gaps.append(text)

    def news_since(self, market: Market) -> datetime:
        sessions, now = calendar(market), self.view.now
        return max(self.assignment.since or sessions.before(sessions.day_of(now)).close, now - _LONGEST_NEWS_WINDOW)

    def stored_fact(self, symbol: str | None, row: Row, measure: str | None = None) -> Fact:
        """From a row of the store's series or fundamentals."""
        days = dict(row)
        period = "/".join(dict.fromkeys(days[name] for name in ("day", "start", "end") if name in days))
        origin = {"period": period, "known_at": moment(row["known_at"]), "source": row["source"]}
        return self.facts.add(symbol, measure or row["measure"], row["value"], row["unit"], **origin)

    def report(self, blocks: list[Block]) -> Report:
        settings = self.assignment.settings
        return Report(
            skill=self.assignment.skill or "",
            language=settings.language,
            timezone=settings.timezone,
            as_of=self.view.now,
            blocks=blocks,
            facts=self.facts.facts,
        )
