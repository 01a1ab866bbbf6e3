"""A user's file, as batches for the store. Its columns tell what kind of data it holds."""

from pathlib import Path

from watchdesk.perception.frames import Batch
from watchdesk.perception.importing import columns
from watchdesk.perception.importing.actions import read_actions
from watchdesk.perception.importing.bars import read_bars
from watchdesk.perception.importing.listings import read_listings
from watchdesk.perception.importing.sheet import Hints, Sheet
from watchdesk.perception.importing.table import read_table

__all__ = ["Hints", "read_file"]


def read_file(path: Path, hints: Hints) -> list[Batch]:
    table = read_table(path, columns.is_known)
    sheet = Sheet(table, hints)
    fields = set(sheet.columns)
    other = None if fields >= {"open", "high", "low", "close"} else columns.other_kind(table.header)
    if other:
        raise sheet.error(f"it holds {other}. Only daily bars, stock lists, splits and dividends can be imported.")
    if sheet.day_field and fields & {"close", "adj_close"}:
        return read_bars(sheet)
    if sheet.day_field and fields & {"split", "dividend"}:
        return read_actions(sheet)
    if "symbol" in fields and fields & {"name", "name_en", "industry"} and "day" not in fields:
        return read_listings(sheet)
    raise sheet.error(
        f"its columns ({', '.join(table.header)[:150]}) are not those of daily bars, which need a date and a close, "
        "or of a stock list, which needs a symbol and a name and has no date."
    )
