"""What the parts of a running desk share: databases, settings, prices and the outbox."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from watchdesk.action.gate import Gate
from watchdesk.action.ledger import Ledger
from watchdesk.action.outbox import Outbox
from watchdesk.action.paper import PaperAccount
from watchdesk.action.publishing import Posts
from watchdesk.action.replies import Replies
from watchdesk.action.states import Entry, Proposals
from watchdesk.cognition.assignment import markets_of
from watchdesk.desk.config import config_version, load_config
from watchdesk.market.clock import Clock
from watchdesk.market.errors import BadInput
from watchdesk.market.instrument import Market
from watchdesk.perception.feed import Feed, StoredFeed
from watchdesk.perception.view import View
from watchdesk.reports.voice import Voice
from watchdesk.workspace.database import open_desk, open_market, open_runs
from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.secrets import load_secrets


@dataclass(frozen=True)
class Event:
    time: datetime
    event: str  # run, alert, report, model_call, proposal or fill
    details: dict[str, Any] = field(default_factory=dict)


class Hub:
    def __init__(self, workspace: Workspace, clock: Clock, *, live: bool = False, offline: bool = False) -> None:
        """`live` means the system clock. Any other clock reads stored data only."""
        self.workspace, self.clock, self.live, self.offline = workspace, clock, live, offline or not live
        self.db, self.runs = open_desk(workspace), open_runs(workspace)
        self.view = View(open_market(workspace), clock)
        self.secrets = load_secrets(workspace)
        self.listener: Callable[[Event], None] = lambda event: None
        self._version = config_version(workspace)
        self.config = load_config(workspace, self.view)
        self.outbox = Outbox(self.db, clock, self._voice(), workspace.root)
        self.account = PaperAccount(Ledger(self.db, clock, "paper"), self.view)
        self.proposals = Proposals(self.db, clock, self._observe)
        self.gate = Gate(self.proposals, self.outbox, self.account, self.view, self._feed(), self.config.limits)
        self.posts = Posts(self.outbox, workspace.outputs / "published")
        self.replies = Replies(self.gate, self.posts)

    def _voice(self) -> Voice:
        return Voice(self.config.settings.language, self.config.settings.zone, self.view)

    def _feed(self) -> Feed:
        return StoredFeed(self.view, self.config.settings.sentinel.poll if self.live else None)

    @property
    def voice(self) -> Voice:
        return self.outbox.voice

    @property
    def feed(self) -> Feed:
        return self.gate.feed

    @property
    def followed(self) -> list[str]:
        """Holdings first."""
        return list(dict.fromkeys([*self.account.holdings().positions, *self.config.watchlist]))

    @property
    def markets(self) -> list[Market]:
        return markets_of(self.followed)

    def emit(self, event: str, **details: Any) -> None:
        self.listener(Event(self.clock.now(), event, details))

    def _observe(self, entry: Entry) -> None:
        order = entry.proposal.order
        details = {"id": entry.proposal.id, "status": entry.state, "symbols": [order.symbol]}
        if entry.state in ("pending", "refused", "filled"):
            self.emit(
                "fill" if entry.state == "filled" else "proposal", **details, side=order.side, quantity=order.quantity
            )

    def reload(self) -> bool:
        """Apply edited settings, or keep the last good ones and say so. Returns whether any file changed."""
        if (version := config_version(self.workspace)) == self._version:
            return False
        self._version = version
        try:
            self.config = load_config(self.workspace, self.view)
        except (BadInput, OSError) as error:
            self.outbox.tell_once("settings", "settings_rejected", cause=str(error))
            return True
        self.outbox.voice, self.gate.limits, self.gate.feed = self._voice(), self.config.limits, self._feed()
        if self.db.recall("told:settings"):
            self.outbox.tell_once("settings", "settings_restored")
        return True
