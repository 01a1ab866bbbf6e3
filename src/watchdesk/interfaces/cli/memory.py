"""Memory, at a terminal."""

import sys
from typing import Annotated, Any, Literal

import typer

from watchdesk.interfaces.cli.app import app, group, output, site
from watchdesk.interfaces.terminal import print_message
from watchdesk.market.errors import BadInput

memory = group("Search, add to and review what the desk remembers.")
app.add_typer(memory, name="memory")


def _say(result: dict[str, Any]) -> None:
    print(result["message"])


def _show(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        lines = [row["text"], *(f"# Contradicts\n{rival}" for rival in row.get("contradicts", ()))]
        print_message("\n".join(lines), "notice", row.get("path") or row["id"])
    if not rows:
        print("Nothing found.")


@memory.command()
def search(
    query: list[str], corpus: Annotated[Literal["memory", "wiki", "all"], typer.Option(case_sensitive=False)] = "all"
) -> None:
    """Recall notes, reports, backtests and wiki pages, best first."""
    from watchdesk.desk import notes

    found, warnings = notes.search(site(), " ".join(query), corpus)
    sys.stderr.writelines(f"{warning}\n" for warning in warnings)
    output(found, _show)


@memory.command()
def add(
    text: list[str],
    kind: Annotated[Literal["thesis", "lesson", "preference"], typer.Option(case_sensitive=False)] = "thesis",
    source: Annotated[str | None, typer.Option(help="Where it comes from.")] = None,
    private: Annotated[bool, typer.Option("--private", help="It tells of your holdings.")] = False,
) -> None:
    """Write to long-term memory."""
    from watchdesk.desk import notes

    output(notes.add(site(), kind, " ".join(text), source, private), _say)


@memory.command()
def review(
    entry: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    decision: Annotated[Literal["accept", "reject", "both"] | None, typer.Argument(case_sensitive=False)] = None,
) -> None:
    """List the entries that wait for you, or settle one."""
    from watchdesk.desk import notes

    if entry and decision:
        output(notes.settle(site(), entry, decision), _say)
    elif entry:
        raise BadInput(f"Say what to do: watchdesk memory review {entry} accept, reject or both.")
    else:
        output(notes.waiting(site()), _show)
