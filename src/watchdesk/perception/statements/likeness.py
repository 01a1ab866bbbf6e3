"""Whether a text looks like someone's holdings or trades, even if it cannot be read as a statement."""

import re

from watchdesk.perception.statements.sections import UNSPLIT, fields_of


def _is_header(cells: list[str], least_known: float) -> bool:
    found = [{name for name, _ in fields_of(cell)} for cell in (cell.strip('"= *') for cell in cells[:60]) if cell]
    names = set[str]().union(*found)
    named = names & {"symbol", "isin"} or ("name" in names and names & {"cost", "unit_cost", "total_cost"})
    counted = names & {"quantity", "traded", "available", "unit_cost", "total_cost"}
    return bool(named and counted) and sum(map(bool, found)) >= least_known * len(found)


def looks_like_export(text: str) -> bool:
    """By a header or, lacking one, by rows of a symbol and numbers. Prose has "stock" and "shares" too, among others."""
    lines = [line[:2000].strip() for line in text.splitlines() if line.strip()]
    return (
        "<Flex" in text[:2000]
        or 2 * sum(bool(re.fullmatch(UNSPLIT, line)) for line in lines) > len(lines)
        or any(
            _is_header(re.split(r"[\t,;|，；]| {2,}", line), 0) or _is_header(line.split(), 0.6)
            for line in lines
            if not re.search(r"\d{3}", line)
        )
    )
