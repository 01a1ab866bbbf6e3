"""Where the daemon gets its prices."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from watchdesk.market.quote import Quote
from watchdesk.perception.view import View


class Feed(Protocol):
    async def quotes(self, symbols: Sequence[str]) -> dict[str, Quote]:
        """The latest price of each symbol that has one. Callers check its age."""

    def next_change(self, symbols: Sequence[str], now: datetime) -> datetime | None:
        """When to ask again, besides at the opening and closing bells."""


class StoredFeed:
    """Prices from the store. Under a live clock it is polled, since an import may add to it at any time."""

    def __init__(self, view: View, poll: timedelta | None = None) -> None:
        self._view, self._poll = view, poll

    async def quotes(self, symbols: Sequence[str]) -> dict[str, Quote]:
        return self._view.quotes(symbols)

    def next_change(self, symbols: Sequence[str], now: datetime) -> datetime | None:
        return now + self._poll if self._poll else None
