"""Screens and backtests, at a terminal."""

import sys
from typing import Annotated, Any, Literal

import typer

from watchdesk.interfaces.cli.app import app, desk, output
from watchdesk.interfaces.cli.data import data
from watchdesk.interfaces.terminal import print_message, print_record, print_table, progress_bars

MarketName = Annotated[Literal["CN", "HK", "US"] | None, typer.Option(case_sensitive=False)]
Members = Annotated[str, typer.Option(help="all, watchlist, an index, or symbols with commas between.")]


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _show(result: dict[str, Any]) -> None:
    print_message(result["message"])
    for name in ("report", "html"):
        if name in result:
            print(result[name])


@app.command()
def screen(
    market: MarketName = None,
    universe: Members = "",
    agents: Annotated[bool, typer.Option(help="Used if a model is configured.")] = True,
) -> None:
    """Screen the stored stocks for twenty to watch or avoid."""
    from watchdesk.desk import studies

    output(studies.screen(desk(), market, _words(universe), agents=agents), _show)


@app.command()
def backtest(
    strategy: Annotated[str, typer.Argument(help="screen, momentum, ma-cross, value, a strategy file or a card.")],
    start: Annotated[str, typer.Option("--from", show_default="the first stored day")] = "2000-01-01",
    end: Annotated[str, typer.Option("--to", show_default="the last")] = "2099-12-31",
    market: MarketName = None,
    universe: Members = "",
    top: Annotated[int, typer.Option(min=1, max=5000, help="How many stocks to hold.")] = 10,
    rebalance: Annotated[str, typer.Option(help="daily, weekly, monthly, or a number of sessions.")] = "weekly",
    fill: Annotated[Literal["open", "close"], typer.Option(help="In the session after the signal.")] = "open",
    cash: Annotated[float, typer.Option(min=1, max=1e10)] = 1_000_000,
    param: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, or NAME=A,B,C to sweep.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="By default the market's main index.")] = None,
    flat_fee: Annotated[
        float | None, typer.Option(min=0, max=0.01, help="One fee, and no other rule or limit.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the strategy for look-ahead.")] = False,
    agents: Annotated[
        Literal["none", "no-sentiment", "all", "ablation"],
        typer.Option(help="In `screen`. An ablation runs the other three."),
    ] = "none",
    yes: Annotated[bool, typer.Option("--yes", help="Accept the agents' estimated cost.")] = False,
) -> None:
    """Test a strategy on stored history."""
    from watchdesk.desk import studies

    operations = desk()
    setup = {"top": top, "rebalance": rebalance, "fill": fill, "cash": cash, "flat_fee": flat_fee}
    experiment = studies.plan_experiment(operations, strategy, start, end, param or (), benchmark, **setup)
    conduct = studies.check_look_ahead if check else studies.backtest
    if agents != "none":
        from watchdesk.desk.ablation import Ablation

        if strategy != "screen" or check:
            raise typer.BadParameter("--agents goes with the strategy `screen`, and without --check.")
        ablation = Ablation(operations, agents)
        print(ablation.estimate(experiment, market, _words(universe)), file=sys.stderr)
        if not yes:
            typer.confirm("Go on?", abort=True, err=True)
        conduct = ablation.run
    with progress_bars() as progress:
        result = conduct(operations, experiment, market, _words(universe), progress)
    output(result, _show)
    if check and result["verdict"] != "passed":
        raise typer.Exit(1)


@data.command()
def snapshot(symbols: list[str]) -> None:
    """Print a stock's row of the daily snapshot: prices, indicators, valuation and news."""
    from watchdesk.desk import studies

    def show(rows: list[dict[str, Any]]) -> None:
        for row in rows:
            print_record(row)
            print()

    output(studies.snapshot(desk(), symbols), show)


@data.command()
def ratios(symbol: str) -> None:
    """Print a company's ratios over eight quarters. A blank is a gap."""
    from watchdesk.desk import studies

    output(studies.ratios(desk(), symbol), print_table)
