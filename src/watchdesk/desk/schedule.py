"""schedules.yaml, and the due times that follow from it."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, repeat, takewhile
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from watchdesk.cognition.roles import BRIEFS, ROLES, RoleName
from watchdesk.cognition.skills import Skill
from watchdesk.desk.triggers import Bell, Crontab, fire_times, read_bell
from watchdesk.market.calendar import calendar
from watchdesk.market.instrument import MARKETS, Market
from watchdesk.workspace.fields import Duration, Lower, Markets, Period, Words
from watchdesk.workspace.yamlfile import Document, Strict


class Job(Strict):
    role: Annotated[RoleName, Lower] = "analyst"
    skill: str | None = None
    cron: str | None = None
    at: str | None = None
    when: str | None = None
    markets: Markets = ()
    after: Words = ()
    late_by: Duration = timedelta(hours=1)
    deadline: Period = timedelta(minutes=10)
    weight: Annotated[Literal["heavy", "light"], Lower] | None = None
    enabled: bool = True

    @field_validator("cron")
    @classmethod
    def _valid_cron(cls, text: str) -> str:
        Crontab(text, ZoneInfo("UTC"))
        return text

    @field_validator("at")
    @classmethod
    def _valid_bell(cls, text: str) -> str:
        read_bell(text)
        return text

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if len([trigger for trigger in (self.cron, self.at, self.when) if trigger]) != 1:
            raise ValueError("give exactly one of cron, at and when")
        if not self.skill and self.role != "collector":
            raise ValueError("'skill' is required")
        return self

    @property
    def heavy(self) -> bool:
        return self.weight == "heavy" if self.weight else ROLES[self.role].heavy


class Schedules(Strict):
    jobs: dict[str, Job] = Field(default_factory=dict)


def read_jobs(document: Document, skills: dict[str, Skill]) -> dict[str, Job]:
    jobs = document.validate(Schedules).jobs
    for name, job in jobs.items():
        if "role" not in job.model_fields_set and job.skill in skills:
            jobs[name] = job.but(role=skills[job.skill].header.role)
        if unknown := [other for other in job.after if other not in jobs]:
            raise document.error(["jobs", name, "after"], f"there is no job named '{unknown[0]}'.")
    try:
        TopologicalSorter({name: job.after for name, job in jobs.items()}).prepare()
    except CycleError as error:
        raise document.error(["jobs", error.args[1][0], "after"], f"{' → '.join(error.args[1])} is a circle.") from None
    return jobs


@dataclass(frozen=True, order=True)
class Due:
    time: datetime
    job: str
    markets: tuple[Market, ...]


def all_due(jobs: dict[str, Job], followed: Sequence[Market], zone: ZoneInfo, after: datetime) -> Iterator[Due]:
    """In order of time, for as long as the calendars last."""
    return heapq.merge(
        *(_due(name, _localised(job, followed), followed, zone, after) for name, job in jobs.items() if job.enabled)
    )


def _localised(job: Job, followed: Sequence[Market]) -> Job:
    """Briefs written for Asia's day move to New York's hours for someone who follows only the US."""
    if list(followed) != ["US"] or job.role not in BRIEFS or job.when or not set(job.markets) - {"US"}:
        return job
    return job.but(markets=("US",), cron=None, at=job.at or ("open - 30m" if job.role == "morning" else "close + 1h"))


def _due(name: str, job: Job, followed: Sequence[Market], zone: ZoneInfo, after: datetime) -> Iterator[Due]:
    markets = [market for market in job.markets or MARKETS if market in followed]
    if job.at:
        bells = heapq.merge(*(zip(fire_times(Bell(job.at, market), after), repeat(market)) for market in markets))
        for time, together in groupby(bells, lambda bell: bell[0]):
            yield Due(time, name, tuple(market for _, market in together))
    elif job.cron and not job.markets:
        yield from (Due(time, name, ()) for time in fire_times(Crontab(job.cron, zone), after))
    elif job.cron and markets:
        end = max(calendar(market).end for market in markets)
        for time in takewhile(lambda time: time.date() <= end, fire_times(Crontab(job.cron, zone), after)):
            if trading := tuple(
                market for market in markets if calendar(market).session(calendar(market).day_of(time))
            ):
                yield Due(time, name, trading)
