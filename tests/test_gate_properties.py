"""The gate under any order of proposals, replies, repeats, strangers, waits, price moves and restarts."""

import asyncio
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import Bench, at
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from servers import OWNER

from watchdesk.action.channel import Incoming
from watchdesk.market.calendar import calendar
from watchdesk.market.clock import stamp
from watchdesk.market.proposal import Idea

SYMBOLS = ["600000.SH", "300001.SZ"]
REACHED = set()


class GateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.loop = tempfile.TemporaryDirectory(), asyncio.new_event_loop()
        self.bench = Bench(Path(self.folder.name))
        self.bench.write(
            "risk.yaml", "max_single_position: 1\nmax_total_position: 1\nmin_holding_days: 0\nmax_daily_loss: 1"
        )
        self.bench.clock.instant = at("03-04T09:40")
        self.prices, self.updates, self.approved = dict.fromkeys(SYMBOLS, 10.0), [], set()
        self.restart()
        self.move(SYMBOLS[0], 0)

    def teardown(self):
        self.loop.close()
        self.folder.cleanup()

    def settle(self):
        """Ticks the gate and the stops, and delivers every message."""
        for work in (self.hub.gate.tick(self.bench.clock.now()), self.hub.stops.check()):
            self.loop.run_until_complete(work)
        self.hub.db.run(
            "UPDATE outbox SET status = 'sent', sent_at = ?, address = id WHERE status = 'waiting'",
            stamp(self.bench.clock.now()),
        )

    @rule()
    def restart(self):
        self.hub = self.bench.hub()
        self.hub.db.run("PRAGMA synchronous = OFF")

    @rule(symbol=st.sampled_from(SYMBOLS), change=st.sampled_from([0, 0.005, -0.005, 0.03, -0.09]))
    def move(self, symbol, change):
        self.prices[symbol] = round(min(max(self.prices[symbol] * (1 + change), 9), 11), 2)
        time = stamp(self.bench.clock.now())
        self.bench.put(
            "quotes",
            [{"symbol": name, "at": time, "price": price, "prev_close": 10} for name, price in self.prices.items()],
        )
        self.settle()

    @rule(seconds=st.sampled_from([10, 31, 31, 31, 1900, 86_400]))
    def wait(self, seconds):
        self.bench.clock.instant = calendar("CN").after_trading(self.bench.clock.instant + timedelta(seconds=seconds))
        self.move(SYMBOLS[0], 0)

    @rule(
        symbol=st.sampled_from(SYMBOLS),
        side=st.sampled_from(["buy", "buy", "sell"]),
        lots=st.sampled_from([1, 300, 600]),
        key=st.integers(0, 30),
    )
    def propose(self, symbol, side, lots, key):
        self.loop.run_until_complete(
            self.hub.gate.propose(str(key), Idea(symbol=symbol, side=side, quantity=100 * lots), "agent")
        )
        self.settle()

    def questions(self):
        return self.hub.db.all("SELECT address, subject FROM outbox WHERE subject NOT NULL ORDER BY id DESC")

    def send(self, incoming):
        self.updates.append(incoming)
        self.hub.replies.hear(incoming, OWNER)
        self.settle()

    @precondition(questions)
    @rule(which=st.integers(0, 2), by_button=st.booleans())
    def approve(self, which, by_button):
        asked = (
            self.hub.db.all("SELECT address, subject FROM outbox WHERE key GLOB 'ask:*' ORDER BY id DESC")
            or self.questions()
        )
        address, subject = asked[which % len(asked)]
        self.approved.add(subject)
        self.send(
            Incoming(
                str(len(self.updates)), str(OWNER), "Yes!", address, button=f"approve:{subject}" if by_button else None
            )
        )

    @precondition(questions)
    @rule(
        which=st.integers(0, 3),
        flaw=st.sampled_from(["stranger", "bare", "half", "edited", "no", "crossed", "reprice"]),
    )
    def say_something_else(self, which, flaw):
        address, subject = self.questions()[which % len(self.questions())]
        differences = {
            "stranger": {"person": "5"},
            "bare": {"about": None},
            "half": {"text": "yes but half"},
            "edited": {"altered": True},
            "no": {"text": "no"},
            "crossed": {"about": "elsewhere", "button": f"approve:{subject}"},
            "reprice": {"button": f"reprice:{subject}"},
        }
        self.send(
            Incoming(
                **{"id": str(len(self.updates)), "person": str(OWNER), "text": "yes", "about": address}
                | differences[flaw]
            )
        )

    @rule(symbol=st.sampled_from(SYMBOLS), change=st.sampled_from([0.03, 0]), key=st.integers(31, 60))
    def trade_in_one_go(self, symbol, change, key):
        self.propose(symbol, "buy", 1, key)
        if self.questions():
            self.approve(0, by_button=True)
        self.move(symbol, change)
        self.wait(31)

    @precondition(lambda self: self.updates)
    @rule(which=st.integers(0, 9))
    def deliver_again(self, which):
        self.hub.replies.hear(self.updates[which % len(self.updates)], OWNER)
        self.settle()

    @invariant()
    def every_order_is_confirmed_once_and_the_ledger_balances(self):
        db, cash, shares = self.hub.db, 100_000_000, dict.fromkeys(SYMBOLS, 0)
        submitted = [subject for (subject,) in db.all("SELECT subject FROM audit WHERE event = 'submit'")]
        assert len(submitted) == len(set(submitted))
        assert set(submitted) <= self.approved
        for row in self.hub.accounts.paper.ledger.rows():
            entry = self.hub.proposals.get(row["key"].removeprefix("paper:"))
            order, confirmation = (
                entry.proposal.order,
                db.one("SELECT * FROM confirmations WHERE subject = ?", entry.proposal.id),
            )
            assert entry.proposal.id in submitted
            assert (entry.state, row["shares"], confirmation["digest"]) == (
                "filled",
                order.signed_quantity,
                order.digest,
            )
            assert row["at"] >= confirmation["at"] + 30
            assert confirmation["at"] < stamp(
                calendar("CN").after_trading(datetime.fromtimestamp(entry.at, UTC), timedelta(minutes=30))
            )
            assert row["shares"] * (row["price"] - order.limit) <= 0
            cash, shares[order.symbol] = (
                cash - row["shares"] * row["price"] // 100 - row["fees"],
                shares[order.symbol] + row["shares"],
            )
            assert cash >= 0
            assert shares[order.symbol] >= 0
        holdings = self.hub.accounts.main
        assert (holdings.cash["CNY"], {symbol: holdings.position(symbol).shares for symbol in SYMBOLS}) == (
            cash,
            shares,
        )
        REACHED.update(state for (state,) in db.all("SELECT state FROM proposals"))


def test_no_order_without_its_own_confirmation():
    run_state_machine_as_test(
        GateMachine, settings=settings(max_examples=25, stateful_step_count=50, suppress_health_check=list(HealthCheck))
    )
    assert {"filled", "abandoned", "expired", "refused"} <= REACHED
