"""The standard table for each kind of data. Importers and connectors produce these, and the store takes them.

Symbols are canonical, days are ISO text at the exchange, times are epoch seconds, prices and amounts are in the
instrument's currency, volumes are shares, and rates are fractions. A missing value is NaN.
"""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

# "split" is adjusted for splits alone and "adjusted" for dividends too, both to the day of the download. "back" is
# adjusted to the day of listing (后复权), so its recent prices are far from traded ones. "unstated" does not say.
Basis = Literal["traded", "unstated", "split", "adjusted", "back"]
DIVIDENDS_REMOVED = ("adjusted", "back")


@dataclass(frozen=True)
class Layout:
    required: tuple[str, ...]
    optional: tuple[str, ...]

    def fit(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Exactly this layout's columns."""
        missing = [name for name in self.required if name not in frame or frame[name].isna().any()]
        if missing and len(frame):
            raise ValueError(f"rows lack {', '.join(missing)}")
        return frame.reindex(columns=[*self.required, *self.optional])


LAYOUTS = {
    "listings": Layout(("symbol",), ("name", "name_en", "industry", "listed", "delisted", "lot")),
    # `prev_close` is the ex-rights previous close on the row's own basis: the store derives adjustment factors from it.
    "bars": Layout(
        ("symbol", "day", "close", "basis"),
        ("open", "high", "low", "prev_close", "volume", "amount", "turnover", "pe", "pb", "suspended", "st"),
    ),
    # `split` is shares after for each share before; `dividend` is cash for each share before.
    "actions": Layout(("symbol", "day"), ("split", "dividend")),
    # `kind` is official, media or social. `symbol` is "" for an item about no one instrument.
    "news": Layout(("symbol", "title", "kind"), ("published_at", "summary", "url", "publisher")),
    # The day on which results for the period ending on `period` are due.
    "earnings": Layout(("symbol", "period", "day"), ("known_at",)),
    # `start` equals `end` for a balance. `unit` is a currency, or fraction, times or shares.
    "fundamentals": Layout(("symbol", "measure", "start", "end", "known_at", "value", "unit"), ()),
}


@dataclass(frozen=True)
class Batch:
    kind: str  # a key of LAYOUTS
    rows: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()  # for the user: rows left out, and anything inferred
