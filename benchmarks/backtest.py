"""The backtest beside vectorbt: the same final equity, then the engine's cost, then the whole command's."""

import argparse
import json
import sys
from datetime import UTC, date, datetime
from pathlib import Path
from statistics import median

from measuring import WATCHDESK, cpu_seconds, report, run, side_by_side

HERE = Path(__file__).parent


def build(folder):
    """Through the store, as an import would."""
    import numpy as np
    import pandas as pd
    from workload import DAYS, LOOKBACK, STOCKS, closes

    from watchdesk.market.calendar import calendar
    from watchdesk.market.clock import SystemClock
    from watchdesk.perception.frames import Batch
    from watchdesk.perception.store import Store
    from watchdesk.workspace.database import open_market
    from watchdesk.workspace.paths import Workspace

    store = Store(open_market(Workspace.at(folder), write=True), SystemClock())
    close, days = closes(), [day for day in calendar("CN").days if day < "2025"][-DAYS:]
    for left in range(0, STOCKS, 250):
        symbols = [f"{600000 + column}.SH" for column in range(left, left + 250)]
        rows = {"symbol": np.repeat(symbols, DAYS), "day": days * 250, "close": close[:, left : left + 250].T.ravel()}
        store.put([Batch("bars", pd.DataFrame(rows).assign(volume=1e7, basis="traded"), "benchmark")])
    np.save(folder / "closes.npy", close)
    (folder / "start").write_text(days[LOOKBACK])


def engine(folder, top):
    """Ranking and trading, with every exchange rule and the default risk limits. Opening the store is not timed."""
    from workload import CASH, EVERY

    from watchdesk.market.clock import SetClock
    from watchdesk.perception.view import View
    from watchdesk.quant.backtest import Backtest, Setup
    from watchdesk.quant.snapshot import Universe
    from watchdesk.quant.strategies import BUNDLED
    from watchdesk.trading.limits import Limits
    from watchdesk.workspace.database import open_market
    from watchdesk.workspace.paths import Workspace

    clock, strategy = SetClock(datetime(2025, 1, 1, tzinfo=UTC)), BUNDLED["momentum"]
    setup = Setup(date.fromisoformat((folder / "start").read_text()), Limits(), top, EVERY, "close", CASH)
    backtest = Backtest(Universe(View(open_market(Workspace.at(folder)), clock), "CN"), clock, setup)
    print(json.dumps({"seconds": [cpu_seconds(lambda: backtest.run(strategy, strategy.defaults)) for _ in range(4)]}))


def compare(folder, peer, top):
    from workload import CASH, EVERY, FEE

    script = (peer, HERE / "peer_vectorbt.py", folder / "closes.npy", top)
    command = (*WATCHDESK, "-C", folder, "--json", "backtest", "momentum", "--from", (folder / "start").read_text())
    command += ("--top", top, "--rebalance", EVERY, "--fill", "close", "--cash", CASH)
    ours, theirs = side_by_side(command, (*script, 1), repeats=3)
    plain, expected = json.loads(run(*command, "--flat-fee", FEE).output), json.loads(theirs.output)
    print(f"\nTop {top}, vectorbt {expected['version']}")
    gap = abs(plain["final_equity"] / expected["final_equity"] - 1)
    print(
        f"Final equity: {plain['final_equity']:,.2f} against {expected['final_equity']:,.2f}, apart by {gap:.1e} (target 1e-05)"
    )
    engines = [
        (run(sys.executable, __file__, folder, "--step", "engine", "--top", top), run(*script, 3)) for _ in range(3)
    ]
    sides = list(zip(*engines, strict=True))
    # The first pass loads compiled code and touches the files.
    seconds = (median(each for one in side for each in json.loads(one.output)["seconds"][1:]) for side in sides)
    report("Engine, CPU", *seconds, "s", 1 / 20)
    report("Whole command, peak memory", ours.mebibytes, theirs.mebibytes, "MiB", 1 / 4)
    report("Whole command, CPU", ours.cpu, theirs.cpu, "s", 1 / 2)
    report("Whole command, wall", ours.wall, theirs.wall, "s", 1 / 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the store, which takes 2.5 GB and is built once")
    parser.add_argument("--peer", default=sys.executable, help="a Python that has vectorbt")
    parser.add_argument("--top", type=int, nargs="+", default=[10, 50])
    parser.add_argument("--step", choices=["build", "engine"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        build(options.folder) if options.step == "build" else engine(options.folder, options.top[0])
        sys.exit()
    if not (options.folder / "start").exists():
        options.folder.mkdir(parents=True, exist_ok=True)
        run(sys.executable, __file__, options.folder, "--step", "build")  # a child's peak memory starts at its parent's
    for top in options.top:
        compare(options.folder, options.peer, top)
