"""Changes that the owner asks for, as keyed rows in requests.db. Whoever holds the lock carries them out."""

import json
from datetime import datetime, timedelta
from typing import Any

from watchdesk.action.gate import new_id
from watchdesk.desk.hub import Hub
from watchdesk.desk.runs import OWNER, Runs
from watchdesk.market.clock import Clock, moment, stamp
from watchdesk.market.errors import DeskError
from watchdesk.market.proposal import Idea
from watchdesk.workspace.database import Db

LIFETIME = timedelta(minutes=2)  # a request that outlived its command must not act later, unseen


def submit(db: Db, clock: Clock, verb: str, /, **arguments: Any) -> str:
    request = new_id()
    db.add("requests", id=request, at=stamp(clock.now()), body=json.dumps([verb, arguments]))
    return request


def answer_to(db: Db, request: str) -> dict[str, Any] | None:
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
                answer = await getattr(self, f"_{verb}")(row["id"], moment(row["at"]), **arguments)
            except DeskError as error:
                answer = {"error": str(error)}
            self.db.change("requests", row["id"], answer=json.dumps(answer))

    def next_due(self, now: datetime) -> None:
        return None

    async def _run(self, request: str, at: datetime, job: str, payload: dict[str, Any]) -> dict[str, Any]:
        return {"run": Runs(self.hub.db).add(job, at, f"{OWNER} {request}", payload=payload, urgent=True)}

    async def _propose(self, request: str, at: datetime, idea: dict[str, Any]) -> dict[str, Any]:
        return {"id": (await self.hub.gate.propose(f"request:{request}", Idea(**idea), "owner")).proposal.id}

    async def _decide(self, request: str, at: datetime, subject: str, approve: bool, person: str) -> dict[str, Any]:
        reason = self.hub.replies.decide(subject, approve, person, "terminal")
        return {"code": reason.code, "text": self.hub.voice.explain(reason)}
