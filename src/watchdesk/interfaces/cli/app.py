"""The options that every command shares."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watchdesk.interfaces.terminal import print_json

if TYPE_CHECKING:
    from watchdesk.desk.operations import Desk
    from watchdesk.desk.site import Site


def group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)


app = group("An investment research desk that runs unattended. Start with: watchdesk demo")


@dataclass
class Options:
    folder: Path | None = None
    as_of: str | None = None
    offline: bool = False
    json: bool = False


options = Options()


@app.callback()
def _shared(
    folder: Annotated[
        Path | None, typer.Option("-C", help="The workspace; else $WATCHDESK_HOME, else this folder.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(help="Set the clock (ISO 8601) and read stored data only.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Turn off connectors and downloads.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
) -> None:
    options.folder, options.as_of, options.offline, options.json = folder, as_of, offline, json


def site() -> "Site":
    from watchdesk.desk.site import Site

    return Site(options.folder, options.as_of, options.offline)


def desk() -> "Desk":
    from watchdesk.desk.operations import Desk

    return Desk(site())


def output(value: Any, for_people: Callable[[Any], None]) -> None:
    (print_json if options.json else for_people)(value)
