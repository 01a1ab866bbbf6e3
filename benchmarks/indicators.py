"""The last day's indicators for 5,000 stocks from 250 bars, beside TA-Lib stock by stock."""

from statistics import median

import numpy as np
import talib
from measuring import cpu_seconds, report
from workload import closes

from watchdesk.quant import indicators


def by_talib(high, low, close, volume):
    k, d = talib.STOCH(high, low, close, 9, 5, talib.MA_Type.EMA, 5, talib.MA_Type.EMA)
    (macd, signal, _), (upper, _, lower) = talib.MACD(close), talib.BBANDS(close, 20)
    return {
        "ma5": talib.SMA(close, 5)[-1],
        "ma20": talib.SMA(close, 20)[-1],
        "rsi": talib.RSI(close)[-1],
        "macd": macd[-1],
        "macd_signal": signal[-1],
        "bollinger_upper": upper[-1],
        "bollinger_lower": lower[-1],
        "j": 3 * k[-1] - 2 * d[-1],
        "volatility": talib.STDDEV(talib.ROCP(close, 1), 20)[-1] * 252**0.5,
        "volume_ratio": volume[-1] / talib.SMA(volume, 5)[-2],
    }


def compare(title, grids):
    traded = ~np.isnan(grids[2])
    stocks = [[grid[traded[:, column], column] for grid in grids] for column in range(traded.shape[1])]
    ours, theirs = indicators.latest(*grids), [by_talib(*stock) for stock in stocks]
    for name in theirs[0]:
        np.testing.assert_allclose(ours[name], [row[name] for row in theirs], rtol=1e-6, atol=1e-5)
    sides = (lambda: indicators.latest(*grids), lambda: [by_talib(*stock) for stock in stocks])
    rounds = [[1000 * cpu_seconds(side) for side in sides] for _ in range(15)]
    report(title, *map(median, zip(*rounds, strict=True)), "ms of CPU", 1 / 5)


if __name__ == "__main__":
    random, close = np.random.default_rng(0), closes()[-indicators.HISTORY :]
    high, low = (close * (1 + side * random.random(close.shape) / 50) for side in (1, -1))
    grids = high, low, close, random.uniform(1e5, 1e7, close.shape)
    compare("No gaps", grids)
    close[100:110, ::10] = np.nan
    compare("A tenth with a suspension", grids)
