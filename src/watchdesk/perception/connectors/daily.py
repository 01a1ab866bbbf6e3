"""What the sources of one figure a day have in common."""

from datetime import date, datetime, timedelta
from typing import Any

from watchdesk.market.calendar import ZONES, calendar
from watchdesk.market.clock import end_of, stamp
from watchdesk.market.instrument import Market
from watchdesk.perception.connectors.base import Category, Connector
from watchdesk.perception.ticks import final_at

Figures = list[dict[str, Any]]
_SETTLING = timedelta(minutes=10)


class DailyFigures(Connector):
    category: Category = "alternative"

    def figures(
        self, subject: str, day: date, known: datetime, unit: str, values: dict[str, Any], scale: float = 1
    ) -> Figures:
        """A row for each measure that has a value."""
        row = {"subject": subject, "day": day.isoformat(), "known_at": stamp(min(known, self.now)), "unit": unit}
        return [
            row | {"measure": measure, "value": float(f"{float(value) * scale:.15g}")}  # without the scaling's noise
            for measure, value in values.items()
            if value not in (None, "", "-", ".")
        ]

    def at_close(
        self, market: Market, subject: str, day: date, unit: str, values: dict[str, Any], scale: float = 1
    ) -> Figures:
        """The figures of a session, or none while they are still a running total."""
        if self.now < final_at(market, calendar(market).hours(day)) + _SETTLING:
            return []
        return self.figures(subject, day, end_of(day, ZONES[market]), unit, values, scale)
