"""One market's daily bars as memory-mapped day-by-symbol arrays. SQLite is the truth; these files are disposable."""

import json
import mmap
import shutil
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from watchdesk.market.calendar import calendar
from watchdesk.market.instrument import Market, market_of
from watchdesk.workspace.database import Db
from watchdesk.workspace.files import write_atomically

_STORED = ("open", "high", "low", "close", "prev_close", "volume", "amount", "turnover", "pe", "pb")
# `mark` is the latest close, ex-rights. `adjusted` is that times `scale`, the product of the factors so far, so that no
# later ex-rights day changes it. `traded` means a bar that is not a suspension; `idle` counts sessions with no bar.
FIELDS = (
    dict.fromkeys((*_STORED, "mark", "scale", "adjusted"), "f8")
    | dict.fromkeys(("traded", "st", "ex_rights"), "?")
    | {"idle": "i2"}
)
LONGEST_HOLE = 20  # sessions with no bar, after which no return is measured across them
NEVER = 30_000
_CELLS_AT_ONCE = 150_000


@dataclass(frozen=True)
class Panel:
    """Its last row is the last session that it knows. `until` can only shorten it."""

    market: Market
    days: list[str]
    symbols: list[str]
    as_traded: NDArray[np.bool_]  # for each symbol: whether its prices are those that traded
    _arrays: dict[str, NDArray[Any]]
    length: int

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self._arrays[field][: self.length]

    def until(self, length: int) -> "Panel":
        return Panel(self.market, self.days, self.symbols, self.as_traded, self._arrays, min(length, self.length))

    def between(self, start: int, stop: int) -> "Panel":
        """Unlike `until`, it keeps nothing of the other sessions."""
        days, arrays = self.days[start:stop], {name: array[start:stop] for name, array in self._arrays.items()}
        return Panel(self.market, days, self.symbols, self.as_traded, arrays, len(days))

    def release(self) -> None:
        """Hand back the pages read so far, so that a walk through ten years does not keep them all resident."""
        for array in self._arrays.values():
            owner: object = array
            while isinstance(owner, np.ndarray):
                owner = owner.base
            if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
                owner.madvise(mmap.MADV_DONTNEED)

    @property
    def day(self) -> str:
        return self.days[self.length - 1]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {symbol: column for column, symbol in enumerate(self.symbols)}


def load_panel(db: Db, market: Market, folders: list[Path], last_day: str) -> Panel:
    """From the first of `folders` that is up to date; otherwise the last is brought up to date."""
    version = list(db.one("SELECT max(id), token FROM changes") or ())
    homes = [folder / f"panel-{market}" for folder in folders]
    homes[-1].parent.mkdir(parents=True, exist_ok=True)
    with FileLock(homes[-1].with_suffix(".lock")):
        home = next((home for home in homes if _read_index(home).get("version") == version), None)
        if home is None:
            _update(db, market, home := homes[-1], version)
        index = _read_index(home)
        days, symbols = index["days"], index["symbols"]
        arrays = _map(home, len(days), len(symbols), "r")
    whole = Panel(market, days, symbols, np.array(index["as_traded"], dtype=bool), arrays, len(days))
    return whole.between(0, bisect_right(days, last_day))


def _read_index(home: Path) -> dict[str, Any]:
    try:
        index: dict[str, Any] = json.loads((home / "index.json").read_bytes())
        cells = len(index["days"]) * len(index["symbols"])
        intact = all((home / name).stat().st_size >= cells * np.dtype(kind).itemsize for name, kind in FIELDS.items())
    except (OSError, ValueError):
        return {}
    return index if intact else {}


def _map(home: Path, days: int, symbols: int, mode: Any) -> dict[str, NDArray[Any]]:
    if not days * symbols:
        return {name: np.empty((days, symbols), kind) for name, kind in FIELDS.items()}
    # As plain arrays: indexing the memmap subclass is several times slower.
    return {
        name: np.asarray(np.memmap(home / name, kind, mode, shape=(days, symbols))) for name, kind in FIELDS.items()
    }


def _extents(db: Db, market: Market) -> list[Any]:
    """Symbol, first day, last day and latest basis, by skipping along the key instead of reading every bar."""
    rows = db.all(
        """WITH RECURSIVE each(name) AS (SELECT min(symbol) FROM bars
            UNION ALL SELECT (SELECT min(symbol) FROM bars WHERE symbol > name) FROM each WHERE name NOT NULL)
        SELECT name, (SELECT min(day) FROM bars WHERE symbol = name), (SELECT max(day) FROM bars WHERE symbol = name),
            (SELECT basis FROM bars WHERE symbol = name ORDER BY day LIMIT 1) FROM each WHERE name NOT NULL"""
    )
    return [row for row in rows if market_of(row[0]) == market]


def _first_changed(db: Db, seen: int) -> str:
    """A new bar also settles the factor of any ex-rights day since the bar before it."""
    changed = db.value("SELECT min(day) FROM changes WHERE id > ?", seen)
    sql = """SELECT min(day) FROM actions WHERE day < ?1 AND factor NOT NULL AND NOT EXISTS
        (SELECT 1 FROM bars WHERE symbol = actions.symbol AND day >= actions.day AND day < ?1)"""
    return str(db.value(sql, changed) or changed)


def _update(db: Db, market: Market, home: Path, version: list[Any]) -> None:
    """Only new symbols, and the days from the earliest change on, are read again."""
    extents, sessions, old = _extents(db, market), calendar(market).days, _read_index(home)
    symbols = [row[0] for row in extents]
    first, last = min((row[1] for row in extents), default="9"), max((row[2] for row in extents), default="0")
    days, kept = sessions[bisect_left(sessions, first) : bisect_right(sessions, last)], np.zeros(len(symbols), bool)
    # The token tells this store from another, and from itself put back from a backup.
    seen = old and db.value("SELECT id FROM changes WHERE id = ? AND token = ?", *old["version"])
    if seen and old["days"] == days[: len(old["days"])] and set(old["symbols"]) <= set(symbols):
        kept, start = np.isin(symbols, old["symbols"]), bisect_left(old["days"], _first_changed(db, seen))
        if not kept.all():
            _widen(home, len(old["days"]), kept)
    else:
        shutil.rmtree(home, ignore_errors=True)
        start = 0
    home.mkdir(exist_ok=True)
    for name, kind in FIELDS.items():
        with (home / name).open("ab") as file:
            file.truncate(len(days) * len(symbols) * np.dtype(kind).itemsize)
    arrays = _map(home, len(days), len(symbols), "r+")
    for columns, row in ((kept, start), (~kept, 0)):
        _fill(db, arrays, symbols, days, np.flatnonzero(columns), row)
    as_traded = [row[3] in ("traded", "unstated") for row in extents]
    index = {"version": version, "days": days, "symbols": symbols, "as_traded": as_traded}
    write_atomically(home / "index.json", json.dumps(index))


def _widen(home: Path, days: int, kept: NDArray[np.bool_]) -> None:
    """Makes room for new symbols, in new files, since other processes may be reading the old ones."""
    (home / "index.json").unlink()
    width = int(kept.sum())
    for name, kind in FIELDS.items():
        wider = np.zeros((days, len(kept)), kind)
        wider[:, kept] = np.fromfile(home / name, kind, days * width).reshape(days, width)
        (home / name).unlink()
        wider.tofile(home / name)


def _fill(
    db: Db, arrays: dict[str, NDArray[Any]], symbols: list[str], days: list[str], columns: NDArray[Any], start: int
) -> None:
    if start >= len(days):
        return
    width = max(_CELLS_AT_ONCE // (len(days) - start), 1)
    for block in (columns[left : left + width] for left in range(0, len(columns), width)):
        before = {name: array[start - 1, block] for name, array in arrays.items()} if start else None
        for name, values in _read_block(db, [symbols[column] for column in block], days[start:], before).items():
            arrays[name][start:, block] = values


def _grids(
    db: Db, table: str, names: tuple[str, ...], symbols: list[str], days: list[str], condition: str = "day >= ?2"
) -> NDArray[np.float64]:
    rows = db.conn.execute(
        f"SELECT day, key, {', '.join(names)} FROM json_each(?1) CROSS JOIN {table} ON symbol = value AND {condition}",
        (json.dumps(symbols), days[0]),
    ).fetchall()
    grids = np.full((len(names), len(days) + 1, len(symbols)), np.nan)
    if rows:
        dates, columns, *values = zip(*rows, strict=True)
        # A flag or factor on a closed day holds from the next session; a bar on one goes to the spare last row.
        exact = {day: row for row, day in enumerate(days)}
        row_of = {day: exact.get(day, len(days) if table == "bars" else bisect_left(days, day)) for day in set(dates)}
        grids[:, list(map(row_of.__getitem__, dates)), columns] = np.array(values, dtype=float)
    return grids[:, :-1]


def _carried(values: NDArray[Any], before: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each cell's latest known value, and the row that it came from, counting `before` as row 0."""
    stacked = np.vstack([np.broadcast_to(before, values.shape[1:]), values])
    source = np.maximum.accumulate(np.where(np.isnan(stacked), 0, np.arange(len(stacked))[:, None]), axis=0)
    return np.take_along_axis(stacked, source, axis=0), source


def _read_block(
    db: Db, symbols: list[str], days: list[str], before: dict[str, NDArray[Any]] | None
) -> dict[str, NDArray[Any]]:
    last: dict[str, Any] = {"mark": np.nan, "scale": 1, "st": False, "idle": NEVER}
    last |= before or {}
    *stored, suspended, st = _grids(db, "bars", (*_STORED, "suspended", "st"), symbols, days)
    block = dict(zip(_STORED, stored, strict=True))
    factor = np.nan_to_num(_grids(db, "actions", ("factor",), symbols, days)[0], nan=1)
    since = "day >= ?2" if before else "?2 NOT NULL"
    listed_st = _grids(db, "members", ("member",), symbols, days, f"\"group\" = 'ST' AND {since}")[0]
    mark, source = _carried(block["close"], last["mark"])
    idle = np.arange(1, len(days) + 1)[:, None] - source[1:] + np.where(source[1:] == 0, last["idle"], 0)
    scale = np.cumprod(np.vstack([np.broadcast_to(last["scale"], len(symbols)), factor]), axis=0)
    mark *= np.take_along_axis(scale, source, axis=0) / scale  # an ex-rights day that has no bar
    block["prev_close"] = np.where(np.isnan(block["prev_close"]), mark[:-1] / factor, block["prev_close"])
    return block | {
        "mark": mark[1:],
        "scale": scale[1:],
        "ex_rights": factor != 1,
        "adjusted": np.where(idle <= LONGEST_HOLE, mark[1:] * scale[1:], np.nan),
        "traded": (idle == 0) & (suspended != 1) & ((block["volume"] != 0) | (block["high"] != block["low"])),
        "st": _carried(np.where(np.isnan(st), listed_st, st), last["st"])[0][1:] == 1,
        "idle": np.minimum(idle, NEVER),
    }
