"""The record of every prompt, call and cost in runs.db, and the daily budget that is counted from it."""

import json
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from watchdesk.market.clock import Clock, stamp, start_of
from watchdesk.workspace.database import Db
from watchdesk.workspace.secrets import redact


def spent_today(db: Db, now: datetime, zone: ZoneInfo) -> float:
    midnight = start_of(now.astimezone(zone).date(), zone)
    return float(db.value("SELECT total(usd) FROM steps WHERE at BETWEEN ? AND ?", stamp(midnight), stamp(now)))


class Trace:
    def __init__(self, db: Db, clock: Clock, run: str) -> None:
        self.db, self.clock, self.run = db, clock, run

    def record(self, kind: str, detail: Any, **usage: float) -> None:
        text = redact(json.dumps(detail, ensure_ascii=False, default=str))
        self.db.add("steps", run=self.run, at=stamp(self.clock.now()), kind=kind, detail=text, **usage)

    @property
    def cost(self) -> float:
        return float(self.db.value("SELECT total(usd) FROM steps WHERE run = ?", self.run))
