"""Changes that the owner asks for, as keyed rows in requests.db. Whoever holds the lock carries them out."""

import json
from datetime import datetime, timedelta
from typing import Any

from watchdesk.action.assessor import new_id
from watchdesk.action.ledger import PAPER, SHADOW
from watchdesk.desk.hub import Hub
from watchdesk.desk.runs import OWNER, Runs
from watchdesk.desk.status import positions
from watchdesk.market.calendar import calendar
from watchdesk.market.clock import Clock, moment, stamp
from watchdesk.market.errors import BadInput, DeskError, Reason
from watchdesk.market.instrument import market_of
from watchdesk.market.money import to_cash, to_price, worth
from watchdesk.market.proposal import Idea
from watchdesk.market.statement import Statement
from watchdesk.workspace.database import Db

Answer = dict[str, Any]
LIFETIME = timedelta(minutes=2)  # a request that outlived its command must not act later, unseen
_PLAUSIBLE_FILL = 0.3  # from the latest price


def submit(db: Db, clock: Clock, verb: str, /, **arguments: Any) -> str:
    request = new_id()
    db.add("requests", id=request, at=stamp(clock.now()), body=json.dumps([verb, arguments]))
    return request


def answer_to(db: Db, request: str) -> Answer | None:
    answer = db.value("SELECT answer FROM requests WHERE id = ?", request)
    return json.loads(answer) if answer else None


class Clerk:
    def __init__(self, hub: Hub, db: Db) -> None:
        self.hub, self.db = hub, db

    async def tick(self, now: datetime) -> None:
        for row in self.db.all("SELECT * FROM requests WHERE answer IS NULL ORDER BY rowid"):
            verb, arguments = json.loads(row["body"])
            try:
                if abs(now - moment(row["at"])) > LIFETIME:
                    raise DeskError("The request was not picked up in time.")
                answer = await self.perform(verb, row["id"], moment(row["at"]), **arguments)
            except DeskError as error:
                answer = {"error": str(error), "bad_input": isinstance(error, BadInput)}
            self.db.change("requests", row["id"], answer=json.dumps(answer))

    async def perform(self, verb: str, request: str, at: datetime, /, **arguments: Any) -> Answer:
        return await getattr(self, f"_{verb}")(request, at, **arguments)  # type: ignore[no-any-return]

    def next_due(self, now: datetime) -> None:
        return None

    def _said(self, reason: Reason) -> Answer:
        return {"code": reason.code, "text": self.hub.voice.explain(reason)}

    async def _run(self, request: str, at: datetime, job: str, payload: Answer) -> Answer:
        return {"run": Runs(self.hub.db).add(job, at, f"{OWNER} {request}", payload=payload, urgent=True)}

    async def _propose(self, request: str, at: datetime, idea: Answer, account: str | None = None) -> Answer:
        return {
            "id": (await self.hub.gate.propose(f"request:{request}", Idea(**idea), "owner", None, account)).proposal.id
        }

    async def _decide(self, request: str, at: datetime, subject: str, approve: bool, person: str) -> Answer:
        return self._said(self.hub.replies.decide(subject, approve, person, "terminal"))

    async def _reprice(self, request: str, at: datetime, subject: str) -> Answer:
        if refusal := self.hub.gate.ask_to_reprice(subject):
            raise DeskError(self.hub.voice.explain(refusal))
        return {}

    async def _halt(self, request: str, at: datetime, halted: bool) -> Answer:
        reason = self.hub.gate.halt(halted)
        self.hub.outbox.tell(f"halt:{request}", reason.code)
        return self._said(reason)

    async def _read(self, request: str, at: datetime) -> Answer:
        return {
            account.name: await self.hub.accounts.read(account)
            for account in self.hub.accounts.real
            if account.kind == "alpaca"
        }

    async def _positions(self, request: str, at: datetime, account: str | None) -> Answer:
        return {"positions": positions(self.hub, self.hub.accounts.holdings(account))}

    def manual(self, name: str | None, *, may_be_new: bool = False) -> str:
        """The manual account that is meant."""
        kinds = {account.name: account.kind for account in self.hub.accounts.all} | {SHADOW: PAPER}
        manual = [each for each, kind in kinds.items() if kind == "manual"]
        if name is None and len(manual) > 1:
            raise BadInput(f"Say which account with --account: {', '.join(manual)}.")
        name = name or next(iter(manual), "main")
        if kinds.get(name, "manual" if may_be_new else None) != "manual":
            raise BadInput(
                f"{name} is not a manual account. Create one with: watchdesk portfolio import FILE --account NAME"
            )
        return name

    async def _statement(self, request: str, at: datetime, statement: Answer, account: str | None) -> Answer:
        return await self.take_statement(request, Statement.model_validate(statement), account)

    async def take_statement(self, request: str, statement: Statement, account: str | None) -> Answer:
        hub, name = self.hub, self.manual(account, may_be_new=True)
        differences = hub.accounts.reconcile(name, statement, f"import:{request}")
        await hub.feed.quotes(list(hub.accounts.get(name).ledger.holdings().positions))
        before = hub.db.value("SELECT coalesce(max(id), 0) FROM outbox")
        hub.accounts.apply_actions()
        hub.stops.arm(hub.accounts.get(name))
        told = [text for (text,) in hub.db.all("SELECT text FROM outbox WHERE id > ?", before)]
        return {"account": name, "changes": differences, "messages": told}

    async def _cash(self, request: str, at: datetime, currency: str, amount: float, account: str | None) -> Answer:
        name = self.manual(account)
        self.hub.accounts.get(name).ledger.book_cash(f"cash:{request}", at.date(), currency, to_cash(amount))
        return {"account": name}

    def _check_price(self, symbol: str, price: float) -> None:
        quote = self.hub.assessor.usable([symbol]).get(symbol)
        if price <= 0 or (quote and abs(price / quote.price - 1) > _PLAUSIBLE_FILL):
            raise BadInput(
                f"{price:g} is not a likely price for {symbol}"
                + (f", which was last at {quote.price:g}." if quote else ".")
            )

    async def _filled(self, request: str, at: datetime, subject: str, quantity: int | None, price: float) -> Answer:
        if entry := self.hub.proposals.get(subject):
            self._check_price(entry.proposal.order.symbol, price)
        return {
            "account": self.hub.gate.report_fill(f"request:{request}", subject, quantity, price).proposal.order.account
        }

    async def _traded(
        self, request: str, at: datetime, symbol: str, shares: int, price: float, account: str | None
    ) -> Answer:
        """A trade that the owner made with no proposal."""
        holders = [
            each.name
            for each in self.hub.accounts.real
            if each.kind == "manual" and symbol in each.ledger.holdings().positions
        ]
        ledger = self.hub.accounts.get(self.manual(account or (holders[0] if len(holders) == 1 else None))).ledger
        self._check_price(symbol, price)
        if not ledger.entry(key := f"traded:{request}"):
            if (held := ledger.holdings().position(symbol).shares) + shares < 0:
                raise BadInput(f"{ledger.account} holds only {held:,} shares of {symbol}.")
            day = calendar(market_of(symbol)).last_opened(at).day
            ledger.book_trade(key, day, symbol, shares, to_price(price), 0, -worth(shares, to_price(price)))
        return {"account": ledger.account}
