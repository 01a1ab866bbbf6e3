"""The owner's changes to what is watched, and to what rings."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from watchdesk.desk.hub import Hub
from watchdesk.market.clock import stamp
from watchdesk.perception.names import Names
from watchdesk.workspace.amending import amend, change_setting
from watchdesk.workspace.settings import Level, load_settings

EVERYTHING = "*"


def watch(hub: Hub, symbols: Sequence[str], *, keep: bool) -> None:
    """Entries that stay are left as the owner typed them."""
    names, typed = Names(hub.view), load_settings(hub.workspace).watchlist
    present = list(map(names.resolve, typed))

    def change(data: Any) -> None:
        if not isinstance(data.get("watchlist"), list) or len(data["watchlist"]) != len(typed):
            data["watchlist"] = list(typed)
        if keep:
            data["watchlist"].extend(symbol for symbol in dict.fromkeys(symbols) if symbol not in present)
        for index in reversed([at for at, symbol in enumerate(present) if symbol in symbols and not keep]):
            del data["watchlist"][index]

    amend(hub.workspace, change)


def set_level(hub: Hub, symbol: str, **values: float | None) -> None:
    """One entry for each stock. With no values, the stock's own levels and threshold are removed."""
    levels = load_settings(hub.workspace).sentinel.levels
    merged = {
        name: value
        for level in levels
        if level.symbol == symbol
        for name, value in level.model_dump(exclude_none=True).items()
    }
    kept = [level for level in levels if level.symbol != symbol]
    kept += [Level.model_validate(merged | values | {"symbol": symbol})] if values else []

    change_setting(hub.workspace, "sentinel", {"levels": [level.model_dump(exclude_none=True) for level in kept]})


def mute(hub: Hub, symbol: str, until: datetime | None) -> None:
    """None ends the mute, and for EVERYTHING each stock's too."""
    hub.db.note(f"mute:{symbol}", stamp(until) if until else None)
    if not until and symbol == EVERYTHING:
        hub.db.run("DELETE FROM notes WHERE key GLOB 'mute:*'")


def is_muted(hub: Hub, symbol: str) -> bool:
    return any((hub.db.recall(f"mute:{name}") or 0) > stamp(hub.clock.now()) for name in (symbol, EVERYTHING))
