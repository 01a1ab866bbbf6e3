"""Floor 2: accounts, order matching and risk rules, as pure functions on integer money."""

from watchdesk.trading.engine import step

__all__ = ["step"]
