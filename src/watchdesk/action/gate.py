"""The only way to a broker: risk, the owner's confirmation of the exact order, a cool-down, and risk again."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta

import numpy as np

from watchdesk.action.outbox import Outbox
from watchdesk.action.paper import Fill, PaperAccount
from watchdesk.action.states import ACTIVE, COMMITTED, Entry, Proposals
from watchdesk.market.calendar import Calendar, calendar
from watchdesk.market.clock import moment, stamp
from watchdesk.market.errors import Reason, because
from watchdesk.market.instrument import market_of
from watchdesk.market.money import to_price
from watchdesk.market.proposal import Idea, Order, Origin, Proposal
from watchdesk.market.quote import Quote
from watchdesk.perception.feed import Feed
from watchdesk.perception.view import View
from watchdesk.reports.trades import describe_proposal
from watchdesk.trading.engine import Refusal
from watchdesk.trading.risk import Case, Limits, assess
from watchdesk.trading.terms import Terms

EXPIRY = timedelta(minutes=30)  # of trading, from delivery
COOL_DOWN = timedelta(seconds=30)
TOLERANCE = 0.01
_MAY_CLEAR = (Refusal.NO_PRICE, Refusal.SUSPENDED, Refusal.LIMIT_UP, Refusal.LIMIT_DOWN, Refusal.BEYOND_LIMIT)


def new_id() -> str:
    return secrets.token_hex(4)


class Gate:
    def __init__(
        self,
        proposals: Proposals,
        outbox: Outbox,
        account: PaperAccount,
        view: View,
        feed: Callable[[], Feed],
        limits: Limits,
    ) -> None:
        self.proposals, self.outbox, self.account = proposals, outbox, account
        self.view, self.feed, self.limits = view, feed, limits
        self.db = proposals.db

    async def propose(self, key: str, idea: Idea, origin: Origin, run: str | None = None) -> Entry:
        """Price an idea, put it to risk and, if it passes, to the owner. A repeated key gives the first answer."""
        quotes = await self._prices(idea.symbol)
        with self.db.writing():
            if made := self.proposals.where("key = ?", key):
                return made[0]
            proposal = self._priced(idea, origin, run, quotes.get(idea.symbol))
            self.proposals.add(key, proposal)
            if reasons := self._assess(proposal, quotes):
                entry = self._finish(proposal, "refuse", reasons)
            else:
                entry = self.proposals.move(proposal.id, "ask")
                text = describe_proposal(self.outbox.voice, proposal, EXPIRY)
                self.outbox.send(
                    f"ask:{proposal.id}", "question", text, subject=proposal.id, buttons=("approve", "reject")
                )
        assert entry
        return entry

    def decide(self, proposal_id: str, approve: bool, person: str, via: str) -> Reason:
        """Record the owner's answer. Only code that has checked who answered calls this."""
        now = self.view.now
        with self.db.writing():
            entry = self.proposals.get(proposal_id)
            if entry is None:
                return because("not_placed_unknown")
            if entry.state == "pending":
                self._expire(entry, now)
            order, sessions = entry.proposal.order, _calendar(entry.proposal.order.symbol)
            due = sessions.after_trading(now + COOL_DOWN)
            times = {"due": stamp(due), "until": stamp(sessions.last_opened(due).close)}
            if not (moved := self.proposals.move(proposal_id, "confirm" if approve else "reject", (), **times)):
                state = self.db.value("SELECT state FROM proposals WHERE id = ?", proposal_id)
                return because("already_decided", id=proposal_id, state=state)
            self.outbox.withdraw(f"ask:{proposal_id}")
            if approve:
                self.db.add(
                    "confirmations", subject=proposal_id, at=stamp(now), person=person, via=via, digest=order.digest
                )
            return because(f"order_{moved.state}", id=proposal_id, due=stamp(due), **order.model_dump())

    async def tick(self, now: datetime) -> None:
        self._apply_actions()
        for entry in self.proposals.among(ACTIVE):
            if entry.state == "pending":
                self._expire(entry, now)
            elif entry.state != "confirmed" or (entry.due or 0) <= stamp(now):
                await self._work(entry)

    def next_due(self, now: datetime) -> datetime | None:
        times: list[datetime | None] = []
        for entry in self.proposals.among(ACTIVE):
            times += [moment(time) for time in (entry.due, entry.until) if time and time > stamp(now)]
            if entry.state != "pending" and (entry.due or 0) <= stamp(now):
                times.append(self.feed().next_change([entry.proposal.order.symbol], now))
        return min(filter(None, times), default=None)

    async def _prices(self, symbol: str) -> dict[str, Quote]:
        """Prices no older than the last finished session."""
        quotes = await self.feed().quotes([symbol, *self.account.holdings().positions])
        self._apply_actions()
        now = self.view.now
        return {name: quote for name, quote in quotes.items() if _calendar(name).is_current(quote.day, now)}

    def _priced(self, idea: Idea, origin: Origin, run: str | None, quote: Quote | None) -> Proposal:
        reference = limit = 0
        if quote:
            reference, side = to_price(quote.price), 1 if idea.side == "buy" else -1
            worst = round(reference * (1 + side * TOLERANCE))
            tick = int(self._terms(idea.symbol).tick(quote.day, np.array([worst]))[0])
            limit = side * (side * worst // tick) * tick
        order = Order(
            account=self.account.ledger.account, symbol=idea.symbol, side=idea.side, quantity=idea.quantity, limit=limit
        )
        priced_on = quote.day if quote else None
        return Proposal(
            id=new_id(), idea=idea, order=order, origin=origin, reference=reference, priced_on=priced_on, run=run
        )

    def _terms(self, symbol: str) -> Terms:
        return Terms.of([self.view.listing(symbol)])

    def _assess(self, proposal: Proposal, quotes: Mapping[str, Quote]) -> list[Reason]:
        others = [entry.proposal.order for entry in self.proposals.among(COMMITTED) if entry.proposal.id != proposal.id]
        prices = {symbol: to_price(quote.price) for symbol, quote in quotes.items()}
        order = proposal.order
        return assess(Case(order, self._terms(order.symbol), self.limits, self.account.holdings(), prices, others))

    def _expire(self, entry: Entry, now: datetime) -> None:
        due = entry.due
        if due is None and (delivered := self.outbox.delivered_at(f"ask:{entry.proposal.id}")):
            due = stamp(_calendar(entry.proposal.order.symbol).after_trading(moment(delivered), EXPIRY))
            self.db.change("proposals", entry.proposal.id, due=due)
        if due and due <= stamp(now):
            self._finish(entry.proposal, "expire")

    async def _work(self, entry: Entry) -> None:
        proposal, until = entry.proposal, entry.until or 0
        quotes = await self._prices(proposal.order.symbol)
        now, quote = stamp(self.view.now), quotes.get(proposal.order.symbol)
        if quote and not (
            quote.day == _calendar(quote.symbol).day_of(moment(until)) and self.feed().is_answering(quote.symbol)
        ):
            quote = None
        if entry.state == "confirmed":
            if now >= until:
                self._finish(proposal, "abandon", [because("no_fresh_price")])
                return
            if quote is None or not self._submit(proposal, quote, quotes):
                return
        with self.db.writing():
            self.proposals.move(proposal.id, "accept")
            result = (
                self.account.execute(proposal.id, proposal.order, quote) if quote and now <= until else Refusal.NO_PRICE
            )
            if isinstance(result, Fill):
                self._finish(proposal, "fill", [because("fill", **asdict(result))])
            elif result not in _MAY_CLEAR or now >= until:
                self._finish(
                    proposal, "end" if result in _MAY_CLEAR else "fail", [because(f"engine_{result.name.lower()}")]
                )

    def _submit(self, proposal: Proposal, quote: Quote, quotes: Mapping[str, Quote]) -> bool:
        order, price = proposal.order, to_price(quote.price)
        reasons = self._assess(proposal, quotes)
        if self.db.value("SELECT digest FROM confirmations WHERE subject = ?", proposal.id) != order.digest:
            reasons = [because("not_confirmed")]
        elif any(
            action.day != proposal.priced_on
            for action in self.view.actions([order.symbol], proposal.priced_on or quote.day)
        ):
            reasons = [because("went_ex_rights")]
        elif order.signed_quantity * (price - order.limit) > 0:
            reasons = [
                because("price_moved", reference=proposal.reference, price=price, move=price / proposal.reference - 1)
            ]
        if reasons:
            self._finish(proposal, "abandon", reasons)
        return not reasons and self.proposals.move(proposal.id, "submit") is not None

    def _finish(self, proposal: Proposal, event: str, reasons: Sequence[Reason] = ()) -> Entry | None:
        """Move to an end state and tell the owner, both or neither."""
        with self.db.writing():
            if entry := self.proposals.move(proposal.id, event, reasons):
                order = proposal.order.model_dump()
                self.outbox.tell(
                    f"{entry.state}:{proposal.id}", f"order_{entry.state}", id=proposal.id, reasons=reasons, **order
                )
        return entry

    def _apply_actions(self) -> None:
        with self.db.writing():
            for action, changes in self.account.apply_actions():
                code = "booked_action" if action.split or action.dividend else "booked_reinvestment"
                account = self.account.ledger.account
                self.outbox.tell(
                    f"action:{account}:{action.symbol}:{action.day}", code, account=account, **asdict(action), **changes
                )


def _calendar(symbol: str) -> Calendar:
    return calendar(market_of(symbol))
