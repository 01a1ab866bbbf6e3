"""The made-up market that watchdesk and its peers are both given. It needs only NumPy."""

import numpy as np

DAYS, STOCKS = 2500, 5000
LOOKBACK, EVERY, INVESTED, FEE, CASH = 20, 5, 0.98, 0.001, 10**10


def closes():
    walk = np.random.default_rng(42).normal(0, 0.02, (DAYS, STOCKS))
    return (20 * np.exp(walk.cumsum(axis=0))).round(4)
