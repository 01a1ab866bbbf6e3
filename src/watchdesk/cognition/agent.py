"""One run of one skill: gather its data, let a model comment if there is one, and write the report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from watchdesk.cognition import datasets
from watchdesk.cognition.assignment import Result
from watchdesk.cognition.context import Context
from watchdesk.cognition.filing import file_report
from watchdesk.cognition.grounding import ground
from watchdesk.cognition.loop import BudgetSpent, run_loop
from watchdesk.cognition.memory import Memory
from watchdesk.cognition.models import ModelError
from watchdesk.cognition.roles import ROLES
from watchdesk.cognition.skills import Skill
from watchdesk.cognition.trace import Trace
from watchdesk.market.calendar import calendar
from watchdesk.market.errors import NoData
from watchdesk.market.report import Report
from watchdesk.reports.layout import lay_out
from watchdesk.reports.views import as_message, as_prompt, for_model
from watchdesk.reports.voice import plain
from watchdesk.workspace.secrets import redact
from watchdesk.workspace.staging import Staged, stage

PROMPTS = Environment(loader=FileSystemLoader(Path(__file__).parent / "prompts"), trim_blocks=True)


@dataclass
class Commentary:
    paragraphs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the report was made
    failure: str | None = None


class Agent:
    def __init__(self, context: Context, skill: Skill, trace: Trace) -> None:
        self.context, self.skill, self.trace = context, skill, trace
        self.assignment, self.say = context.assignment, context.voice.say
        self.role = ROLES[self.assignment.role]
        self.memory = Memory(self.assignment.workspace, context.voice.zone, context.view.now)

    def run(self) -> Result:
        context = self.context
        for reason in self.assignment.gaps:
            context.note_gap(reason)
        data = self.data = datasets.load(context, self.skill.header.data)
        if "watchlist" in self.skill.header.data and not data["watchlist"]:
            names = context.subjects
            raise NoData(self.say("no_prices", symbols=names[:20]) if names else self.say("nothing_watched"))
        commentary = self._comment(self._report(data, Commentary()))
        report = self._report(data, commentary)
        path = file_report(context, self.skill.name, report, self._public(data))
        status = "failed" if commentary.failure else "ok"
        if not self.role.sees_market:
            if not commentary.failure:
                self._stage("post", "owner", {"text": as_message(report.public(), notes=False)})
            return Result(status=status, reason=commentary.failure, report=path)
        self._remember(report, commentary)
        self._stage("report", "publisher", {"path": path, "skill": self.skill.name})
        if not commentary.failure:
            self._propose(report, path)
        return Result(status=status, reason=commentary.failure, report=path, message=as_message(report))

    def _report(self, data: dict[str, Any], commentary: Commentary) -> Report:
        context = self.context
        values = data | {
            "t": self.say,
            "secrecy": context.secrecy,
            "now": context.view.now,
            "skill": self.skill.name,
            "commentary": commentary.paragraphs,
            "notes": commentary.notes,
            "gaps": context.gaps,
        }
        return context.report(lay_out(self.skill.template, values, context.facts.facts))

    def _public(self, data: dict[str, Any]) -> Report:
        """Laid out as if nothing were held, so that not even a missing line gives a holding away."""
        watched = data["watchlist"] and [move for move in data["watchlist"] if not move.secrecy]
        return self._report(data | {"holdings": None, "proposals": None, "watchlist": watched}, Commentary()).public()

    def _comment(self, figures: Report) -> Commentary:
        if self.skill.header.tier == "none":
            return Commentary()
        model = getattr(self.assignment.settings.models, self.skill.header.tier)
        if model is None:
            code = "note_no_tier" if self.assignment.settings.models.tiers else "note_no_model"
            return Commentary(notes=[self.say(code, tier=self.skill.header.tier)])
        try:
            answer = run_loop(self.context, self.trace, model, *self._prompts(figures), self.role.tools)
        except BudgetSpent:
            self.context.ideas.clear()
            return Commentary(notes=[self.say("note_budget", budget=self.assignment.settings.models.daily_budget_usd)])
        except ModelError as error:
            cause = plain(redact(str(error)))
            return Commentary(notes=[self.say("note_model_failed", cause=cause)], failure=cause)
        grounded = ground(answer, self.context.facts.facts, self.context.subjects)
        notes = [self.say("note_model", model=model.model, cost=self.trace.cost)]
        if grounded.dropped:
            self.trace.record("dropped", {"sentences": grounded.dropped})
            notes.append(self.say("note_dropped", count=len(grounded.dropped)))
        return Commentary(grounded.paragraphs, notes)

    def _prompts(self, figures: Report) -> tuple[str, str]:
        context, now = self.context, self.context.view.now
        values: dict[str, Any] = {
            "role": self.assignment.role,
            "now": f"{now.astimezone(context.voice.zone):%A %Y-%m-%d %H:%M} ({context.voice.zone})",
            "language": context.voice.language,
            "skill": self.skill,
            "figures": as_prompt(figures),
        }
        if self.role.sees_market:
            calendars = map(calendar, self.assignment.followed_markets or ["CN"])
            values["recent"] = self.memory.recent(min(days.before(days.day_of(now)).day for days in calendars))
            values["long_term"] = self.memory.long_term()
            values["subjects"] = ", ".join(map(context.voice.label, self.assignment.payload.get("symbols", [])[:20]))
        system, task = (redact(PROMPTS.get_template(name).render(values)) for name in ("system.md", "task.md"))
        return system, task

    def _remember(self, report: Report, commentary: Commentary) -> None:
        lead = [block.text for block in report.blocks if block.kind == "text" and not block.detail][:1]
        lines = dict.fromkeys([*lead, *commentary.paragraphs])
        if text := "\n".join(f"- {for_model(line, report, ids=False)}" for line in lines):
            about = ", ".join(map(self.context.voice.name, self.assignment.payload.get("symbols", [])[:10]))
            self.memory.conclude(self.assignment.run, f"{self.skill.name} {about}".strip(), redact(text))

    def _propose(self, report: Report, path: str) -> None:
        for index, idea in enumerate(self.context.ideas):
            checked = {}
            for name in ("reasons", "wrong_if"):
                grounded = ground(getattr(idea, name), report.facts, [idea.symbol, *self.context.subjects])
                checked[name] = plain(
                    for_model(" ".join(grounded.paragraphs), report, ids=False), 300 if name == "wrong_if" else 600
                )
            facts = [fact.model_dump(mode="json") for fact in report.facts.values() if fact.instrument == idea.symbol]
            payload = {"idea": idea.model_dump() | checked, "report": path, "facts": facts[:100]}
            self._stage("proposal", "risk", payload, f"-{index}")

    def _stage(self, kind: str, receiver: str, payload: dict[str, Any], suffix: str = "") -> None:
        run = self.assignment.run
        payload = payload | {"run": run, "key": f"{run}{suffix}"}
        message = Staged(
            sender=self.assignment.job, receiver=receiver, type=kind, payload=payload, timestamp=self.context.view.now
        )
        stage(self.assignment.workspace, message, f"{run}{suffix}")
