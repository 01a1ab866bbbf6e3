"""Writing to market.db. Every table has a unique key, so loading the same rows twice changes nothing."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd

from watchdesk.market.calendar import ZONES, calendar
from watchdesk.market.clock import Clock, stamp, start_of
from watchdesk.market.instrument import market_of
from watchdesk.perception import basis, factors
from watchdesk.perception.frames import LAYOUTS, Batch
from watchdesk.workspace.database import Db
from watchdesk.workspace.staging import digest

_BAR_COLUMNS = [*LAYOUTS["bars"].required, *LAYOUTS["bars"].optional, "source"]


class Store:
    def __init__(self, db: Db, clock: Clock) -> None:
        self.db, self.clock = db, clock

    def put(self, batches: Iterable[Batch]) -> list[int]:
        """Store all of the batches or none. Returns how many rows each added or changed."""
        with self.db.writing():
            return [self._put(batch) for batch in batches]

    def _put(self, batch: Batch) -> int:
        rows = LAYOUTS[batch.kind].fit(batch.rows).assign(source=batch.source)
        return int(getattr(self, f"_put_{batch.kind}")(rows)) if len(rows) else 0

    def _upsert(self, table: str, key: tuple[str, ...], rows: pd.DataFrame, *, revise: bool = True) -> int:
        """A revision replaces the values that it brings and keeps the rest."""
        rows = rows.dropna(axis="columns", how="all")
        names = [str(name) for name in rows.columns]
        values = [name for name in names if name not in (*key, "source")]
        conflict = "NOTHING"
        if revise and values:
            merged = ", ".join(f"coalesce(excluded.{name}, {name})" for name in values)
            conflict = (
                f"UPDATE SET ({', '.join(values)}, source) = ({merged}, excluded.source) "
                f"WHERE ({', '.join(values)}) IS NOT ({merged})"
            )
        sql = (
            f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}) ON CONFLICT DO {conflict}"
        )
        # SQLite stores NaN as NULL.
        return int(self.db.conn.executemany(sql, zip(*(rows[name].tolist() for name in names), strict=True)).rowcount)

    def _read(self, sql: str, *params: Any) -> pd.DataFrame:
        return pd.read_sql_query(sql, self.db.conn, params=params)

    def _put_listings(self, rows: pd.DataFrame) -> int:
        return self._upsert("instruments", ("symbol",), rows)

    def _put_bars(self, rows: pd.DataFrame) -> int:
        rows = rows.drop_duplicates(["symbol", "day"], keep="last").sort_values(["symbol", "day"])
        stored = self._bars_around(rows)
        if len(stored):
            rows = self._on_one_basis(rows, stored)
        changed = self._upsert("bars", ("symbol", "day"), _with_bells(rows))
        if changed:
            self._refresh_factors(self._bars_around(rows) if len(stored) else rows)
        return changed

    def _bars_around(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The stored bars over the days of `rows`, and one more on each side."""
        spans = rows.groupby("symbol")["day"].agg(["min", "max"]).reset_index().to_numpy().tolist()
        return self._read(
            """WITH span(name, first, last) AS MATERIALIZED (SELECT json_extract(value, '$[0]'),
                json_extract(value, '$[1]'), json_extract(value, '$[2]') FROM json_each(?))
            SELECT symbol, day, close, prev_close, basis FROM span CROSS JOIN bars ON symbol = name AND day
                BETWEEN coalesce((SELECT max(day) FROM bars WHERE symbol = name AND day < first), first)
                AND coalesce((SELECT min(day) FROM bars WHERE symbol = name AND day > last), last)""",
            json.dumps(spans),
        ).astype({"prev_close": float})

    def _on_one_basis(self, rows: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
        bases = pd.concat([rows[["symbol", "basis"]], stored[["symbol", "basis"]]]).drop_duplicates()
        shared = rows.merge(stored, on=["symbol", "day"], suffixes=("", "_stored"))
        differs = ((shared["close"] / shared["close_stored"] - 1).abs() > basis.SAME_PRICE) | (
            shared["basis"] != shared["basis_stored"]
        )
        agreed = set(shared["symbol"].unique()) - set(shared.loc[differs, "symbol"].unique())
        doubtful = set(bases.loc[bases["basis"] != "traded", "symbol"]) & set(stored["symbol"].unique()) - agreed
        parts = [rows[~rows["symbol"].isin(doubtful)]]
        for symbol, new in rows[rows["symbol"].isin(doubtful)].groupby("symbol"):
            old = self._read(f"SELECT {', '.join(_BAR_COLUMNS)} FROM bars WHERE symbol = ?", symbol)
            old = old.astype(dict.fromkeys(LAYOUTS["bars"].optional, float))
            parts.append(basis.join(new.set_index("day"), old.set_index("day")).reset_index())
        joined = pd.concat(parts, ignore_index=True)
        # A revised close must not be paired with the previous close of another basis.
        rebased = shared.loc[differs & shared["prev_close"].isna(), ["symbol", "day"]].merge(joined[["symbol", "day"]])
        self.db.conn.executemany(
            "UPDATE bars SET prev_close = NULL WHERE symbol = ? AND day = ? AND basis != 'traded'",
            rebased.to_numpy().tolist(),
        )
        return joined.sort_values(["symbol", "day"])

    def _refresh_factors(self, bars: pd.DataFrame) -> None:
        spans = bars.groupby("symbol")["day"].agg(["min", "max"]).reset_index().to_numpy().tolist()
        self.db.conn.executemany("UPDATE actions SET factor = NULL WHERE symbol = ? AND day > ? AND day <= ?", spans)
        causes = self._read(
            "SELECT symbol, day, split, dividend FROM actions WHERE symbol IN (SELECT value FROM json_each(?)) "
            "AND coalesce(split, dividend) IS NOT NULL",
            json.dumps([span[0] for span in spans]),
        ).astype({"split": float, "dividend": float})
        derived = factors.derive(bars.reset_index(drop=True), causes)
        if len(derived):
            self._upsert("actions", ("symbol", "day"), _known_before_open(derived).assign(source="bars"))

    def _put_actions(self, rows: pd.DataFrame) -> int:
        changed = self._upsert("actions", ("symbol", "day"), _known_before_open(rows))
        if changed:
            self._refresh_factors(self._bars_around(rows))
        return changed

    def _put_news(self, rows: pd.DataFrame) -> int:
        now = stamp(self.clock.now())
        known_at = rows["published_at"].fillna(now)
        headline = rows["title"].map(lambda title: re.sub(r"\W+", "", unicodedata.normalize("NFKC", title).casefold()))
        when = rows["published_at"].map(lambda seconds: "" if pd.isna(seconds) else str(int(seconds)))
        # Exchanges reuse titles ("10-Q"), so an official item repeats only on the same day.
        day = (known_at // 86400).astype(int).astype(str).where(rows["kind"] == "official", "")
        rows = rows.assign(
            id=(headline + when + rows["publisher"].fillna("").astype(str)).map(digest),
            story=(headline + day).map(digest),
            known_at=known_at,
            seen_at=now,
        )
        return self._upsert("news", ("id", "symbol"), rows, revise=False)

    def _put_earnings(self, rows: pd.DataFrame) -> int:
        latest = self._read("SELECT symbol, period, day, max(known_at) FROM earnings GROUP BY symbol, period")
        key = ["symbol", "period", "day"]
        unchanged = pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(latest[key]))
        rows = rows[~unchanged | rows["known_at"].notna()].fillna({"known_at": stamp(self.clock.now())})
        return self._upsert("earnings", ("symbol", "period", "known_at"), rows) if len(rows) else 0

    def _put_fundamentals(self, rows: pd.DataFrame) -> int:
        return self._upsert("fundamentals", ("symbol", "measure", "end", "start", "known_at"), rows)


def _with_bells(rows: pd.DataFrame) -> pd.DataFrame:
    symbols = rows["symbol"].unique()
    markets = rows["symbol"].map(dict(zip(symbols, map(market_of, symbols), strict=True)))
    sessions = pd.DataFrame({"market": markets, "day": rows["day"]})
    distinct = sessions.drop_duplicates()
    hours = [calendar(market).hours(date.fromisoformat(day)) for market, day in distinct.to_numpy()]
    bells = distinct.assign(opened_at=[stamp(day.open) for day in hours], known_at=[stamp(day.close) for day in hours])
    timed = sessions.merge(bells, how="left")
    return rows.assign(opened_at=timed["opened_at"].to_numpy(), known_at=timed["known_at"].to_numpy())


def _known_before_open(rows: pd.DataFrame) -> pd.DataFrame:
    days = zip(rows["symbol"], rows["day"], strict=True)
    return rows.assign(
        known_at=[stamp(start_of(date.fromisoformat(day), ZONES[market_of(name)])) for name, day in days]
    )
