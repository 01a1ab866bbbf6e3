"""What a backtest earned, and reasons to doubt it. The warnings come from code, and nothing removes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import e, sqrt
from statistics import NormalDist

import numpy as np

from watchdesk.market.errors import Reason, because
from watchdesk.quant.backtest import Trade
from watchdesk.quant.indicators import SESSIONS_A_YEAR, Grid

IN_SAMPLE, FOLDS = 0.7, 5
FEWEST_SALES, SALES_A_PARAMETER, MOST_PARAMETERS = 30, 30, 5
CONVINCING = 0.95


def returns(equity: Grid) -> Grid:
    return equity[1:] / equity[:-1] - 1


def sharpe(daily: Grid) -> float | None:
    """Annualised, against a zero rate."""
    spread = float(daily.std(ddof=1)) if len(daily) > 2 else 0
    return float(daily.mean()) / spread * sqrt(SESSIONS_A_YEAR) if spread > 1e-12 else None


def drawdown(equity: Grid) -> Grid:
    return 1 - equity / np.maximum.accumulate(equity)


def measure(equity: Grid, years: float, trades: Sequence[Trade], benchmark: Grid | None) -> dict[str, float | None]:
    def annual(curve: Grid) -> float:
        return float((curve[-1] / curve[0]) ** (1 / years) - 1)

    profits = [trade.profit for trade in trades if trade.profit is not None]
    return {
        "final_equity": round(float(equity[-1]), 2),
        "total_return": float(equity[-1] / equity[0] - 1),
        "annual_return": annual(equity),
        "max_drawdown": float(drawdown(equity).max()),
        "sharpe": sharpe(returns(equity)),
        "win_rate": sum(profit > 0 for profit in profits) / len(profits) if profits else None,
        "turnover": sum(trade.quantity * trade.price for trade in trades) / 2 / float(equity.mean()) / years,
        "costs": round(sum(trade.fees for trade in trades), 2),
        "benchmark_return": None if benchmark is None else annual(benchmark),
        "excess_return": None if benchmark is None else annual(equity) - annual(benchmark),
    }


def deflated_sharpe(daily: Grid, trials: Sequence[float]) -> float | None:
    """The probability that the true Sharpe is above the best that so many trials would give by luck alone.

    After Bailey and López de Prado, with the spread of the trials taken as at least that of pure noise.
    """
    if (annual := sharpe(daily)) is None:
        return None
    normal, count, ratio, euler = NormalDist(), len(trials), annual / sqrt(SESSIONS_A_YEAR), float(np.euler_gamma)
    luck = 0.0
    if count > 1:
        spread = max(float(np.std(trials, ddof=1)) / sqrt(SESSIONS_A_YEAR), 1 / sqrt(len(daily)))
        luck = spread * ((1 - euler) * normal.inv_cdf(1 - 1 / count) + euler * normal.inv_cdf(1 - 1 / (count * e)))
    scaled = (daily - daily.mean()) / daily.std()
    variance = 1 - float((scaled**3).mean()) * ratio + (float((scaled**4).mean()) - 1) / 4 * ratio**2
    return normal.cdf((ratio - luck) * sqrt((len(daily) - 1) / max(variance, 1e-9)))


@dataclass(frozen=True)
class Doubts:
    figures: dict[str, float | None]
    warnings: list[Reason]


def best_in_sample(curves: Sequence[Grid]) -> int:
    """A sweep's winner is chosen without seeing the last part, which then tests it."""
    return _best([daily[: int(len(daily) * IN_SAMPLE)] for daily in map(returns, curves)])


def _best(series: Sequence[Grid]) -> int:
    return int(np.argmax([-np.inf if (ratio := sharpe(daily)) is None else ratio for daily in series]))


def doubt(curves: Sequence[Grid], chosen: int, trials: Sequence[float], parameters: int, sales: int) -> Doubts:
    every = list(map(returns, curves))
    daily, split = every[chosen], int(len(every[chosen]) * IN_SAMPLE)
    edges = np.linspace(0, len(daily), FOLDS + 1).astype(int)
    # Each later fold is traded with the parameters that were best before it.
    folds = [every[_best([each[:start] for each in every])][start:stop] for start, stop in pairwise(edges[1:])]
    inside, outside, walked = sharpe(daily[:split]), sharpe(daily[split:]), sharpe(np.concatenate(folds))
    losing, deflated = sum(np.prod(1 + fold) < 1 for fold in folds), deflated_sharpe(daily, trials)
    checks = (
        (inside and inside > 0 and (outside or 0) < inside / 2, because("doubt_out_of_sample")),
        (
            losing * 2 >= len(folds) or (walked or 0) <= 0,
            because("doubt_walk_forward", losing=int(losing), folds=len(folds)),
        ),
        (sales < FEWEST_SALES, because("doubt_few_trades", sales=sales)),
        (
            parameters > MOST_PARAMETERS or parameters * SALES_A_PARAMETER > sales >= FEWEST_SALES,
            because("doubt_parameters", count=parameters, sales=sales),
        ),
        ((deflated or 0) < CONVINCING, because("doubt_deflated", trials=max(len(trials), 1))),
    )
    figures = {
        "in_sample_sharpe": inside,
        "out_of_sample_sharpe": outside,
        "walk_forward_sharpe": walked,
        "deflated_sharpe": deflated,
    }
    return Doubts(figures, [reason for applies, reason in checks if applies])
