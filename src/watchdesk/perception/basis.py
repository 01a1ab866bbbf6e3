"""Joining new bars to stored ones without splicing two price bases."""

from datetime import date

import pandas as pd

from watchdesk.market.errors import BadInput

PRICES = ["open", "high", "low", "close", "prev_close"]
RANK = {"back": -1, "adjusted": 0, "split": 1, "unstated": 2, "traded": 3}
BREAK_DAYS = 30  # the view does not read across a longer gap between two bases
SAME_PRICE = 0.002
_PLAUSIBLE_JOIN = (0.7, 1.4)


def join(new: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The rows to write for one instrument: the new ones, and any stored ones converted to their scale.

    Both tables are indexed by day. Where they overlap, the basis nearer to traded prices wins, and the other's
    remaining rows are converted by the ratio on the nearest shared day.
    """
    shared = new.index.intersection(stored.index).sort_values()
    if shared.empty:
        _check_neighbours(new, stored)
        return new
    new_rank, stored_rank = (table.loc[shared, "basis"].map(RANK) for table in (new, stored))
    outranked = shared[new_rank < stored_rank]
    rows = [new.loc[shared.difference(outranked)]]
    for edge, is_outside in ((shared[:2], pd.Index.__lt__), (shared[::-1][:2], pd.Index.__gt__)):
        day = edge[0]
        winner, loser = (stored, new) if day in outranked else (new, stored)
        beyond = loser[is_outside(loser.index, day)]
        fresh = new[is_outside(new.index, day)]
        if _is_rescaled(winner.loc[edge], loser.loc[edge]):
            beyond = _convert(beyond[beyond["basis"] != "traded"], winner.loc[edge[:1]], loser.loc[edge[:1]])
            rows += [beyond] if loser is new else [beyond, fresh]
        else:
            rows.append(fresh)
    inside = new[(new.index > shared[0]) & (new.index < shared[-1]) & ~new.index.isin(shared)]
    if len(outranked):
        scale = (stored.loc[shared, "close"] / new.loc[shared, "close"]).reindex(inside.index, method="ffill")
        inside = inside.assign(**{name: inside[name] * scale for name in PRICES})
    joined = pd.concat([*rows, inside])
    return joined[~joined.index.duplicated(keep="last")]


def _is_rescaled(winner: pd.DataFrame, loser: pd.DataFrame) -> bool:
    """Tells another scale from a corrected price, which changes one day alone."""
    ratios = (winner["close"] / loser["close"]).to_list()
    if abs(ratios[0] - 1) < SAME_PRICE or loser["basis"].iloc[0] == "traded":
        return False
    steady = len(ratios) > 1 and abs(ratios[0] / ratios[1] - 1) < SAME_PRICE
    return bool(steady or winner["basis"].iloc[0] != loser["basis"].iloc[0])


def _convert(rows: pd.DataFrame, winner: pd.DataFrame, loser: pd.DataFrame) -> pd.DataFrame:
    price, volume = ((winner[name] / loser[name]).iloc[0] for name in ("close", "volume"))
    # A split rescales volume too; a dividend, or two vendors' counts, do not.
    volume = volume if 0 < volume < 0.8 or 1.25 < volume < 1e6 else 1
    basis = rows["basis"].replace("unstated", "adjusted")
    return rows.assign(**{name: rows[name] * price for name in PRICES}, volume=rows["volume"] * volume, basis=basis)


def _check_neighbours(new: pd.DataFrame, stored: pd.DataFrame) -> None:
    rows = pd.concat([new.assign(is_new=True), stored.assign(is_new=False)]).sort_index()
    for position in (rows["is_new"] != rows["is_new"].shift()).to_numpy().nonzero()[0][1:]:
        before, after = rows.iloc[position - 1], rows.iloc[position]
        bases = {before["basis"], after["basis"]}
        gap = (date.fromisoformat(str(after.name)) - date.fromisoformat(str(before.name))).days
        if bases == {"traded"} or gap > BREAK_DAYS or pd.notna(after["prev_close"]):
            continue
        comparable = len(bases - {"unstated"}) < 2
        if not (comparable and _PLAUSIBLE_JOIN[0] < after["close"] / before["close"] < _PLAUSIBLE_JOIN[1]):
            raise BadInput(
                f"{new['symbol'].iloc[0]} closes at {before['close']:g} on {before.name} ({before['basis']} prices) "
                f"and at {after['close']:g} on {after.name} ({after['basis']} prices), which may be two price bases. "
                "Use data that overlaps the stored days, so that one can be converted to the other."
            )
