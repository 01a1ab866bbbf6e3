"""The team at work for a job, the command line or the chat agent."""

from dataclasses import replace

from watchdesk.cognition.assignment import Result
from watchdesk.cognition.context import Context
from watchdesk.cognition.team.coordinator import Checkpoint, Coordinator, Researched
from watchdesk.market.errors import DeskError, NoData
from watchdesk.market.opinion import Depth
from watchdesk.reports.views import as_message

MOST_A_RUN = 30


def research(
    context: Context, symbol: str, depth: Depth, checkpoint: Checkpoint | None = None, suffix: str = ""
) -> Researched:
    """In a context of its own, so that nothing else in the run changes its prompts."""
    assignment = replace(
        context.assignment, run=context.assignment.run + suffix, skill="research", payload={"symbols": [symbol]}
    )
    own = Context(assignment, context.view, context.voice, context.runs, gaps=context.gaps, refresh=context.refresh)
    return Coordinator(own, symbol, depth).run(checkpoint)


def research_job(context: Context) -> Result:
    """The stocks that the job names, or else the holdings. Several share one message."""
    assignment, say = context.assignment, context.voice.say
    symbols = assignment.payload.get("symbols") or list(assignment.holdings.positions)
    if not assignment.payload.get("symbols"):  # the owner named no stock, so has not chosen to tell a model of one
        context = replace(context, assignment=replace(assignment, asked=False))
    depth: Depth = "quick" if assignment.payload.get("depth") == "quick" else "deep"
    if len(symbols) == 1:
        found = research(context, symbols[0], depth)
        return Result(
            status="ok",
            report=found.verdict.report,
            message=as_message(found.report),
            attachments=found.attachments[:-1],
        )
    if not symbols:
        return Result(status="ok", message=say("research_nothing_held") if assignment.asked else None)
    lines, paths, causes = [say("research_weekly")], [], []
    for number, symbol in enumerate(symbols[:MOST_A_RUN]):
        try:
            if context.seconds_left <= 0:
                raise NoData(say("research_no_time"))
            verdict = research(context, symbol, depth, suffix=f"-{number}").verdict
        except DeskError as error:
            causes.append(str(error))
            lines.append(say("research_line_failed", symbol=symbol, cause=str(error)))
        else:
            paths.append(verdict.report)
            lines.append(say("research_line", symbol=symbol, verdict=verdict))
    lines += [say("research_left_out", symbols=symbols[MOST_A_RUN:])] if symbols[MOST_A_RUN:] else []
    if not paths:
        return Result(status="failed", reason=causes[0])
    return Result(status="ok", message="\n".join(lines), report=paths[0], attachments=paths[1:])
