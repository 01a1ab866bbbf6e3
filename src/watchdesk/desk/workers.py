"""Starting worker processes, and killing those that overrun."""

import asyncio
import json
import os
import pickle
import re
import signal
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from datetime import datetime, timedelta

from watchdesk.cognition.assignment import Assignment, Result, Trade
from watchdesk.cognition.roles import BRIEFS, ROLES
from watchdesk.desk.hub import Hub
from watchdesk.desk.runs import SCHEDULE
from watchdesk.desk.schedule import Job
from watchdesk.market.calendar import calendar
from watchdesk.market.clock import moment, stamp
from watchdesk.market.errors import Reason
from watchdesk.trading.account import Holdings
from watchdesk.workspace.database import Row

# A worker's whole environment. Its keys come with its assignment, and the bot token and broker keys never do.
_INHERITED = re.compile(
    r"PATH|HOME|LANG|TZ|TMP|TMPDIR|TEMP|SYSTEMROOT|USERPROFILE|(LC_|PYTHON|OPENBLAS_|XDG_|SSL_CERT_)\w+"
    r"|REQUESTS_CA_BUNDLE|(HTTP|HTTPS|ALL|NO)_PROXY"
)
_LONGEST_RESULT = 2**24
_RECENT = timedelta(days=7)


class Workers:
    def __init__(self, hub: Hub) -> None:
        """Off the live clock, a process is kept loaded and forks for each run."""
        self.hub, self._warm = hub, not hub.live and sys.platform == "linux"
        self._idle: list[Process] = []

    async def launch(self, row: Row, job: Job, gaps: list[Reason]) -> Result:
        assignment = self._assignment(row, job, gaps)
        process = self._idle.pop() if self._idle else await self._start()
        assert process.stdin and process.stdout
        answer = b""
        try:
            async with asyncio.timeout(job.deadline.total_seconds()):
                process.stdin.write(pickle.dumps(assignment))
                answer = await process.stdout.readline()
        except TimeoutError:
            return Result(
                status="failed", reason=self.hub.voice.say("run_deadline", seconds=job.deadline.total_seconds())
            )
        finally:
            if self._warm and answer.strip():
                self._idle.append(process)
            else:
                await _kill(process)
        return (
            Result.model_validate_json(answer)
            if answer.strip()
            else Result(status="failed", reason=self.hub.voice.say("run_died"))
        )

    async def _start(self) -> Process:
        environment = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name.upper())}
        command = [sys.executable, "-P", "-m", "watchdesk.desk.worker", *(["--fork"] if self._warm else [])]
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True, limit=_LONGEST_RESULT
        )

    async def close(self) -> None:
        while self._idle:
            await _kill(self._idle.pop())

    def _assignment(self, row: Row, job: Job, gaps: list[Reason]) -> Assignment:
        hub, now, settings = self.hub, self.hub.clock.now(), self.hub.config.settings
        informed = ROLES[job.role].sees_market
        days = [calendar(market).last_opened(now).day.isoformat() for market in hub.markets]
        alerted = hub.db.all(
            "SELECT DISTINCT symbol FROM alerts WHERE rang AND day IN (SELECT value FROM json_each(?))",
            json.dumps(days),
        )
        return Assignment(
            run=row["id"],
            job=row["job"],
            role=job.role,
            skill=job.skill,
            workspace=hub.workspace,
            settings=settings,
            instant=None if hub.live else now,
            wind_up_at=time.monotonic() + 0.8 * job.deadline.total_seconds(),
            since=self._previous_brief(now) if row["cause"] == SCHEDULE else None,
            watchlist=hub.config.watchlist,
            holdings=hub.account.holdings() if informed else Holdings(""),
            markets=tuple(filter(None, row["markets"].split(","))),
            payload=json.loads(row["payload"]),
            trades=self._trades(now) if informed else (),
            alerted=tuple(symbol for (symbol,) in alerted),
            gaps=tuple(gaps),
            quotes=hub.view.live,
            connectors={} if hub.offline or not informed else hub.config.connectors,
            keys={name: hub.secrets[name] for name in self._key_names(job) if name in hub.secrets},
        )

    def _key_names(self, job: Job) -> list[str]:
        hub = self.hub
        models = [tier.key_name for tier in hub.config.settings.models.tiers if job.role != "collector"]
        fetches = ROLES[job.role].sees_market and not hub.offline
        return [*models, *(name for each in (hub.sources.connectors if fetches else ()) for name in each.key_names)]

    def _previous_brief(self, now: datetime) -> datetime | None:
        briefs = [name for name, job in self.hub.config.jobs.items() if job.role in BRIEFS]
        started = self.hub.db.value(
            "SELECT max(started_at) FROM runs WHERE job IN (SELECT value FROM json_each(?)) AND cause = ? "
            "AND report IS NOT NULL AND finished_at <= ?",
            json.dumps(briefs),
            SCHEDULE,
            stamp(now),
        )
        return moment(started) if started else None

    def _trades(self, now: datetime) -> tuple[Trade, ...]:
        trades = []
        for entry in self.hub.proposals.where(
            "(at > ? AND state = 'filled' OR at > ?)", stamp(now - _RECENT), stamp(now - timedelta(days=1))
        )[-8:]:
            fill = self.hub.account.ledger.entry(entry.proposal.id)
            at, price = (fill["at"], fill["price"]) if fill else (entry.at, None)
            trades.append(Trade(entry.proposal.id, entry.proposal.order, entry.state, moment(at), price))
        return tuple(trades)


async def _kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    await process.communicate()
