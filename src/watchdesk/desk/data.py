"""Filling the store, and looking into it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from watchdesk.desk.site import Site
from watchdesk.market.errors import NoData
from watchdesk.perception.importing import Hints, read_file
from watchdesk.perception.names import Names
from watchdesk.perception.store import Store
from watchdesk.workspace.database import open_market

Record = dict[str, Any]


def import_files(site: Site, paths: Sequence[Path], hints: Hints) -> list[Record]:
    """All of the files are stored, or none."""
    batches = [batch for path in paths for batch in read_file(path, hints)]
    changed = Store(open_market(site.workspace, write=True), site.clock).put(batches)
    return [
        {
            "file": batch.source,
            "kind": batch.kind,
            "rows": len(batch.rows),
            "changed": count,
            "symbols": batch.rows["symbol"].nunique() if "symbol" in batch.rows else 0,
            "basis": ", ".join(batch.rows["basis"].unique()) if "basis" in batch.rows else None,
            "notes": list(batch.notes),
        }
        for batch, count in zip(batches, changed, strict=True)
    ]


def resolve(site: Site, texts: Sequence[str]) -> list[Record]:
    names = Names(site.view)
    listings = [site.view.listing(names.resolve(text)) for text in texts]
    return [
        {"input": text, "symbol": row.symbol, "name": row.name or row.name_en}
        for text, row in zip(texts, listings, strict=True)
    ]


def bars(site: Site, text: str, *, adjusted: bool) -> list[Record]:
    symbol = Names(site.view).resolve(text)
    found = site.view.bars([symbol], adjusted=adjusted)
    if not found.days:
        raise NoData(f"No bars are stored for {symbol} as of this time.")
    fields = ("open", "high", "low", "close", "volume")
    columns = [
        [None if math.isnan(value) else round(value, 6) for value in getattr(found, name)[:, 0].tolist()]
        for name in fields
    ]
    return [dict(zip(("date", *fields), row, strict=True)) for row in zip(found.days, *columns, strict=True)]


def status(site: Site) -> list[Record]:
    return site.view.coverage()
