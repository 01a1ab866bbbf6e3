"""A question to the desk, answered in the caller's own process."""

from datetime import timedelta

from watchdesk.action.assessor import new_id
from watchdesk.desk.assignments import assign
from watchdesk.desk.operations import Desk, Record
from watchdesk.desk.schedule import Job
from watchdesk.desk.typed import LONGEST_QUESTION
from watchdesk.desk.worker import perform
from watchdesk.market.errors import BadInput


def ask(desk: Desk, question: str, chat: str | None = None) -> Record:
    if not 0 < len(question.strip()) <= LONGEST_QUESTION:
        raise BadInput(f"A question is 1 to {LONGEST_QUESTION:,} characters.")
    job = Job(role="chat", skill="ask", when="owner", deadline=timedelta(minutes=20))
    result = perform(assign(desk.hub, run := new_id(), "ask", job, {"question": question, "chat": chat}))
    files = [str(desk.site.workspace.root / path) for path in filter(None, (result.report, *result.attachments))]
    questions = desk.take_in(run)
    return {
        "id": run,
        "status": result.status,
        "reason": result.reason,
        "answer": result.message,
        "report": next(iter(files), None),
        "files": files[1:],
        "questions": questions,
    }
