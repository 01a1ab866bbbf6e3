"""The verification gate: which news may reach a report or a prompt."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from watchdesk.market.instrument import parse
from watchdesk.perception.cleaning import WARNINGS
from watchdesk.perception.view import NewsItem, View

_AUTHORITY = {"official": 0, "media": 1, "social": 2}
PRICE_TOLERANCE = 0.15
_AMOUNT = r"(\d[\d,]*(?:\.\d+)?)"
_CHINESE_CLAIM = re.compile(
    rf"(?:股价|股價|收盘价?|现价|最新价|收报|报收|现报)[^。；;！\d]{{0,8}}(?:[\d.]+%[^。；;\d]{{0,6}})?{_AMOUNT}(港元|美元|元)"
)
_ENGLISH_CLAIM = re.compile(
    r"\b(?:shares?|stock)(?: price)?(?: \w+){0,2} "
    r"(?:clos\w+|trad\w+|fell|falls?|drop\w*|rose|rises?|jump\w*|sank|slid|plung\w+|surg\w+|is|are|was|were)"
    rf"(?: (?:up|down|by|[\d.]+%))* (?:at|to) (HK\$|US\$|\$){_AMOUNT}(?![\d.,]*\s*(?:[mbt]\b|[mbt]\w*illion))",
    re.IGNORECASE,
)
_CURRENCIES = {"元": "CNY", "港元": "HKD", "HK$": "HKD", "美元": "USD", "US$": "USD", "$": "USD"}
# A price that is said to be of another time, or a hope, or a threshold, or a change, is no claim about now.
_NOT_NOW = re.compile(
    r"目标|发行|回购|行权|转股|低于|高于|超过|曾|历史|去年|年初|有望|[涨跌]了?[\d.]+[港美]?元"
    r"|target|\bif\b|\bwhen\b|could|will|\bago\b|last year|\bin (?:19|20)\d\d|IPO",
    re.IGNORECASE,
)
_DATELINE = re.compile(r"^\W*(?:\D{0,12}?)((?:19|20)\d\d)[年/-](\d{1,2})[月/-](\d{1,2})日?\s*(?:讯|电|消息|[-—)）(（])")


@dataclass(frozen=True)
class Verified:
    current: list[NewsItem]  # the weightiest first
    kept_out: Counter[str]


def verify(view: View, symbols: Iterable[str], since: datetime) -> Verified:
    """A story is current if its earliest copy was published after `since` and stored prices do not contradict it."""
    current, kept_out = [], Counter[str]()
    for item in view.news(symbols, since):
        if item.published_at is None:
            kept_out["undated"] += 1
        elif item.published_at <= since or _has_old_dateline(item, since):
            kept_out["old"] += 1
        elif _is_contradicted(view, item, item.published_at):
            kept_out["contradicted"] += 1
        else:
            current.append(item)
    return Verified(
        sorted(current, key=lambda item: (_AUTHORITY[item.kind], not set(item.tags) & set(WARNINGS), -item.heat)),
        kept_out,
    )


def _has_old_dateline(item: NewsItem, since: datetime) -> bool:
    """A recycled article often keeps the date at the head of its text."""
    found = _DATELINE.match(item.summary or "")
    return (
        bool(found)
        and tuple(map(int, found.groups() if found else ())) < (since.date() - timedelta(days=7)).timetuple()[:3]
    )


def quoted_prices(text: str, currency: str) -> list[float]:
    sentences = [sentence for sentence in re.split(r"[。；;！\n]|\.\s", text) if not _NOT_NOW.search(sentence)]
    claims = [claim for sentence in sentences for claim in _CHINESE_CLAIM.findall(sentence)]
    claims += [claim[::-1] for sentence in sentences for claim in _ENGLISH_CLAIM.findall(sentence)]
    return [float(amount.replace(",", "")) for amount, sign in claims if _CURRENCIES[sign.upper()] == currency]


def _is_contradicted(view: View, item: NewsItem, published: datetime) -> bool:
    """When it quotes share prices and none is near any price of the days around it."""
    if item.kind == "official" or not item.symbol:
        return False
    if not (claims := quoted_prices(f"{item.title}\n{item.summary or ''}", parse(item.symbol).currency)):
        return False
    start: date = published.date() - timedelta(days=7)
    bars = view.bars([item.symbol], start, adjusted=False)
    quotes = (*view.quotes([item.symbol]).values(), *view.extended_quotes([item.symbol]).values())
    prices = [
        *np.concatenate([bars.low, bars.high, bars.close]).ravel(),
        *(quote.price for quote in quotes if quote.day >= start),
    ]
    if not (known := [price for price in prices if price > 0]) or view.is_adjusted(item.symbol, start):
        return False
    return not any(
        min(known) * (1 - PRICE_TOLERANCE) <= claim <= max(known) * (1 + PRICE_TOLERANCE) for claim in claims
    )
