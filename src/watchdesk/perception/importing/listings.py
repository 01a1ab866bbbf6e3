"""Stock lists: names, industries, listing dates and board lots."""

import pandas as pd

from watchdesk.perception.frames import Batch
from watchdesk.perception.importing import cells
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import from_column

_CHINESE = "[一-鿿]"
_SPACING = r"(?:\x1b\[[\d;]*m|[\x00-\x20\x7f-\xa0])+"  # with colour codes and control characters


def read_listings(sheet: Sheet) -> list[Batch]:
    words = _words(sheet)
    sheet.leave_out(words.isna().all(axis="columns"), "no name or industry")
    symbols = from_column(sheet, set())
    sheet.check_widths(may_be_short=True)
    unknown = symbols == ""
    if unknown.mean() > 0.5:
        sheet.fault(unknown, "is not an A-share, Hong Kong or US symbol", "symbol")
    sheet.check()
    examples = ", ".join(sheet.text("symbol")[unknown].str[:20][:3])
    sheet.leave_out(unknown, f"not a stock, fund or index, such as {examples}")
    rows = words.loc[sheet.cells.index].assign(
        symbol=symbols,
        listed=sheet.days("listed", symbols, required=False),
        delisted=sheet.days("delisted", symbols, required=False),
        lot=sheet.numbers("lot").where(lambda lot: lot > 0),
    )
    return [sheet.batch("listings", sheet.without_repeats(rows, ["symbol"]))]


def _words(sheet: Sheet) -> pd.DataFrame:
    name, english = sheet.text("name"), sheet.text("name_en")
    # Hong Kong lists put the English name above the Chinese in one cell.
    both = name.where(name.str.contains("\n"), "").str.extract(rf"(?s)^([^一-鿿]+)\s(\S*{_CHINESE}.*)")
    name, english = both[1].fillna(name), english.where(english != "", both[0].fillna(""))
    # An English name must not replace a stored Chinese one.
    is_english = ~name.str.contains(_CHINESE)
    english = english.mask(is_english & (english == ""), name)
    words = {"name": name.mask(is_english, ""), "name_en": english, "industry": sheet.text("industry")}
    tidy = {field: each.str.replace(_SPACING, " ", regex=True).str.strip() for field, each in words.items()}
    return pd.DataFrame({field: each.mask(cells.is_blank(each)) for field, each in tidy.items()})
