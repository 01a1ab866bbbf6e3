"""Whole columns of text to numbers, days and times, as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from watchdesk.market.clock import end_of

Order = Literal["dmy", "mdy"]

_BLANK = r"(?i)|-+|—+|\.|nan|nat|#?n/?a|null|none"
_SPACING = r"(?:\x1b\[[\d;]*m|[\x00-\x20\x7f-\xa0])+"  # with colour codes and control characters
_CURRENCY = r"(?i)(?:hk|us)?\$|[¥元股]|usd|hkd|cny|rmb"
_SUFFIXES = {"": 1, "K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "万": 1e4, "亿": 1e8, "万亿": 1e12, "%": 0.01}
_NUMBER = r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)(?:E[-+]?[0-9]{1,2})?"
# Spellings that only a decimal point explains: 1.234 and 1,234 could be either.
_POINT = r"\.(?:\d{1,2}|\d{4,})(?:[^\d.,]|$)|(?:^|[^\d.,])(?:0|\d{4,})\.\d|,\d{3}[.,]\d"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)(?!\d)(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})(?!\d)日?(.*)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(\d{4}|\d{6}|\d{9}|[ t].*|)")
_NAMED = re.compile(r"(?:[a-z]+,? )??(?:(\d{1,2})[- ]([a-z]{3,9})|([a-z]{3,9})\.? (\d{1,2}))[-, ]+(\d{4}|\d\d)\b(.*)")
_CLOCK = re.compile(r"(\d\d?):?(\d\d)(?::?(\d\d)(?:\.?\d+)?)? ?([ap]m)? ?(?:(?:utc|gmt)(?=[-+]))?(.*)")
_OFFSETS = {"z": "+00", "utc": "+00", "gmt": "+00", "est": "-05", "edt": "-04", "hkt": "+08"}


def text(cells: pd.Series) -> pd.Series:
    """Trimmed, and without the ="..." that keeps a spreadsheet from changing a code."""
    if cells.dtype == float:
        return cells.astype("str").fillna("").str.removesuffix(".0")
    cells = cells.str.strip()
    if cells.str.endswith('"').any():
        cells = cells.str.replace(r'^=?"([^"]*)"$', r"\1", regex=True).str.strip()
    return cells


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_BLANK)


def words(cells: pd.Series) -> pd.Series:
    """On one line, and NaN for a blank."""
    untidy = cells.str.contains(r"[\x00-\x1f\x7f-\xa0]|  ")
    tidy = cells.mask(untidy, cells[untidy].str.replace(_SPACING, " ", regex=True)).str.strip()
    return tidy.mask(is_blank(tidy))


def _swap_marks(cells: pd.Series) -> pd.Series:
    return cells.str.replace(".", "\0").str.replace(",", ".").str.replace("\0", ",")


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The mark that most of the telling cells use. None if no cell tells."""
    sample = [column.iloc[:: len(column) // 2000 + 1] for column in columns if column.dtype != float]
    cells = pd.concat([pd.Series(dtype="str"), *sample])
    points, commas = (each.str.contains(_POINT).sum() for each in (cells, _swap_marks(cells)))
    return "," if commas > points else "." if points else None


def numbers(cells: pd.Series, mark: str | None = None, *, percent: bool = False) -> pd.Series:
    """NaN for a blank, and infinity for what is no number. With `percent`, both 5 and 5% are 5."""
    if cells.dtype == float:
        return cells
    if mark != ",":
        with suppress(pa.ArrowInvalid):
            plain = pa.array(cells.where(cells != ""))
            plain[:100].cast(pa.float64())  # failing on a whole column is slow
            return pd.Series(plain.cast(pa.float64()).to_numpy(zero_copy_only=False), cells.index)
        if cells.str.fullmatch(rf"(?:\$?{_NUMBER})?").all():  # the commonest dress needs no more
            return numbers(cells.str.lstrip("$").str.replace(",", ""))
    codes, distinct = pd.factorize(cells)
    spelled = text(pd.Series(distinct))
    if not spelled.str.isascii().all():
        spelled = spelled.str.normalize("NFKC").str.replace("−", "-")
    blank = is_blank(spelled)
    spelled = spelled.str.replace(rf"{_CURRENCY}|^'", "", regex=True).str.strip().str.upper()
    spelled = (_swap_marks(spelled) if mark == "," else spelled).str.replace(r"[ '](\d{3})", r",\1", regex=True)
    spelled = spelled.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True)
    digits = spelled.str.rstrip("".join(_SUFFIXES) + " ")
    suffixes = {"": 1, "%": 1} if percent else {**_SUFFIXES, "%": np.nan}
    scale = spelled.str.replace(r"^.*[\d.] ?", "", regex=True).map(suffixes).astype(float)
    values = numbers(digits.str.replace(",", "").where(digits.str.fullmatch(_NUMBER), "")) * scale
    # 1.1万 is 11000, not 11000.000000000002.
    values = values.where(scale == 1, values.round(4)).fillna(np.inf).mask(blank)
    return pd.Series(values.to_numpy()[codes], cells.index)


def _either_way(cells: pd.Series) -> list[tuple[str, int, int]]:
    unsure = cells[~cells.str.match("[0-9]{3}")]
    found = (_YEAR_LAST.match(unicodedata.normalize("NFKC", cell)) for cell in unsure.unique())
    return [(each.string, int(each[1]), int(each[2])) for each in found if each]


def date_order(cells: pd.Series) -> Order | None:
    """None if the column has dates such as 01/02/2024 and nothing to settle them."""
    dates = _either_way(cells)
    day_first, month_first = (sum(each[part] > 12 for each in dates) for part in (1, 2))  # type: ignore[operator]
    if not (day_first or month_first) and any(first != second for _, first, second in dates):
        return None
    return "dmy" if day_first > month_first else "mdy"


def days(cells: pd.Series, order: Order, zone: tzinfo) -> pd.Series:
    """ISO days in `zone`, with "" for what is no date."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.array([_day(cell, order, zone) for cell in distinct], dtype="str").take(codes), cells.index)


def _day(cell: str, order: Order, zone: tzinfo) -> str:
    with suppress(ValueError, OverflowError):
        instant = _instant(cell, order)
        # Midnight labels a day in whatever zone it is written; any other time is an instant.
        day = (instant.astimezone(zone) if instant.tzinfo and instant.time() != time.min else instant).date()
        if 1900 <= day.year < 2100:
            return day.isoformat()
    return ""


def times(cells: pd.Series, order: Order, zone: tzinfo, day_ends_in: tzinfo | None) -> pd.Series:
    """Epoch seconds, with NaN for what is no time. A time with no zone is in `zone`. Given `day_ends_in`, a bare date
    or a midnight names a day, and becomes the end of that day there."""

    def seconds(cell: str) -> float:
        try:
            instant = _instant(cell, order)
        except (ValueError, OverflowError):
            return np.nan
        if not 1970 < instant.year < 2100:
            return np.nan
        if day_ends_in:
            local = instant.astimezone(day_ends_in) if instant.tzinfo and instant.time() != time.min else instant
            instant = end_of(local.date(), day_ends_in) if local.time() == time.min else instant
        return (instant if instant.tzinfo else instant.replace(tzinfo=zone, fold=1)).timestamp()

    codes, distinct = pd.factorize(cells)
    return pd.Series(np.array([seconds(cell) for cell in distinct.tolist()], dtype=float).round()[codes], cells.index)


def _instant(cell: str, order: Order) -> datetime:
    if len(cell) == 10 and cell.isdecimal():
        return datetime.fromtimestamp(int(cell), UTC)
    if cell[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    cell = unicodedata.normalize("NFKC", cell).lower().removesuffix(".0")
    if found := _YEAR_FIRST.fullmatch(cell) or _COMPACT.fullmatch(cell):
        year, month, day, clock = found.groups()
    elif found := _YEAR_LAST.fullmatch(cell):
        day, month, year, clock = found.groups() if order == "dmy" else found.group(2, 1, 3, 4)
    elif found := _NAMED.fullmatch(cell):
        day, month = found[1] or found[4], str(_MONTHS.index((found[2] or found[3])[:3]) + 1)
        year, clock = found.group(5, 6)
    elif re.fullmatch(r"[2-6]\d{4}(\.\d+)?", cell):  # a spreadsheet's serial number
        return datetime.combine(date(1899, 12, 30), time.min) + timedelta(float(cell))
    elif re.fullmatch(r"\d{9,10}|\d{12,13}|\d{16}|\d{19}", cell):  # epoch seconds, or thousandths of them and so on
        return datetime.fromtimestamp(int(cell) / 1000 ** ((len(cell) - 8) // 3), UTC)
    else:
        raise ValueError(cell)
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    return datetime.combine(date(century + int(year), int(month), int(day)), _clock(clock.lstrip(" at,")))


def _clock(cell: str) -> time:
    if re.fullmatch(r"|(?:星期|周)?[一二三四五]", cell):
        return time.min
    if not (found := _CLOCK.fullmatch(cell)):
        raise ValueError(cell)
    hour = int(found[1]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[1])
    offset = re.sub(r"^([-+])(\d)\b", r"\g<1>0\2", _OFFSETS.get(found[5], found[5]))
    return time.fromisoformat(f"{hour:02}:{found[2]}:{found[3] or '00'}{offset}")
