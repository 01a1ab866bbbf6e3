"""Commands on the store and on skills."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from watchdesk.interfaces.cli.app import app, group, output, site
from watchdesk.interfaces.terminal import print_table

data, skills = group("Fill the store, and look into it."), group("Manage skills.")
app.add_typer(data, name="data")
app.add_typer(skills, name="skills")


@data.command("import")
def import_files(
    files: list[Path],
    symbol: Annotated[str | None, typer.Option(help="For a file that does not name its instrument.")] = None,
    basis: Annotated[
        Literal["traded", "split", "adjusted"] | None, typer.Option(help="What the prices are adjusted for.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="The order of day and month.")] = None,
) -> None:
    """Read CSV, csv.gz or Parquet files. Either all are stored or none."""
    from watchdesk.desk import data
    from watchdesk.perception.importing import Hints

    def show(results: list[dict[str, Any]]) -> None:
        print_table(results, ("file", "kind", "symbols", "rows", "changed", "basis"))
        for note in (note for result in results for note in result["notes"]):
            print(note)

    output(data.import_files(site(), files, Hints(symbol, basis, dates)), show)


@data.command()
def status() -> None:
    """Show what the store holds."""
    from watchdesk.desk import data

    output(data.status(site()), lambda rows: print_table(rows, empty="The store is empty."))


@data.command()
def resolve(text: list[str]) -> None:
    """Look up symbols or names."""
    from watchdesk.desk import data

    output(data.resolve(site(), text), print_table)


@data.command()
def bars(
    symbol: str, adjusted: Annotated[bool, typer.Option("--adjusted", help="Adjust by ratio as of the clock.")] = False
) -> None:
    """Print daily bars, oldest first."""
    from watchdesk.desk import data

    output(data.bars(site(), symbol, adjusted=adjusted), print_table)


@skills.command("list")
def list_skills() -> None:
    """List every skill, and any obstacle to running it."""
    from watchdesk.cognition.skills import find_skills

    rows = [
        {
            "name": skill.name,
            "description": skill.header.description,
            "status": skill.obstacle or "ready",
            "path": str(skill.path),
        }
        for skill in find_skills(site().workspace).values()
    ]
    output(rows, lambda rows: print_table(rows, ("name", "status", "description")))
