"""Messages for the channels that Apprise reaches. They wait in a table of their own."""

import logging
import re

from watchdesk.action.outbox import Outbox
from watchdesk.market.clock import stamp
from watchdesk.market.errors import DeskError
from watchdesk.reports.views import HEADING
from watchdesk.workspace.secrets import redact


def queue(outbox: Outbox, channel: str, key: str, kind: str, text: str, *, private: bool = False) -> None:
    """Once for each key and channel."""
    now = stamp(outbox.clock.now())
    outbox.db.add("relayed", channel=channel, key=key, at=now, due=now, kind=kind, text=redact(text), private=private)


def notify(url: str, text: str | None) -> None:
    """With no text, it only reads the URL. It blocks. An error never repeats the URL, which is a secret."""
    import apprise

    logging.getLogger("apprise").propagate = False  # its lines quote parts of the URL
    if not (service := apprise.Apprise.instantiate(url)):
        raise DeskError("Apprise cannot read its URL")
    service.overflow_mode = apprise.OverflowMode.SPLIT
    if text is not None and not apprise.Apprise(service).notify(
        re.sub(f"(?m)^{HEADING}", "", text), body_format="text"
    ):
        raise DeskError("the service refused it or did not answer")
