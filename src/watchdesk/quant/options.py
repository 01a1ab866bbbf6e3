"""What an option chain says about positioning and the price of risk."""

from collections.abc import Sequence
from datetime import date
from math import exp, sqrt
from statistics import median

import numpy as np

from watchdesk.workspace.database import Row

_SOONEST, _MONTH = 7, 30  # days to expiry: the last week's volatilities and volumes are mostly noise
_QUARTER_DELTA = 0.674  # standard deviations from the money
_FEWEST_CONTRACTS = 500


def _days_left(row: Row, day: date) -> int:
    return (date.fromisoformat(row["expiry"]) - day).days


def total(chain: Sequence[Row], right: str, column: str) -> float | None:
    known = [row[column] for row in chain if row["right"] == right and row[column] is not None]
    return sum(known) if known else None


def unusual(chain: Sequence[Row], day: date) -> list[Row]:
    """Contracts that traded over twice their open interest, the busiest first."""
    later = (row for row in chain if _days_left(row, day) >= _SOONEST and row["open_interest"])
    busy = (row for row in later if (row["volume"] or 0) > max(_FEWEST_CONTRACTS, 2 * row["open_interest"]))
    return sorted(busy, key=lambda row: -row["volume"])


def _by_parity(quoted: Sequence[Row]) -> float | None:
    """The underlying's forward price, from the strike at which a call and a put cost most alike."""
    mids = {(row["strike"], row["right"]): (row["bid"] + row["ask"]) / 2 for row in quoted if row["ask"]}
    gaps = {at: mid - mids[at, "put"] for (at, right), mid in mids.items() if right == "call" and (at, "put") in mids}
    return next((strike + gaps[strike] for strike in sorted(gaps, key=lambda strike: abs(gaps[strike]))), None)


def implied(chain: Sequence[Row], day: date) -> tuple[str, dict[str, float]] | None:
    """The expiry nearest to a month away, and its volatility at the money and at about 25 delta on each side."""
    quoted = [row for row in chain if row["bid"] and 0.02 <= (row["iv"] or 0) <= 4 and _days_left(row, day) >= _SOONEST]
    if not quoted:
        return None
    nearest = min(quoted, key=lambda row: abs(_days_left(row, day) - _MONTH))
    quoted = [row for row in quoted if row["expiry"] == nearest["expiry"]]
    if not (spot := nearest["spot"] or _by_parity(quoted)):
        return None
    # In-the-money contracts trade thinly, and their volatilities follow stale prices.
    smile = {row["strike"]: row["iv"] for row in quoted if (row["right"] == "put") == (row["strike"] < spot)}
    usual = median([smile[strike] for strike in sorted(smile, key=lambda strike: abs(strike - spot))[:5]] or [0])
    strikes = sorted(strike for strike, iv in smile.items() if usual / 2 <= iv <= usual * 2)
    if not strikes or not strikes[0] <= spot <= strikes[-1]:
        return None
    levels = [smile[strike] for strike in strikes]
    step = exp(_QUARTER_DELTA * np.interp(spot, strikes, levels) * sqrt(_days_left(nearest, day) / 365))
    points = {"implied_volatility": spot, "put_volatility": spot / step, "call_volatility": spot * step}
    within = {name: at for name, at in points.items() if strikes[0] <= at <= strikes[-1]}
    return nearest["expiry"], {name: float(np.interp(at, strikes, levels)) for name, at in within.items()}
