"""Stock lists: names, industries, listing dates and board lots."""

import pandas as pd

from watchdesk.perception.frames import Batch
from watchdesk.perception.importing import cells, sec
from watchdesk.perception.importing.sheet import Sheet
from watchdesk.perception.importing.symbols import from_column

_CHINESE = "[一-鿿]"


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
    rows = sheet.without_repeats(rows, ["symbol"])
    ciks = pd.to_numeric(sheet.text("cik"), errors="coerce").dropna()
    listings = sheet.batch("listings", rows)
    return [listings, sec.remember(rows["symbol"][ciks.index], ciks, sheet)] if len(ciks) else [listings]


def _words(sheet: Sheet) -> pd.DataFrame:
    name, english = sheet.text("name" if "name" in sheet.columns else "title"), sheet.text("name_en")
    # Hong Kong lists put the English name above the Chinese in one cell.
    both = name.where(name.str.contains("\n"), "").str.extract(rf"(?s)^([^一-鿿]+)\s(\S*{_CHINESE}.*)")
    name, english = both[1].fillna(name), english.where(english != "", both[0].fillna(""))
    # An English name must not replace a stored Chinese one.
    is_english = ~name.str.contains(_CHINESE)
    english = english.mask(is_english & (english == ""), name)
    words = {"name": name.mask(is_english, ""), "name_en": english, "industry": sheet.text("industry")}
    return pd.DataFrame({field: cells.words(each) for field, each in words.items()})
