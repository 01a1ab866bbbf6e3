"""Option chains."""

import re
from dataclasses import replace

import pandas as pd

from watchdesk.market.calendar import ZONES
from watchdesk.market.clock import end_of, moment, stamp
from watchdesk.market.instrument import parse
from watchdesk.perception.frames import Batch
from watchdesk.perception.importing import cells, columns
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import markets_of, symbols_of

_OCC = r"^(?:O:)?(?P<root>[A-Z]{1,5})(?P<adjusted>\d?) *(?P<expiry>\d{6})(?P<right>[CP])(?P<strike>\d{8})$"
_ROOTS = {"SPXW": "SPX", "NDXP": "NDX", "RUTW": "RUT", "VIXW": "VIX", "BRKB": "BRK.B", "BFB": "BF.B"}
_KEY = ["symbol", "known_at", "expiry", "strike", "right"]


def read_options(sheet: Sheet) -> list[Batch]:
    sheet = _one_contract_a_row(sheet)
    sheet.leave_out_remarks(pd.Series(True, sheet.cells.index))
    sheet.check_widths()
    rows = _from_contracts(sheet) if "contract" in sheet.columns else _from_columns(sheet)
    sheet.check()
    in_percent = "%" in sheet.heading("iv") or sheet.text("iv").str.contains("%").any()
    iv = sheet.numbers("iv", percent=True)
    iv /= 100 if in_percent or iv.median() > 5 else 1
    spot = re.search(r"Last:\s*(\d+(?:\.\d+)?)(?![.,]?\d)", sheet.table.title)
    positive = {"ask": sheet.numbers("ask"), "last": sheet.numbers("close"), "spot": sheet.numbers("spot")}
    positive["spot"] = positive["spot"].fillna(float(spot[1]) if spot else 0)
    rows = rows.assign(
        **{name: sheet.numbers(name) for name in ("bid", "volume", "open_interest")},
        **{name: price.where(price > 0) for name, price in positive.items()},
        iv=iv.where(iv > 0.001),  # vendors write 0 or 0.00001 for none
        known_at=_known_at(sheet, markets_of(rows["symbol"])),
    )
    rows = sheet.without_repeats(rows, [*_KEY, "root"]).sort_values("root", kind="stable")
    sheet.leave_out(twin := rows.duplicated(_KEY), "a weekly contract beside the standard one of that day")
    return [sheet.batch("options", rows[~twin].drop(columns="root"))]


def _one_contract_a_row(sheet: Sheet) -> Sheet:
    """Cboe puts a call and a put side by side, under the same column names."""
    table, names = sheet.table, [columns.key(name) for name in sheet.table.header]
    if not {"calls", "puts"} <= set(names):
        return sheet
    names = ["contract" if name in ("calls", "puts") else name for name in names]
    pairs = {name: [at for at, each in enumerate(names) if each == name] for name in names if names.count(name) == 2}
    sheet.leave_out_remarks(pd.Series(True, sheet.cells.index))
    both = pd.concat(
        sheet.cells[list(side)].set_axis(range(len(pairs)), axis=1) for side in zip(*pairs.values(), strict=True)
    )
    header = ["Contract" if name == "contract" else table.header[at] for name, (at, _) in pairs.items()]
    places = table.places.loc[both.index].reset_index(drop=True)
    stacked = Sheet(replace(table, header=header, cells=both.reset_index(drop=True), places=places), sheet.hints)
    stacked.notes = sheet.notes
    return stacked


def _from_contracts(sheet: Sheet) -> pd.DataFrame:
    parts = sheet.text("contract").str.upper().str.extract(_OCC)
    expiry = cells.days("20" + parts["expiry"].fillna(""), "mdy", ZONES["US"])
    sheet.fault(expiry == "", "is not a contract such as NVDA260220C00050000", "contract")
    sheet.check()
    sheet.leave_out(parts["adjusted"] != "", "an adjusted contract")
    return parts.assign(
        symbol=parts["root"].map(lambda root: parse(_ROOTS.get(root, root)).symbol),
        expiry=expiry,
        right=parts["right"].map({"C": "call", "P": "put"}),
        strike=parts["strike"].astype(float) / 1000,
    ).loc[sheet.cells.index, ["symbol", "root", "expiry", "strike", "right"]]


def _from_columns(sheet: Sheet) -> pd.DataFrame:
    symbols, right, strike = symbols_of(sheet), sheet.meanings("type", "rights"), sheet.numbers("strike")
    sheet.fault(right.isna(), "needs call or put in a column called type", "type")
    sheet.fault(~(strike > 0), "is not a price", "strike")
    expiry = sheet.days("expiry", symbols)
    return pd.DataFrame({"symbol": symbols, "root": "", "expiry": expiry, "strike": strike, "right": right})


def _known_at(sheet: Sheet, markets: pd.Series) -> pd.Series | float:
    zone = ZONES[markets.iloc[0]]
    if field := next(filter(sheet.columns.__contains__, ("time", "day")), None):
        known_at = sheet.times(field, markets)
        sheet.fault(known_at.isna(), "is not a date or time", field)
        return known_at
    if titled := re.search(r'Date:\s*((?:[^",;|\t\n]|,\s\d{4})+)', sheet.table.title):
        stated, spelled = sheet.hints.time_zone(), titled[1].strip()
        spelled = re.sub(r"(?<=[AP]M) .*", "", spelled) if stated else spelled
        at = cells.times(pd.Series([spelled]), sheet.hints.dates or "mdy", stated or zone, zone)[0]
        if pd.isna(at):
            raise sheet.error(f"the time in its title, {spelled[:60]!r}, is unclear. Add --zone, or a date column.")
        return float(at)
    if pd.isna(latest := sheet.times("last_traded", markets).max()):
        raise sheet.error("it does not say when the chain was quoted. Add a date column.")
    day = moment(latest).astimezone(zone).date()
    sheet.notes.append(f"The chain has no time of its own, so it is known from the end of its last trade's day, {day}.")
    return stamp(end_of(day, zone))
