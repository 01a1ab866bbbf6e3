"""The append-only record of cash and shares. Holdings are sums over it, so the two cannot disagree."""

from dataclasses import replace
from datetime import date

from watchdesk.market.clock import Clock, stamp
from watchdesk.trading.account import Holdings, Position
from watchdesk.workspace.database import Db, Row


class Ledger:
    def __init__(self, db: Db, clock: Clock, account: str) -> None:
        self.db, self.clock, self.account = db, clock, account

    def entry(self, key: str) -> Row | None:
        return self.db.one("SELECT * FROM ledger WHERE key = ?", f"{self.account}:{key}")

    def book(self, key: str, kind: str, day: date, currency: str, symbol: str | None = None, **amounts: int) -> bool:
        """Once for each key: changes in `shares`, `cash` and `cost`, with `price`, `fees` and the `stop` after."""
        return self.db.add(
            "ledger",
            key=f"{self.account}:{key}",
            account=self.account,
            at=stamp(self.clock.now()),
            day=day.isoformat(),
            kind=kind,
            symbol=symbol,
            currency=currency,
            **dict.fromkeys(("shares", "price", "fees", "cash", "cost", "stop"), 0) | amounts,
        )

    def holdings(self, before: date = date.max) -> Holdings:
        """As of the clock, counting only trading days before `before`."""
        cash: dict[str, int] = {}
        positions: dict[str, Position] = {}
        sql = "SELECT * FROM ledger WHERE account = ? AND at <= ? AND day < ? ORDER BY id"
        for row in self.db.all(sql, self.account, stamp(self.clock.now()), before.isoformat()):
            cash[row["currency"]] = cash.get(row["currency"], 0) + row["cash"]
            if symbol := row["symbol"]:
                positions[symbol] = _after(positions.get(symbol, Position(symbol)), row)
        return Holdings(self.account, cash, {symbol: held for symbol, held in positions.items() if held.shares})

    def first_day(self, symbol: str) -> date:
        day = self.db.value("SELECT min(day) FROM ledger WHERE account = ? AND symbol = ?", self.account, symbol)
        return date.fromisoformat(day)


def _after(position: Position, row: Row) -> Position:
    position = replace(
        position, shares=position.shares + row["shares"], cost=position.cost + row["cost"], stop=row["stop"]
    )
    if row["kind"] != "buy":
        return position
    day = date.fromisoformat(row["day"])
    return replace(position, bought_on=day, bought=row["shares"] + position.bought * (position.bought_on == day))
