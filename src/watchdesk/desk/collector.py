"""The collector's run: bring the store up to date, and stage what it now covers."""

from watchdesk.cognition.assignment import Assignment, Result
from watchdesk.market.clock import Clock
from watchdesk.perception.connectors.folder import import_new_files
from watchdesk.perception.store import Store
from watchdesk.perception.view import View
from watchdesk.workspace.database import open_market
from watchdesk.workspace.staging import Staged, stage


def collect(assignment: Assignment, clock: Clock) -> Result:
    workspace, rows, problems = assignment.workspace, 0, list[str]()
    db = open_market(workspace, write=bool(assignment.connectors))
    for connector in assignment.connectors.values():
        added, trouble = import_new_files(Store(db, clock), workspace.root / connector.folder)
        rows, problems = rows + added, problems + trouble
    quotes = View(db, clock).quotes(assignment.followed)
    prices = {
        symbol: {"day": quote.day, "price": quote.price, "prev_close": quote.prev_close, "source": quote.source}
        for symbol, quote in quotes.items()
    }
    payload = {
        "rows": rows,
        "prices": prices,
        "missing": [symbol for symbol in assignment.followed if symbol not in quotes],
    }
    stage(
        workspace,
        Staged(sender=assignment.job, receiver="all", type="data", payload=payload, timestamp=clock.now()),
        assignment.run,
    )
    return Result(status="failed" if problems else "ok", reason=" ".join(problems[:3]) or None)
