"""Code owns the numbers: a model cites a fact by its id, and a figure that it types itself must match one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from watchdesk.market.fact import Fact
from watchdesk.market.report import CITATION
from watchdesk.reports.views import shareable
from watchdesk.reports.voice import plain

_CITED = re.compile(r"[{\[](f[0-9]+)(?::[^{}\[\]]*)?[}\]]")
_SENTENCE = re.compile(r".+?(?:[。！？]|[.!?](?=\s)|$)\s*")
_NOT_A_CLAIM = re.compile(
    r"\d{4}-\d\d-\d\d|\d{1,2}:\d\d|\b\d{5,6}\.[A-Z]{2}|(?:CSI|S&P|SSE|STAR|Nasdaq) \d+|(?:沪深|中证|上证|标普|科创)\d+"
    r"|[A-Za-z]+\d+|\d+[- ](?:day|week|session)s?|\d+ ?(?:个?交易日|[年月日周天])|\b(?:19|20)\d\d\b(?![.,]\d)"
    r"|\d+ (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
)
_NUMBER = re.compile(r"(\d[\d,]*)(\.\d+)?\s*(%?)")


@dataclass(frozen=True)
class Grounded:
    paragraphs: list[str]
    dropped: list[str]


def ground(text: str, facts: Mapping[str, Fact], symbols: Iterable[str] = ()) -> Grounded:
    known = {key: fact for key, fact in facts.items() if shareable(fact)}
    codes = {symbol.partition(".")[0] for symbol in symbols}
    paragraphs, dropped = [], []
    for line in text.splitlines():
        line = plain(re.sub(r"^\s*(?:#+|[-*•]|\d+[.)])\s+|\*\*", "", line))
        kept = ""
        for sentence in _SENTENCE.findall(line):
            if _is_supported(sentence, known, codes):
                kept += _CITED.sub(lambda cited: str(known[cited[1]]), sentence)
            else:
                dropped.append(sentence.strip())
        if CITATION.sub("x", kept).strip():
            paragraphs.append(kept.strip())
    return Grounded(paragraphs, dropped)


def _is_supported(sentence: str, facts: Mapping[str, Fact], codes: set[str]) -> bool:
    if any(key not in facts for key in _CITED.findall(sentence)):
        return False
    for whole, decimals, percent in _NUMBER.findall(_NOT_A_CLAIM.sub(" ", _CITED.sub(" ", sentence))):
        typed, slack = float(whole.replace(",", "") + decimals), 0.5 / 10 ** max(len(decimals) - 1, 0)
        values = (
            abs(fact.value) * (100 if percent else 1)
            for fact in facts.values()
            if (fact.unit in ("change", "fraction")) == bool(percent)
        )
        if whole not in codes and not any(abs(value - typed) <= slack + 1e-9 for value in values):
            return False
    return True
