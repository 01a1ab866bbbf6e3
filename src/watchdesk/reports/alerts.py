"""The text of a price alert."""

from collections.abc import Collection, Sequence

from watchdesk.market.instrument import parse
from watchdesk.market.quote import Quote
from watchdesk.reports.voice import Voice

MOST_LINES = 15


def describe_falls(voice: Voice, falls: Sequence[Quote], held: Collection[str], repeats: Collection[str]) -> str:
    """`falls` is in the order to show: holdings, then indices, then the watchlist."""
    stocks = [quote for quote in falls if parse(quote.symbol).kind != "index"]
    lead = (stocks or falls)[0]
    code = "alert_many" if len(stocks) > 1 else "alert_one"
    lines = [voice.say(code, symbol=lead.symbol, change=lead.change, count=len(stocks) - 1)]
    shown = [quote for index, quote in enumerate(falls) if index < MOST_LINES or quote.symbol in held]
    for quote in shown:
        tags = [
            voice.say(tag) for tag, names in (("tag_held", held), ("tag_further", repeats)) if quote.symbol in names
        ]
        line = voice.say(
            "alert_line", symbol=quote.symbol, change=quote.change, price=quote.price, before=quote.prev_close
        )
        lines.append(" · ".join([line, *tags]))
    if rest := falls[len(shown) :]:
        changes = [quote.change or 0 for quote in rest]
        lines.append(voice.say("alert_rest", count=len(rest), worst=min(changes), least=max(changes)))
    sources = sorted({quote.source for quote in falls})
    closed = all(quote.closed for quote in falls)
    lines.append(
        voice.say(
            "alert_footer_close" if closed else "alert_footer", at=max(quote.at for quote in falls), sources=sources
        )
    )
    return "\n".join(lines)
