"""Turning what the owner does in the chat into a decision. No model is involved."""

import re
import unicodedata
from pathlib import Path

from watchdesk.action.channel import Incoming, SentFile
from watchdesk.action.gate import Gate
from watchdesk.action.publishing import Posts
from watchdesk.market.clock import stamp
from watchdesk.market.errors import Reason, because
from watchdesk.workspace.inbox import Note, receive

_ANSWERS = {"yes": True, "confirm": True, "确认": True, "no": False, "取消": False, "拒绝": False}
_BUTTONS = {"approve": True, "reject": False, "cancel": False}


def read_answer(text: str) -> bool | None:
    """True or False only for a message that is one of the listed words and nothing else."""
    return _ANSWERS.get(re.sub(r"[.。!]$", "", unicodedata.normalize("NFKC", text).strip().casefold()))


class Replies:
    def __init__(self, gate: Gate, posts: Posts, inbox: Path) -> None:
        self.inbox = inbox
        self.gate, self.posts, self.outbox, self.db = gate, posts, gate.outbox, gate.db

    def decide(self, subject: str, approve: bool, person: str, via: str) -> Reason:
        if post := self.posts.get(subject):
            return self.posts.decide(post, approve, person, via)
        return self.gate.decide(subject, approve, person, via)

    def is_decision(self, incoming: Incoming) -> bool:
        """A yes or no, or any reply to a message about an order or a post. No model is shown these."""
        subject = self._subject(incoming) or ""
        return read_answer(incoming.text) is not None or bool(
            self.gate.proposals.get(subject) or self.posts.get(subject)
        )

    def hear(self, incoming: Incoming, owner_id: int | None) -> None:
        """Act on an update once, however often it is delivered."""
        if owner_id is None or incoming.person != str(owner_id):
            return
        with self.db.writing():
            is_new = self.db.add("updates", id=incoming.id, at=stamp(self.outbox.clock.now()))
            if is_new and (reason := self._act(incoming)):
                subject = reason.params["id"] if reason.code == "order_confirmed" else None
                text, buttons = self.outbox.voice.explain(reason), ("cancel",) * bool(subject)
                self.outbox.send(f"reply:{incoming.id}", "notice", text, subject=subject, buttons=buttons, wakes=True)

    def _keep(self, incoming: Incoming, file: SentFile) -> Reason | None:
        """The owner is answered once it has been read."""
        if isinstance(file.content, Reason):
            return file.content
        try:
            receive(
                self.inbox, incoming.id, file.name, file.content, Note(caption=file.caption, forwarded=incoming.altered)
            )
        except OSError as error:  # or the update would come again for ever, ahead of every confirmation
            return because("file_not_fetched", cause=error.strerror)
        return None

    def _act(self, incoming: Incoming) -> Reason | None:
        if incoming.file:
            return self._keep(incoming, incoming.file)
        subject = self._subject(incoming)
        if incoming.button:
            verb, _, target = incoming.button.partition(":")
            answer = _BUTTONS.get(verb) if target == subject else None
        else:
            answer = read_answer(incoming.text)
        if incoming.altered:
            return because("not_placed_altered")
        if subject is None:
            return because("not_placed_unknown" if incoming.button else "not_placed_bare")
        if incoming.button == f"reprice:{subject}":
            return self.gate.ask_to_reprice(subject)
        if answer is None:
            return because("not_placed_unclear")
        return self.decide(
            subject, answer, incoming.person, f"{'button' if incoming.button else 'reply'} {incoming.about}"
        )

    def _subject(self, incoming: Incoming) -> str | None:
        """What the message asked about. A copy whose delivery was never acknowledged is known by its buttons."""
        return self.db.value(  # type: ignore[no-any-return]
            "SELECT subject FROM outbox WHERE address = ?1 UNION ALL SELECT subject FROM outbox "
            "WHERE key = 'ask:' || ?2 AND attempts > (address IS NOT NULL)",
            incoming.about,
            incoming.about_subject,
        )
