"""The tool loop: ask, run the tools that the model calls, and ask again, within caps on turns and dollars."""

import time
from collections import Counter
from dataclasses import asdict

from watchdesk.cognition.context import Context
from watchdesk.cognition.models import Conversation, ModelError, Turn, converse, dollars
from watchdesk.cognition.tools import run_tool, spec
from watchdesk.cognition.trace import Trace, spent_today
from watchdesk.market.errors import DeskError
from watchdesk.workspace.settings import ModelSettings

MOST_TURNS, MOST_REPEATS, MOST_RETRIES = 10, 3, 2


class BudgetSpent(DeskError):
    """The day's allowance for models is used up."""


def run_loop(
    context: Context, trace: Trace, model: ModelSettings, system: str, task: str, tools: tuple[str, ...]
) -> str:
    conversation = converse(model, context.assignment.keys, system, [spec(name) for name in tools])
    trace.record("prompt", {"system": system, "task": task, "tools": tools})
    conversation.say(task)
    repeats = Counter[tuple[str, str]]()
    for _ in range(MOST_TURNS):
        turn = _ask(context, trace, model, conversation)
        if not turn.calls:
            if not turn.text.strip():
                raise ModelError(f"{model.model}: its answer was empty.")
            return turn.text
        repeats.update({(call.name, call.arguments) for call in turn.calls})
        if max(repeats.values()) > MOST_REPEATS:
            raise ModelError(f"{model.model}: it kept repeating the same call of {repeats.most_common(1)[0][0][0]}.")
        results = [(call, run_tool(context, tools, call)) for call in turn.calls]
        for call, result in results:
            trace.record("tool", asdict(call) | {"result": result})
        conversation.report(results)
    raise ModelError(f"{model.model}: it gave no answer in {MOST_TURNS} turns.")


def _ask(context: Context, trace: Trace, model: ModelSettings, conversation: Conversation) -> Turn:
    settings = context.assignment.settings
    if spent_today(trace.db, context.view.now, settings.zone) >= settings.models.daily_budget_usd:
        raise BudgetSpent
    turn = _with_retries(context, model, conversation)
    detail = {"model": model.model, "text": turn.text, "calls": [call.name for call in turn.calls]}
    trace.record("model_call", detail, tokens_in=turn.tokens_in, tokens_out=turn.tokens_out, usd=dollars(model, turn))
    if turn.problem:
        raise ModelError(f"{model.model}: {turn.problem}.")
    return turn


def _with_retries(context: Context, model: ModelSettings, conversation: Conversation, attempt: int = 0) -> Turn:
    """Ends before the run's deadline, so that the figures can still be reported."""
    if (left := context.seconds_left) <= 0:
        raise ModelError(f"{model.model}: it had not answered by the job's deadline.")
    try:
        return conversation.ask(min(model.timeout.total_seconds(), left))
    except ModelError as error:
        if not error.passing or attempt == MOST_RETRIES:
            raise
    time.sleep(max(0, min(2**attempt, context.seconds_left)))
    return _with_retries(context, model, conversation, attempt + 1)
