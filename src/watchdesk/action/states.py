"""The life of a proposal. Every change of state goes through `Proposals.move` and into the audit trail."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from watchdesk.market.clock import Clock, stamp
from watchdesk.market.errors import Reason
from watchdesk.market.proposal import Proposal
from watchdesk.workspace.database import Db, Row

TRANSITIONS: dict[str, dict[str, str]] = {
    "new": {"refuse": "refused", "ask": "pending"},
    "pending": {"confirm": "confirmed", "reject": "rejected", "expire": "expired"},
    "confirmed": {"reject": "cancelled", "abandon": "abandoned", "submit": "submitting"},
    # Written down before the broker is called: after a crash the order is looked up, never sent again.
    "submitting": {"accept": "open", "fail": "failed"},
    "open": {"fill": "filled", "end": "unfilled", "fail": "failed"},
}
COMMITTED = ("confirmed", "submitting", "open")
ACTIVE = ("pending", *COMMITTED)


@dataclass(frozen=True)
class Entry:
    proposal: Proposal
    state: str
    reasons: list[Reason]
    at: int
    due: int | None  # when the gate has to look at it next
    until: int | None  # the close of the session in which the order may trade

    @classmethod
    def of(cls, row: Row) -> "Entry":
        reasons = [Reason(**reason) for reason in json.loads(row["reasons"])]
        return cls(
            Proposal.model_validate_json(row["body"]), row["state"], reasons, row["at"], row["due"], row["until"]
        )


class Proposals:
    def __init__(self, db: Db, clock: Clock, observe: Callable[[Entry], None] = lambda entry: None) -> None:
        self.db, self.clock, self._observe = db, clock, observe

    def where(self, condition: str, *params: Any) -> list[Entry]:
        sql = f"SELECT * FROM proposals WHERE at <= ? AND {condition} ORDER BY rowid"
        return [Entry.of(row) for row in self.db.all(sql, stamp(self.clock.now()), *params)]

    def history(self) -> list[Entry]:
        """Every proposal, in the state that it had at the clock's time."""
        sql = """SELECT body, proposals.at, due, until, audit.state, detail AS reasons, max(audit.id)
            FROM proposals JOIN audit ON subject = proposals.id WHERE audit.at <= ?
            GROUP BY subject ORDER BY proposals.rowid"""
        return [Entry.of(row) for row in self.db.all(sql, stamp(self.clock.now()))]

    def get(self, proposal_id: str) -> Entry | None:
        return next(iter(self.where("id = ?", proposal_id)), None)

    def among(self, states: Sequence[str]) -> list[Entry]:
        return self.where("state IN (SELECT value FROM json_each(?))", json.dumps(states))

    def add(self, key: str, proposal: Proposal) -> None:
        body = proposal.model_dump_json()
        self.db.add("proposals", id=proposal.id, key=key, at=stamp(self.clock.now()), state="new", body=body)

    def move(self, proposal_id: str, event: str, reasons: Sequence[Reason] = (), **times: int | None) -> Entry | None:
        """None if the table does not allow `event` from the stored state."""
        with self.db.writing():
            state = self.db.value("SELECT state FROM proposals WHERE id = ?", proposal_id)
            if not (target := TRANSITIONS.get(state, {}).get(event)):
                return None
            detail = json.dumps([asdict(reason) for reason in reasons])
            self.db.change("proposals", proposal_id, state=target, reasons=detail, **times)
            self.db.add(
                "audit", subject=proposal_id, at=stamp(self.clock.now()), event=event, state=target, detail=detail
            )
        entry = self.get(proposal_id)
        assert entry
        self._observe(entry)
        return entry
