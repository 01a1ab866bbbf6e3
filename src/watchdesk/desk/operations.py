"""What a person can ask of the desk. Every interface is a thin front on this."""

import asyncio
import difflib
import getpass
import json
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from filelock import Timeout

from watchdesk.action.channel import Console
from watchdesk.action.gate import EXPIRY
from watchdesk.action.states import COMMITTED, Entry
from watchdesk.cognition.skills import find_skills
from watchdesk.cognition.trace import spent_today
from watchdesk.desk import requests
from watchdesk.desk.daemon import Daemon, Mode
from watchdesk.desk.data import symbol_of, with_search
from watchdesk.desk.hub import Hub
from watchdesk.desk.replay import Plan, advance
from watchdesk.desk.runs import Runs
from watchdesk.desk.schedule import all_due
from watchdesk.desk.serve import open_channel
from watchdesk.desk.site import Site
from watchdesk.market.clock import SetClock, moment, stamp
from watchdesk.market.errors import BadInput, DeskError
from watchdesk.market.money import CASH_SCALE, PRICE_SCALE
from watchdesk.market.proposal import Idea
from watchdesk.reports.trades import describe_proposal
from watchdesk.workspace.database import Row, open_requests

Record = dict[str, Any]
_POLL_SECONDS, _LAST_DELIVERIES = 0.05, 5


class Desk:
    def __init__(self, site: Site) -> None:
        self.site = site

    @cached_property
    def hub(self) -> Hub:
        """For reading. It writes only inside `_errand`, under the lock."""
        site = self.site
        try:
            return with_search(site, lambda: Hub(site.workspace, site.clock, live=site.live, offline=site.offline))
        except BadInput:
            if not self._daemon_running():
                raise
        # A typo in the settings must not keep the owner from stopping an order.
        return Hub(site.workspace, site.clock, live=site.live, offline=site.offline, last_good=True)

    def _time(self, seconds: int | None) -> str | None:
        return moment(seconds).astimezone(self.hub.config.settings.zone).isoformat() if seconds else None

    def schedule(self, count: int) -> list[Record]:
        hub = self.hub
        dues = all_due(hub.config.jobs, hub.markets, hub.config.settings.zone, hub.clock.now())
        return [
            {"job": due.job, "due": self._time(stamp(due.time)), "markets": due.markets} for due in islice(dues, count)
        ]

    def status(self) -> Record:
        hub, settings = self.hub, self.hub.config.settings
        return {
            "workspace": str(hub.workspace.root),
            "time": self._time(stamp(hub.clock.now())),
            "daemon": "running" if self._daemon_running() else "stopped",
            "followed": len(hub.followed),
            "model": settings.models.heavy.model if settings.models.heavy else None,
            "spent_today_usd": round(spent_today(hub.runs, hub.clock.now(), settings.zone), 4),
            "daily_budget_usd": settings.models.daily_budget_usd,
            "messages_waiting": hub.db.value("SELECT count(*) FROM outbox WHERE status = 'waiting'"),
            "proposals_waiting": len(hub.proposals.among(["pending"])),
            "posts_waiting": [post for (post,) in hub.db.all("SELECT id FROM posts WHERE state = 'pending'")],
            "paused_jobs": [name for name in hub.config.jobs if Runs(hub.db).is_paused(name)],
            "problems": [
                hub.voice.say("quotes_lost", market=market)
                for market in hub.markets
                if hub.db.recall(f"quotes_lost:{market}")
            ]
            + [f"{row['connector']}: {row['cause']}" for row in hub.sources.health.troubles()]
            + [
                text
                for key in ("channel_trouble", "polling_trouble", "settings_trouble")
                if (text := hub.db.recall(key))
            ],
            "next": self.schedule(1),
        }

    def _daemon_running(self) -> bool:
        try:
            with self.site.workspace.lock():
                return False
        except Timeout:
            return True

    def _run_record(self, row: Row) -> Record:
        report = str(self.site.workspace.root / row["report"]) if row["report"] else None
        return {
            "id": row["id"],
            "job": row["job"],
            "due": self._time(row["due"]),
            "status": row["status"],
            "reason": row["reason"],
            "report": report,
        }

    def runs(self, count: int) -> list[Record]:
        sql = "SELECT * FROM runs WHERE due <= ? ORDER BY due DESC, rowid DESC LIMIT ?"
        return [self._run_record(row) for row in self.hub.db.all(sql, stamp(self.hub.clock.now()), count)]

    def trace(self, run: str) -> Record:
        if (row := Runs(self.hub.db).get(run)) is None:
            raise BadInput(f"There is no run {run}. `watchdesk runs` lists them.")
        steps = self.hub.runs.all(
            "SELECT kind, detail, tokens_in, tokens_out, usd FROM steps WHERE run = ? ORDER BY id", run
        )
        return self._run_record(row) | {
            "steps": [dict(step) | {"detail": json.loads(step["detail"])} for step in steps]
        }

    def run(self, name: str, symbol: str | None = None) -> Record:
        """Run a job, or a skill, now."""
        jobs, skills = self.hub.config.jobs, find_skills(self.site.workspace)
        payload: Record = {"symbols": [symbol_of(self.site, symbol)]} if symbol else {}
        if name not in jobs and name not in skills:
            nearest = difflib.get_close_matches(name, [*jobs, *skills], n=1, cutoff=0)
            raise BadInput(f"There is no job or skill named {name}. Did you mean {nearest[0]}?")
        if name not in jobs:
            payload["role"] = skills[name].header.role
        before = self.hub.db.value("SELECT coalesce(max(id), 0) FROM outbox")
        run = self._ask("run", self._has_ended, job=name, payload=payload)["run"]
        sql = "SELECT text, subject FROM outbox WHERE id > ? AND (key GLOB ? OR kind = 'question') AND text != ''"
        letters = self.hub.db.all(sql, before, f"report:{run}*")
        row = Runs(self.hub.db).get(run)
        assert row
        questions = [subject for _, subject in letters if subject]
        return self._run_record(row) | {"message": "\n\n".join(text for text, _ in letters), "questions": questions}

    def _has_ended(self, answer: Record) -> bool:
        return self.hub.db.value("SELECT status FROM runs WHERE id = ?", answer["run"]) not in (
            "queued",
            "running",
            "interrupted",
        )

    def _proposal_record(self, entry: Entry) -> Record:
        order = entry.proposal.order
        return order.model_dump() | {
            "id": entry.proposal.id,
            "status": entry.state,
            "reasons": [reason.code for reason in entry.reasons],
            "explanation": self.hub.voice.format("{:why}", entry.reasons),
            "limit": order.limit / PRICE_SCALE,
            "time": self._time(entry.at),
        }

    def proposals(self) -> list[Record]:
        return [self._proposal_record(entry) for entry in self.hub.proposals.history()]

    def propose(self, idea: Idea) -> Record:
        idea = idea.model_copy(update={"symbol": symbol_of(self.site, idea.symbol)})
        entry = self.hub.proposals.get(self._ask("propose", idea=idea.model_dump())["id"])
        assert entry
        return self._proposal_record(entry)

    def question(self, subject: str) -> str:
        """Exactly what `decide` would approve."""
        if post := self.hub.posts.get(subject):
            return self.hub.posts.describe(post)
        if (entry := self.hub.proposals.get(subject)) is None:
            raise BadInput(f"There is no proposal {subject}. `watchdesk proposals` lists them.")
        if not entry.proposal.reference:
            raise DeskError(self.hub.voice.say("already_decided", id=subject, state=entry.state))
        return describe_proposal(self.hub.voice, entry.proposal, EXPIRY).rpartition("\n\n")[0]

    def decide(self, subject: str, approve: bool) -> Record:
        """The caller has shown `question` to the owner at a terminal, if this approves."""
        if self.site.as_of and approve and not self.hub.posts.get(subject):
            raise BadInput("An order cannot be approved as of another time. To trade in the past, use a replay.")
        answer = self._ask("decide", subject=subject, approve=approve, person=getpass.getuser())
        if answer["code"] in ("already_decided", "not_placed_unknown", "post_expired"):
            raise DeskError(answer["text"])
        if answer["code"] == "order_confirmed" and not self._daemon_running():
            self._errand(lambda daemon: self._see_through(daemon, subject))
        entry = self.hub.proposals.get(subject)
        outcome = entry and self.hub.db.value("SELECT text FROM outbox WHERE key = ?", f"{entry.state}:{subject}")
        record = (
            self._proposal_record(entry) if entry else {"id": subject, "status": answer["code"].removeprefix("post_")}
        )
        return record | {
            "message": outcome or answer["text"],
            "waits_for_daemon": record["status"] in COMMITTED and not self._daemon_running(),
        }

    async def _see_through(self, daemon: Daemon, subject: str) -> None:
        """Move a set clock on to the order's outcome. Under the system clock, that is the daemon's work."""
        clock, entry = self.site.clock, self.hub.proposals.get(subject)
        if isinstance(clock, SetClock) and self.site.workspace.is_replay and entry:
            plan = Plan(clock.now(), moment(entry.until or 0) + timedelta(seconds=1))
            await advance(
                daemon, clock, plan, lambda: subject not in [e.proposal.id for e in self.hub.proposals.among(COMMITTED)]
            )

    def portfolio(self) -> Record:
        holdings, view = self.hub.account.holdings(), self.hub.view
        quotes = view.quotes(holdings.positions)
        positions = [
            {
                "symbol": symbol,
                "name": self.hub.voice.name(symbol),
                "quantity": held.shares,
                "cost": round(held.cost / held.shares / CASH_SCALE, 4),
                "price": quotes[symbol].price if symbol in quotes else None,
            }
            for symbol, held in holdings.positions.items()
        ]
        cash = {currency: amount / CASH_SCALE for currency, amount in holdings.cash.items()}
        return {"account": holdings.account, "cash": cash, "positions": positions}

    def _ask(self, verb: str, finished: Callable[[Record], bool] = lambda answer: True, /, **arguments: Any) -> Record:
        """Have the daemon do something or, when none is running, take its lock and do it."""
        db, hub = open_requests(self.site.workspace), self.hub
        if self.site.as_of and self.site.workspace.is_replay:
            raise BadInput("A replay can be changed only at the time that it has reached. Leave out --as-of.")
        if self.site.as_of and self._daemon_running():
            raise DeskError(
                "A daemon is running here, so this cannot be done as of another time. Use `watchdesk replay`."
            )
        request, give_up = (
            requests.submit(db, hub.clock, verb, **arguments),
            time.monotonic() + requests.LIFETIME.total_seconds(),
        )
        while not (answer := requests.answer_to(db, request)) or not ("error" in answer or finished(answer)):
            if not answer and time.monotonic() > give_up:
                raise DeskError("The daemon did not answer. See state/watchdesk.log.")
            self._errand(lambda daemon: daemon.settle())
            time.sleep(_POLL_SECONDS)
        if "error" in answer:
            raise DeskError(answer["error"])
        return answer

    def _errand(self, work: Callable[[Daemon], Any]) -> None:
        async def errand() -> None:
            # What happened on another clock is for the terminal alone.
            channel = open_channel(self.hub, lambda letter: None) if self.site.live else Console(lambda letter: None)
            mode: Mode = "full" if self.site.workspace.is_replay else "errand" if self.site.live else "aside"
            async with Daemon(self.hub, channel, mode) as daemon:
                await work(daemon)
                await daemon.flush(_LAST_DELIVERIES)

        try:
            with self.site.workspace.lock():
                asyncio.run(errand())
        except Timeout:
            return
