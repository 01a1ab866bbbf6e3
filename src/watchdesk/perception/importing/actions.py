"""Splits and cash dividends, in a file of their own or beside bars."""

import numpy as np
import pandas as pd

from watchdesk.perception.frames import Batch
from watchdesk.perception.importing import cells
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import symbols_of


def read_actions(sheet: Sheet) -> list[Batch]:
    sheet.leave_out_remarks(pd.Series(True, sheet.cells.index))
    sheet.check_widths()
    symbols = symbols_of(sheet)
    rows = actions_in(sheet, pd.DataFrame({"symbol": symbols, "day": sheet.days(str(sheet.day_field), symbols)}))
    sheet.check()
    sheet.leave_out(pd.Series(~symbols.index.isin(rows.index), symbols.index), "no split or dividend")
    if "type" in sheet.columns:  # a special dividend may share its day with the regular one
        rows = sheet.without_repeats(rows.assign(type=sheet.text("type")), ["symbol", "day", "type"])
        paid = rows.groupby(["symbol", "day"])["dividend"].transform("sum", min_count=1)
        rows = rows.assign(dividend=paid).sort_values("split").drop_duplicates(["symbol", "day"]).drop(columns="type")
    return [sheet.batch("actions", sheet.without_repeats(rows, ["symbol", "day"]))]


def actions_in(sheet: Sheet, keys: pd.DataFrame) -> pd.DataFrame:
    """Those of the rows that have a split or a dividend. Vendors write 0, or a split of 1, for none."""
    split, dividend = _splits(sheet), sheet.numbers("dividend")
    rows = keys.assign(split=split.where((split > 0) & (split != 1)), dividend=dividend.where(dividend > 0))
    return rows.dropna(subset=["split", "dividend"], how="all")


def _splits(sheet: Sheet) -> pd.Series:
    if "split_to" in sheet.columns:
        after, before = sheet.numbers("split_to"), sheet.numbers("split_from")
        sheet.fault(after.notna() & ~(before > 0), "needs a split_from above 0", "split_to")
        return after / before
    if "split" not in sheet.columns or sheet.raw("split").dtype == float:
        return sheet.numbers("split")
    spelled = sheet.text("split")
    after = cells.numbers(spelled.str.replace(r"(?i)(:|[- ]for[- ]).*", "", regex=True), sheet.decimal_mark)
    before = cells.numbers(spelled.str.replace(r"(?i)^.*?(:|[- ]for[- ]|$)", "", regex=True), sheet.decimal_mark)
    ratio = after / before.fillna(1)
    sheet.fault((ratio < 0) | (ratio == np.inf) | (before == np.inf), "is not a ratio such as 4 or 4:1", "split")
    return ratio
