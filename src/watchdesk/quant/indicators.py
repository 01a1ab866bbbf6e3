"""Technical indicators for many stocks at once, over the days on which each one traded. They agree with TA-Lib."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float64]
NAMES = (
    *("ma5", "ma20", "ma60", "macd", "macd_signal", "macd_histogram", "rsi", "k", "d", "j"),
    *("bollinger_upper", "bollinger_lower", "volatility", "volume_ratio"),
)
HISTORY = 250  # days that the slowest average needs to forget where it began
SESSIONS_A_YEAR = 252
_KDJ_MEMORY = 60  # K and D lose a third each day, so older days change them by under one part in 10^8


class _Average:
    """An exponential average that starts as the plain mean of each column's first `count` values."""

    def __init__(self, weight: float, count: int, first: NDArray[Any], days: int) -> None:
        self._weight, self._ready = weight, first + count - 1
        self._all_ready = int(self._ready.max(initial=0))
        ages = np.arange(-self._all_ready, days + 1)
        self._by_age = np.where(ages < 0, 0, np.where(ages < count, 1 / np.maximum(ages + 1, 1), weight))
        self._offsets = self._all_ready - first
        self.state, self._gap = np.zeros(len(first)), np.zeros(len(first))

    def add(self, day: int, values: Grid) -> Grid:
        np.subtract(values, self.state, self._gap)
        self._gap *= self._weight if day > self._all_ready else self._by_age[day:].take(self._offsets)
        self.state += self._gap
        return self.state

    def on(self, day: int) -> Grid:
        return np.where(day >= self._ready, self.state, np.nan)


def _days(
    high: Grid, low: Grid, close: Grid, volume: Grid, first: NDArray[Any], wanted_from: int
) -> Iterator[dict[str, Grid]]:
    """Each column's bars run from row `first` to the end, with any finite number before them."""
    days = len(close)
    fast, slow = _Average(2 / 13, 12, first + 14, days), _Average(2 / 27, 26, first, days)
    signal = _Average(2 / 10, 9, first + 25, days)
    net, travel = (_Average(1 / 14, 14, first + 1, days) for _ in range(2))
    kdj_from = np.maximum(first + 8, wanted_from - _KDJ_MEMORY)
    k, d = _Average(1 / 3, 5, kdj_from, days), _Average(1 / 3, 5, kdj_from + 4, days)
    for day in range(days):
        price, change = close[day], close[day] - close[day - 1]
        signal.add(day, fast.add(day, price) - slow.add(day, price))
        net.add(day, change)
        travel.add(day, np.abs(change, change))
        if day >= max(8, wanted_from - _KDJ_MEMORY):
            lowest = _last(low, 9, days - 1 - day).min(axis=0)
            span = _last(high, 9, days - 1 - day).max(axis=0) - lowest
            d.add(day, k.add(day, 100 * (price - lowest) / np.where(span > 0, span, np.inf)))
        if day >= wanted_from:
            line = fast.on(day) - slow.on(day)
            yield _windows(close, volume, days - 1 - day, day - first + 1) | {
                "macd": line,
                "macd_signal": signal.on(day),
                "macd_histogram": line - signal.on(day),
                "rsi": 50 + 50 * net.on(day) / np.where(travel.state > 0, travel.state, np.inf),
                "k": k.on(day),
                "d": d.on(day),
                "j": 3 * k.on(day) - 2 * d.on(day),
            }


def _last(grid: Grid, size: int, back: int) -> Grid:
    """The rows up to the one that is `back` before the end."""
    end = len(grid) - back
    return grid[end - size : end] if size <= end else np.full((size, grid.shape[1]), np.nan)


def _windows(close: Grid, volume: Grid, back: int, count: NDArray[Any]) -> dict[str, Grid]:
    last = partial(_last, back=back)

    def known(values: Grid, size: int) -> Grid:
        return np.where(count >= size, values, np.nan)

    found = {f"ma{size}": known(last(close, size).mean(axis=0), size) for size in (5, 20, 60)}
    width, closes, volumes = 2 * last(close, 20).std(axis=0), last(close, 21), last(volume, 6)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = volumes[-1] / volumes[:-1].mean(axis=0)
        volatility = (closes[1:] / closes[:-1]).std(axis=0) * SESSIONS_A_YEAR**0.5
    return found | {
        "bollinger_upper": found["ma20"] + width,
        "bollinger_lower": found["ma20"] - width,
        "volatility": known(volatility, 21),
        "volume_ratio": known(np.where(np.isfinite(ratio), ratio, np.nan), 6),
    }


def _packed(grids: list[Grid], depths: list[int]) -> tuple[list[Grid], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Moves each column's bars to the bottom. Also gives each one's first row, the gappy columns and their old rows.

    Copying is most of the cost, so each grid is cut to the depth that is needed.
    """
    missing = np.isnan(grids[2])
    gappy, first = np.flatnonzero(missing.any(axis=0)), np.zeros(missing.shape[1], dtype=int)
    order = np.argsort(~missing[:, gappy], axis=0, kind="stable")
    first[gappy] = missing[:, gappy].sum(axis=0)
    packed = [grid[-depth:].copy() if len(gappy) else grid for grid, depth in zip(grids, depths, strict=True)]
    for grid, whole in zip(packed, grids, strict=True) if len(gappy) else ():
        rows = order[-len(grid) :]
        grid[:, gappy] = np.where(missing[rows, gappy], 1, whole[rows, gappy])
    return packed, first, gappy, order


def latest(high: Grid, low: Grid, close: Grid, volume: Grid) -> dict[str, Grid]:
    """Each stock's indicators on the last day that it traded. A day with no close is a day that it did not."""
    if not close.size:
        return {name: np.full(close.shape[1], np.nan) for name in NAMES}
    (high, low, close, volume), first, _, _ = _packed(
        [high, low, close, volume], [_KDJ_MEMORY + 9] * 2 + [len(close), 6]
    )
    return next(_days(high, low, close, volume, first, len(close) - 1))


def history(high: Grid, low: Grid, close: Grid, volume: Grid) -> dict[str, Grid]:
    """The same for every day, with NaN where a stock did not trade."""
    (high, low, close, volume), first, gappy, order = _packed([high, low, close, volume], [len(close)] * 4)
    grids = {name: np.empty(close.shape) for name in NAMES}
    for day, values in enumerate(_days(high, low, close, volume, first, 0)):
        for name, grid in grids.items():
            grid[day] = values[name]
    for grid in grids.values():
        grid[order, gappy] = grid[:, gappy]
    return grids
