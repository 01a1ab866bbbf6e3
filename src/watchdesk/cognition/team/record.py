"""The team's verdicts, forecasts and accepted tuning in runs.db, as of a time. The daemon reads it, so it stays light."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from watchdesk.market.clock import stamp
from watchdesk.market.opinion import Forecast, Verdict
from watchdesk.quant.verdict import Tuning
from watchdesk.workspace.database import Db

_RECALLED, _REPEATS = timedelta(days=120), 3


@dataclass(frozen=True)
class TrackRecord:
    db: Db
    now: datetime

    def add_verdict(self, verdict: Verdict, *, replayed: bool) -> None:
        row = (verdict.run, verdict.card.instrument, stamp(verdict.at), replayed, verdict.model_dump_json())
        self.db.run("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", *row)

    def verdicts(self, symbol: str) -> list[Verdict]:
        """The newest first."""
        sql = "SELECT body FROM verdicts WHERE symbol = ? AND at BETWEEN ? AND ? ORDER BY at DESC, rowid DESC"
        return [Verdict.model_validate_json(body) for (body,) in self.db.all(sql, symbol, stamp(self.now - _RECALLED), stamp(self.now))]

    def latest(self, *, replayed: bool = True) -> list[Verdict]:
        """One for each stock."""
        sql = "SELECT symbol, body FROM verdicts WHERE at BETWEEN ? AND ? AND replayed <= ? ORDER BY at, rowid"
        bodies = dict(map(tuple, self.db.all(sql, stamp(self.now - _RECALLED), stamp(self.now), replayed)))
        return list(map(Verdict.model_validate_json, bodies.values()))

    def add(self, forecasts: Iterable[Forecast]) -> None:
        """The first forecast on a day's data stands, so that running again cannot pad the record."""
        with self.db.writing():
            for forecast in forecasts:
                self.db.add("forecasts", **asdict(forecast))

    def forecasts(self) -> list[Forecast]:
        return [Forecast(*row) for row in self.db.all("SELECT * FROM forecasts WHERE at <= ? ORDER BY at, id", stamp(self.now))]

    def drifts(self, forecast: Forecast) -> bool:
        """Whether a stock has been backed three times running, each time for another reason."""
        rows = self.db.all(
            "SELECT reason, probability FROM forecasts WHERE symbol = ? AND analyst = ? AND id != ? AND at BETWEEN ? AND ? "
            "ORDER BY at DESC LIMIT ?",
            *(forecast.symbol, forecast.analyst, forecast.id, stamp(self.now - _RECALLED), stamp(self.now), _REPEATS - 1),
        )
        backed = [(forecast.reason, forecast.probability), *rows]
        return len({reason for reason, probability in backed if probability > 0.5}) == _REPEATS

    @property
    def tuning(self) -> Tuning:
        body = self.db.value("SELECT body FROM tunings WHERE at <= ? ORDER BY at DESC, rowid DESC LIMIT 1", stamp(self.now))
        return Tuning(**json.loads(body or "{}"))

    def accept(self, tuning: Tuning) -> None:
        self.db.add("tunings", at=stamp(self.now), body=tuning.model_dump_json())
