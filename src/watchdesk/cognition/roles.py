"""What each role may do. A skill cannot add to it."""

from dataclasses import dataclass
from typing import Literal

RoleName = Literal["collector", "morning", "evening", "sentinel", "publisher", "analyst"]
_READ_MARKET = ("get_quote", "get_history", "get_news")


@dataclass(frozen=True)
class Role:
    heavy: bool = True
    tools: tuple[str, ...] = ()
    sees_market: bool = True  # data, holdings and memory; without it, only the public part of reports


ROLES: dict[str, Role] = {
    "collector": Role(heavy=False),
    "morning": Role(tools=(*_READ_MARKET, "propose_trade")),
    "evening": Role(tools=(*_READ_MARKET, "propose_trade")),
    "sentinel": Role(tools=_READ_MARKET),
    "publisher": Role(sees_market=False),
    "analyst": Role(tools=_READ_MARKET),  # for a skill that names no role
}
BRIEFS = ("morning", "evening")
