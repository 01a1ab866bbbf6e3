"""Statements and ratios, with one row for each period and a column for each measure."""

import pandas as pd

from watchdesk.perception.frames import MEASURES, Batch
from watchdesk.perception.importing import columns
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import listed_in, markets_of, meant, symbols_of

_RATES = {name for name in MEASURES if name.endswith(("roe", "_margin", "_to_assets", "_growth"))}
_COUNTS = {"shares", "float_shares"}
_BALANCES = {"assets", "liabilities", "equity", "current_assets", "current_liabilities", "cash", "debt", "inventory"}
_BALANCES |= {"receivables", "debt_to_assets", *_COUNTS}
_PROFIT = "net_income_with_minorities"
_KEY = ["symbol", "start", "end", "known_at"]


def read_statements(sheet: Sheet) -> list[Batch]:
    sheet.leave_out_remarks(pd.Series(True, sheet.cells.index))
    sheet.check_widths()
    # Tushare's other types are single quarters and the parent company alone.
    kinds = sheet.text("report_type")
    sheet.leave_out(kinds.str.isdecimal() & ~kinds.isin(["1", "4", "5"]), "not a cumulative, consolidated statement")
    measures = [name for name in MEASURES if name in sheet.columns]
    rows = _periods(sheet, measures).assign(**_figures(sheet, measures), update=sheet.text("update_flag"))
    rows = sheet.without_repeats(rows.fillna({"start": ""}), [*_KEY, "update"]).sort_values("update", kind="stable")
    long = rows.melt([*_KEY, "currency", "undated"], measures, "measure").dropna(subset="value")
    measure, key = long["measure"], [*_KEY, "measure"]
    year_before = (pd.to_datetime(long["end"]) + pd.Timedelta(days=1) - pd.DateOffset(years=1)).astype("str")
    unit = long["currency"].mask(measure.str.startswith("eps"), long["currency"] + "/share")
    long = long.assign(
        start=long["start"].mask(measure.isin(_BALANCES), long["end"]).mask(measure == "eps_ttm", year_before),
        unit=unit.mask(measure.isin(_RATES), "fraction").mask(measure.isin(_COUNTS), "shares"),
    ).drop_duplicates([*key, "value"])
    # A second figure under one publication date is a correction, made at some later time.
    long["known_at"] = long["known_at"].mask(long.duplicated(key), sheet.hints.imported_at)
    # An undated copy must not pass for a restatement of a dated figure.
    long = long.sort_values("undated", kind="stable")
    is_copy = long["undated"] & long.duplicated(["symbol", "measure", "start", "end"])
    return [sheet.batch("fundamentals", long[~is_copy].drop(columns=["currency", "undated"]))]


def _symbols(sheet: Sheet) -> pd.Series:
    """A company's filing may list all its securities, and is stored for one."""
    if not sheet.text("symbol").str.contains(",").any():
        return symbols_of(sheet)
    counts = listed_in(sheet, "symbol").value_counts()
    common = {*counts.index[counts == len(sheet.cells)]} - {""}
    chosen = common if len(common) == 1 else common & {one.symbol for one in meant(sheet)}
    if len(chosen) != 1:
        advice = "Add --symbol." if common else "Keep one in each row."
        raise sheet.error(f"its rows name several symbols ({', '.join(counts.index[:5])}). {advice}")
    return pd.Series(chosen.pop(), sheet.cells.index, dtype="str")


def _periods(sheet: Sheet, measures: list[str]) -> pd.DataFrame:
    symbols = _symbols(sheet)
    sheet.check()
    markets, end = markets_of(symbols), sheet.days("period" if "period" in sheet.columns else "day", symbols)
    start = sheet.days("start", symbols, required=False).fillna((end.str[:4] + "-01-01").where(markets == "CN"))
    known_at = sheet.times("published", markets)
    currency = sheet.text("currency").str.upper().replace({"RMB": "CNY", "人民币": "CNY"})
    currency = currency.mask(currency == "", markets.map({"CN": "CNY", "US": "USD"}).astype("str"))
    sheet.check()
    if set(measures) - _BALANCES - {"eps_ttm"}:
        sheet.fault(start.isna(), "its figures could be for a quarter or for longer; add a start_date column")
    if set(measures) - _RATES - _COUNTS:
        cause = "needs a code such as CNY or HKD in a currency column, since Hong Kong companies report in several"
        sheet.fault(~currency.fillna("").str.fullmatch("[A-Z]{3}"), f"it {cause}")
    sheet.fault(start > end, "is after the period's end", "start")
    early = pd.to_datetime(known_at, unit="s") < pd.to_datetime(end)
    sheet.fault(early, "is before the period's end, so it is no publication date", "published")
    undated = "No publication date, so not point-in-time and known only from now, for {rows}"
    sheet.tell(known_at.index[known_at.isna()], undated)
    rows = pd.DataFrame({"symbol": symbols, "start": start, "end": end, "currency": currency})
    return rows.assign(known_at=known_at.fillna(sheet.hints.imported_at), undated=known_at.isna())


def _figures(sheet: Sheet, measures: list[str]) -> dict[str, pd.Series]:
    figures = {name: sheet.numbers(name, percent=name in _RATES, signed=True) for name in measures}
    rates = [name for name in measures if name in _RATES]
    unmarked = [
        name for name in rates if "%" not in sheet.heading(name) and not sheet.text(name).str.contains("%").any()
    ]
    (in_percent,) = columns.rule("rates_in_percent", sheet.description)
    if unmarked and in_percent is None:
        in_percent = pd.concat([figures[name] for name in unmarked]).abs().median() > 1
        sheet.notes.append(f"By their size, read {', '.join(unmarked)} as {'per cent' if in_percent else 'fractions'}.")
    figures |= {name: (figures[name] / 100).round(10) for name in rates if in_percent or name not in unmarked}
    if columns.key(sheet.heading("revenue")) == "mbrevenue" and {"net_margin", _PROFIT} <= set(figures):
        # baostock's main-business revenue is several times a bank's revenue.
        is_off = (figures["revenue"] * figures["net_margin"] / figures[_PROFIT] - 1).abs() > 0.1
        sheet.tell(is_off.index[is_off], "Left out the revenue of {rows} (over 10% from profit ÷ margin)")
        figures["revenue"] = figures["revenue"].mask(is_off)
    return figures | {name: figures[name].abs() for name in ("capex", "dividends_paid") if name in figures}
