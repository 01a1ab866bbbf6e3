"""Research and the scorecard, in the caller's own process."""

from watchdesk.cognition.team.coordinator import Checkpoint
from watchdesk.cognition.team.runs import research as run_team
from watchdesk.desk.data import symbol_of
from watchdesk.desk.operations import Desk, Record
from watchdesk.desk.studies import open_context
from watchdesk.market.errors import BadInput, DeskError, NoData
from watchdesk.market.opinion import Depth
from watchdesk.reports.views import as_message


def research(desk: Desk, text: str, depth: Depth, checkpoint: Checkpoint | None = None) -> Record:
    symbol, root = symbol_of(desk.site, text), desk.site.workspace.root
    files = desk.read_inbox()
    context = open_context(desk, "research", {"symbols": [symbol]})
    about = {"id": context.assignment.run, "symbol": symbol, "inbox": files}
    try:
        found = run_team(context, symbol, depth, checkpoint)
    except BadInput:
        raise
    except DeskError as error:
        status = "no_data" if isinstance(error, NoData) else "failed"
        return about | {"status": status, "reason": str(error)} | dict.fromkeys(("verdict", "confidence", "report"))
    verdict = found.verdict
    return about | {
        "status": "ok",
        "verdict": verdict.rating,
        "confidence": verdict.card.confidence,
        "score": round(verdict.score, 1),
        "card": verdict.card.model_dump(mode="json"),
        "report": str(root / verdict.report),
        "files": [str(root / path) for path in found.attachments],
        "message": as_message(found.report),
    }
