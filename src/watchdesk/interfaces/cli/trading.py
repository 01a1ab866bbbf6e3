"""The gate and the account, at a terminal."""

import sys
from typing import Annotated, Any, Literal

import typer

from watchdesk.interfaces.cli.app import app, desk, output
from watchdesk.interfaces.terminal import print_table
from watchdesk.market.errors import BadInput, DeskError

_COLUMNS = ("id", "time", "account", "side", "quantity", "symbol", "limit", "status", "explanation")


@app.command()
def propose(
    side: Literal["buy", "sell"], symbol: str, quantity: Annotated[int, typer.Argument(min=1, max=10**9)]
) -> None:
    """Start a trade by hand. It still has to pass risk and be approved."""
    from watchdesk.market.proposal import Idea

    def show(record: dict[str, Any]) -> None:
        print_table([record], _COLUMNS)
        if record["status"] == "pending":
            print(f"\nNothing is placed until you run: watchdesk approve {record['id']}")

    output(desk().propose(Idea(symbol=symbol[:40], side=side, quantity=quantity)), show)


@app.command()
def proposals() -> None:
    """List proposals and what became of them."""
    output(desk().proposals(), lambda rows: print_table(rows, _COLUMNS))


def _show_decision(record: dict[str, Any]) -> None:
    print(record["message"])
    if record["waits_for_daemon"]:
        print("No daemon is running. Start `watchdesk serve` before that session ends, or it will not be placed.")


@app.command()
def approve(proposal_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Show an order or a post, and confirm it. This works only at a real terminal."""
    from watchdesk.action.replies import read_answer

    if not sys.stdin.isatty():
        raise BadInput("Not placed. `approve` works only at a terminal, where you type the answer yourself.")
    operations = desk()
    print(operations.question(proposal_id).removeprefix("# "), file=sys.stderr)
    print("\nType yes to approve: ", end="", file=sys.stderr, flush=True)
    if not read_answer(sys.stdin.readline()):
        raise DeskError("Not placed.")
    output(operations.decide(proposal_id, True), _show_decision)


@app.command()
def reject(proposal_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Reject a proposal or a post, or cancel a confirmed order that has not been placed."""
    output(desk().decide(proposal_id, False), _show_decision)


@app.command()
def portfolio() -> None:
    """Show cash and holdings."""

    def show(record: dict[str, Any]) -> None:
        print(
            f"{record['account']}: "
            + ", ".join(f"{name} {cash:,.2f}" for name, cash in record["cash"].items())
            + " in cash\n"
        )
        print_table(record["positions"], empty="No positions.")

    output(desk().portfolio(), show)
