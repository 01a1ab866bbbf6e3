"""Commands on the store."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from watchdesk.interfaces.cli.app import app, group, output, site
from watchdesk.interfaces.terminal import print_table, progress_bars

data = group("Fill the store, and look into it.")
app.add_typer(data, name="data")


@data.command("import")
def import_files(
    files: list[Path],
    symbol: Annotated[str | None, typer.Option(help="For a file that does not name its instrument or index.")] = None,
    basis: Annotated[
        Literal["traded", "split", "adjusted"] | None, typer.Option(help="What the prices are adjusted for.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="The order of day and month.")] = None,
    zone: Annotated[str | None, typer.Option(help="Of times that state none, such as UTC.")] = None,
) -> None:
    """Read bars, statements, news and more from CSV, JSON or Parquet files. Either all are stored or none."""
    from watchdesk.desk import data

    def show(results: list[dict[str, Any]]) -> None:
        print_table(results, ("file", "kind", "symbols", "rows", "changed", "basis"))
        for result in results:
            for note in result["notes"]:
                print(f"{result['file']}: {note}" if len(files) > 1 else note)

    output(data.import_files(site(), files, symbol=symbol, basis=basis, dates=dates, zone=zone), show)


@data.command()
def sync(
    symbols: Annotated[list[str] | None, typer.Argument(help="By default, everything watched or held.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only this kind of data, such as bars or news.")] = None,
    market: Annotated[
        Literal["CN", "HK", "US"] | None, typer.Option(help="Every stock of a market.", case_sensitive=False)
    ] = None,
    since: Annotated[str | None, typer.Option(help="Fetch again from this day.")] = None,
) -> None:
    """Fetch what is new from the connectors. If stopped, it resumes where it was."""
    from watchdesk.desk import data

    def show(result: dict[str, Any]) -> None:
        print_table([{"kind": kind, "new rows": count} for kind, count in result["rows"].items()], empty="Nothing new.")
        print(*result["gaps"], sep="\n", end="\n" * bool(result["gaps"]))

    with progress_bars() as progress:
        result = data.sync(site(), symbols or (), kind or (), market, since, progress)
    output(result, show)
    raise typer.Exit(result["status"] != "ok")


@data.command()
def connectors(
    check: Annotated[bool, typer.Option("--check", help="Ask each one for something first.")] = False,
) -> None:
    """List the connectors and their health."""
    from watchdesk.desk import data

    output(data.connectors(site(), check=check), print_table)


@data.command()
def fundamentals(
    symbol: str, measures: Annotated[list[str] | None, typer.Argument(help="Such as revenue.")] = None
) -> None:
    """Print statement figures as they were known, oldest period first."""
    from watchdesk.desk import data

    output(data.figures(site(), symbol, measures or ()), lambda rows: print_table(rows, empty="None is stored."))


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
