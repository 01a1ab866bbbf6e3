"""The momentum backtest in vectorbt, tuned: only the columns ever held, and a precomputed sells-first order.

Run by backtest.py, in an environment that has vectorbt: peer_vectorbt.py CLOSES.npy TOP REPEATS
"""

import json
import sys
import time

import numpy as np
import vectorbt as vbt
from workload import CASH, EVERY, FEE, INVESTED, LOOKBACK


def final_equity(close, top):
    signals = np.arange(LOOKBACK, len(close) - 1, EVERY)
    picks = np.argpartition(-(close[signals] / close[signals - LOOKBACK]), top, axis=1)[:, :top]
    used, places = np.unique(picks, return_inverse=True)
    places = places.reshape(picks.shape)
    prices = close[:, used]
    size = np.full(prices.shape, np.nan)
    order = np.tile(np.arange(len(used)), (len(close), 1))
    held = np.zeros(len(used))
    for day, chosen in zip(signals + 1, places, strict=True):
        size[day, held > 0] = 0
        size[day, chosen] = INVESTED / top
        worth = held * prices[day]
        order[day] = np.argsort(np.nan_to_num(size[day]) - INVESTED * worth / (worth.sum() or 1), kind="stable")
        held[:] = 0
        held[chosen] = 1 / prices[day, chosen]
    portfolio = vbt.Portfolio.from_orders(
        prices,
        size,
        size_type="targetpercent",
        size_granularity=1,
        fees=FEE,
        init_cash=CASH,
        cash_sharing=True,
        group_by=True,
        call_seq=order,
        max_orders=2 * picks.size,
    )
    return float(portfolio.final_value())


if __name__ == "__main__":
    close, top, repeats = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        equity = final_equity(close, top)
        seconds.append(time.process_time() - start)
    print(json.dumps({"final_equity": equity, "seconds": seconds, "version": vbt.__version__}))
