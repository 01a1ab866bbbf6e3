"""Posts wait here until the owner confirms their exact text."""

from pathlib import Path

from watchdesk.action.assessor import new_id
from watchdesk.action.outbox import Outbox
from watchdesk.market.clock import stamp
from watchdesk.market.errors import Reason, because
from watchdesk.workspace.database import Row
from watchdesk.workspace.files import write_atomically
from watchdesk.workspace.staging import digest

EXPIRY_SECONDS = 24 * 3600


class Posts:
    def __init__(self, outbox: Outbox, folder: Path) -> None:
        self.outbox, self.folder, self.db = outbox, folder, outbox.db

    def get(self, post_id: str) -> Row | None:
        return self.db.one("SELECT * FROM posts WHERE id = ?", post_id)

    def describe(self, post: Row) -> str:
        where = post["chat"] or f"outputs/{self.folder.name}/"
        return self.outbox.voice.say("post_question", id=post["id"], where=where) + f"\n\n{post['text']}"

    def offer(self, key: str, text: str, chat: str | None) -> None:
        post_id, now = new_id(), stamp(self.outbox.clock.now())
        with self.db.writing():
            self.db.add("posts", id=post_id, key=key, at=now, state="pending", text=text, chat=chat)
            if post := self.get(post_id):
                self.outbox.send(
                    f"ask:{post_id}", "question", self.describe(post), subject=post_id, buttons=("approve", "reject")
                )

    def decide(self, post: Row, approve: bool, person: str, via: str) -> Reason:
        now = stamp(self.outbox.clock.now())
        if post["state"] != "pending":
            return because("already_decided", id=post["id"], state=post["state"])
        state = "expired" if now > post["at"] + EXPIRY_SECONDS else "published" if approve else "rejected"
        with self.db.writing():
            self.db.change("posts", post["id"], state=state)
            if state == "published":
                self.db.add(
                    "confirmations", subject=post["id"], at=now, person=person, via=via, digest=digest(post["text"])
                )
                if post["chat"]:
                    self.outbox.send(f"post:{post['id']}", "post", post["text"], chat=post["chat"])
                else:
                    write_atomically(self.folder / f"{post['id']}.txt", post["text"] + "\n")
        return because(
            f"post_{state}", id=post["id"], where=post["chat"] or f"outputs/{self.folder.name}/{post['id']}.txt"
        )
