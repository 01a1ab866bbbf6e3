"""A price against the statements."""

from datetime import date

from watchdesk.market.instrument import parse
from watchdesk.quant.ratios import Library
from watchdesk.quant.statements import Figure, combine


def multiples(library: Library, symbol: str, price: float, day: date) -> dict[str, Figure | None]:
    """Market value, PE and PB. There are none for statements in another currency than the price, as an ADR's are:
    how many ordinary shares stand behind one is not known."""
    if (end := library.last_period(symbol)) is None or (traded := library.view.as_traded(symbol, price, day)) is None:
        return {}
    books, currency = library.books(symbol), parse(symbol).currency
    eps, profit, equity = (
        books.trailing("eps", end) or books.balance("eps_ttm", end),
        books.trailing("net_income", end),
        books.balance("equity", end),
    )
    if any(
        figure and not figure.rows[0]["unit"].startswith(currency) for figure in (eps, profit, equity)
    ) or library.view.files_as_foreign(symbol):
        return {}
    cap = combine(lambda shares: shares * traded, books.latest("shares"))
    by_profit = combine(lambda cap, profit: cap / profit if profit else None, cap, profit)
    return {
        "market_cap": cap,
        "pe": combine(lambda eps: traded / eps if eps else None, eps) or by_profit,
        "pb": combine(lambda cap, equity: cap / equity if equity > 0 else None, cap, equity),
    }
