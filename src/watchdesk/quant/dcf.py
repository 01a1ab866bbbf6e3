"""Discounted cash flow, with growth that fades in a straight line to its terminal rate."""

from bisect import bisect_left

import numpy as np

YEARS = 10


def present_value(cash_flow: float, growth: float, discount: float, terminal: float) -> float:
    """Of the years after the one that yielded `cash_flow`. `growth` is the first year's."""
    flows = cash_flow * np.cumprod((1 + np.linspace(growth, terminal, YEARS)) / (1 + discount))
    return float(flows.sum() + flows[-1] * (1 + terminal) / (discount - terminal))


def implied_growth(worth: float, cash_flow: float, discount: float, terminal: float) -> float | None:
    """The first year's growth at which the cash flows are worth that much, if it is between -50% and 200%."""
    steps = range(-500, 2001)
    at = bisect_left(steps, worth, key=lambda step: present_value(cash_flow, step / 1000, discount, terminal))
    return steps[at] / 1000 if 0 < at < len(steps) else None
