"""Which news may reach a report or a prompt."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from watchdesk.perception.view import NewsItem, View

_AUTHORITY = {"official": 0, "media": 1, "social": 2}


@dataclass(frozen=True)
class Verified:
    current: list[NewsItem]  # the weightiest first
    kept_out: Counter[str]


def verify(view: View, symbols: Iterable[str], since: datetime) -> Verified:
    """A story is current if its earliest copy was published after `since`."""
    current, kept_out = [], Counter[str]()
    for item in view.news(symbols, since):
        if item.published_at is None:
            kept_out["undated"] += 1
        elif item.published_at <= since:
            kept_out["old"] += 1
        else:
            current.append(item)
    return Verified(sorted(current, key=lambda item: (_AUTHORITY[item.kind], -item.heat)), kept_out)
