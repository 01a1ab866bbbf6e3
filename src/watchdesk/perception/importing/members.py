"""Who is in an index or on the ST list: from changes, from spans, or from the whole list on each of some days."""

from datetime import date, timedelta

import pandas as pd

from watchdesk.market.calendar import ZONES
from watchdesk.market.clock import SetClock, end_of
from watchdesk.market.instrument import market_of, parse
from watchdesk.perception.frames import Batch
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import from_column, meant
from watchdesk.perception.view import View
from watchdesk.workspace.database import Db

LISTS = "dated lists"  # a kind of batch that `as_changes` turns into members
_KEY = ["group", "symbol", "day"]


def read_members(sheet: Sheet) -> list[Batch]:
    sheet.leave_out_remarks(pd.Series(True, sheet.cells.index))
    sheet.check_widths()
    symbols = from_column(sheet, set())
    sheet.fault(symbols == "", "is not an A-share, Hong Kong or US symbol", "symbol")
    day = sheet.days("joined" if "joined" in sheet.columns else "day", symbols)
    rows = pd.DataFrame({"group": _group(sheet), "symbol": symbols, "day": day, "member": 1})
    if "joined" in sheet.columns:
        left = rows.assign(day=sheet.days("delisted", symbols, required=False), member=0).dropna()
        sheet.check()
        return [sheet.batch("members", pd.concat([rows, left]).drop_duplicates(_KEY))]
    if "event" not in sheet.columns:
        return [sheet.batch(LISTS, sheet.without_repeats(rows, _KEY))]
    rows["member"] = sheet.meanings("event", "events")
    sheet.fault(rows["member"].isna(), "is neither in nor out", "event")
    rows = sheet.without_repeats(rows, _KEY).sort_values("day")
    first = rows.drop_duplicates(["group", "symbol"])
    earlier = first[first["member"] == 0].assign(day=_eve(rows["day"].min()).isoformat(), member=1)
    sheet.notes.append("It holds only changes, so members that never joined or left are missing until a list is added.")
    return [sheet.batch("members", pd.concat([earlier, rows]))]


def _group(sheet: Sheet) -> pd.Series | str:
    if "group" in sheet.columns:
        return sheet.text("group").map(lambda text: parse(text).symbol)
    marked = sheet.text("name").str.contains("ST") | sheet.text("type").str.contains("ST")
    if marked.mean() > 0.9 or (sheet.hints.symbol or "").upper() == "ST":
        return "ST"
    found = [one for one in meant(sheet) if one.kind == "index"]
    if len(found) != 1:
        raise sheet.error("it lists members, but not of what. Add --symbol with an index, such as 000300.SH, or ST.")
    return found[0].symbol


def _eve(day: str) -> date:
    return date.fromisoformat(day) - timedelta(days=1)


def as_changes(lists: list[Batch], db: Db | None) -> Batch:
    """Each day's list is compared with the one before, whether that came in another file or is stored."""
    changes = []
    for group, rows in pd.concat([batch.rows for batch in lists]).groupby("group"):
        market = market_of(rows["symbol"].iloc[0])
        eve = SetClock(end_of(_eve(rows["day"].min()), ZONES[market]))
        before = set(View(db, eve).members(str(group), market) if db else ())
        for day, listed in rows.groupby("day")["symbol"]:
            now = set(listed)
            changes += [(group, symbol, day, int(symbol in now)) for symbol in sorted(before ^ now)]
            before = now
    notes = tuple(note for batch in lists for note in batch.notes)
    return Batch("members", pd.DataFrame(changes, columns=[*_KEY, "member"]), lists[-1].source, notes)
