"""Code owns the numbers. A model cites a fact by its id, and a figure that it types has to match a fact about the
same instrument, measure and period."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TypeVar

from watchdesk.cognition.claims import Claim, When, blank, claims, clause, spotted, times, vocabulary
from watchdesk.market.fact import Fact, FactBook
from watchdesk.market.instrument import INDEX_NAMES, market_of
from watchdesk.market.report import Language, cite
from watchdesk.reports.views import shareable
from watchdesk.reports.voice import figure, plain

QUOTED = "quoted"  # the measure of a figure in a headline or a release, which can be cited but never matched
_CITED = re.compile(r"[{\[](f[0-9]+)(?::\s*([^{}\[\]]*))?[}\]]%?")
_SENTENCE = re.compile(r".+?(?:[。！？]|(?<!Inc)(?<!Co)(?<!vs)(?<!U\.S)[.!?](?=\s)|$)\s*")
_COUNTED = re.compile(
    r"\s?(?:of the \d+ |of \d+ )?(?:\w+ )?(?:names|stocks|peers|headlines|items|analysts|signals|reasons|trades|sentences)\b"
    r"|[只条家个项笔](?!百分|基点)|\s?[涨跌](?![\d了至到幅])| (?:rose|fell)\b"
)
_PERCENT_UNITS = ("change", "fraction")
_HEDGE = 0.05  # how far "about" or "over" stretches
Spot = TypeVar("Spot")


@dataclass
class Grounded:
    paragraphs: list[str] = field(default_factory=list)
    dropped: list[tuple[str, str]] = field(default_factory=list)  # each sentence, and what was wrong with it


def cite_figures(book: FactBook, text: str, symbol: str, source: str, known_at: datetime) -> str:
    """Outside text with each of its figures made a fact, whose source is that text."""
    for claim in reversed([claim for claim in claims(text) if claim.kind != "bare"]):
        unit = {"percent": "fraction", "times": "times"}.get(claim.kind) or claim.unit or "number"
        fact = book.add(
            symbol or None,
            QUOTED,
            claim.value,
            unit,
            period=known_at.date(),
            known_at=known_at,
            source=source,
            typed=text[claim.start : claim.end],
        )
        text = f"{text[: claim.start]}{fact}{text[claim.end :]}"
    return text


class Checker:
    def __init__(
        self,
        facts: Mapping[str, Fact],
        names: Mapping[str, Iterable[str]],
        subjects: Sequence[str],
        strangers: Callable[[str], set[str]],
        language: Language = "en",
    ) -> None:
        """`names` are the ways to call each instrument that the run has met. `strangers` finds any other in a text."""
        self._facts = {key: fact for key, fact in facts.items() if shareable(fact)}
        self._by_name: dict[str, set[str]] = {}
        for symbol, spellings in names.items():
            for name in spellings:
                self._by_name.setdefault(name.casefold(), set()).add(symbol)
        ordered = sorted({name for spellings in names.values() for name in spellings}, key=len, reverse=True)
        # A short ticker counts only in capitals, or ON and A would be everywhere.
        spelled = (
            f"(?-i:{re.escape(name)})" if name.isascii() and len(name) < 5 else re.escape(name) for name in ordered
        )
        self._names = re.compile(
            rf"(?<![A-Za-z\d.])(?:{'|'.join(spelled) or '(?!)'})(?![A-Za-z])(?<!\d(?=\d))", re.IGNORECASE
        )
        self._subjects, self._strangers, self._language = (
            set(subjects if len(subjects) == 1 else ()),
            strangers,
            language,
        )

    def ground(self, text: str, about: str | None = None) -> Grounded:
        result, topic = Grounded(), {about} if about else self._subjects
        for line in text.splitlines():
            kept = ""
            for sentence in _SENTENCE.findall(
                plain(re.sub(r"^\s*(?:#+|[-*•]|\(?\d{1,2}[.)、])(?!\d)\s*|\*\*", "", line), 6000)
            ):
                reading = _Reading(sentence, self._names, self._by_name, topic)
                topic = reading.mentions[0][2] if reading.mentions else topic
                try:
                    kept += self._checked(reading)
                except _Unsupported as problem:
                    result.dropped.append((sentence.strip(), str(problem)))
            if kept.strip():
                result.paragraphs.append(kept.strip())
        return result

    def _checked(self, reading: "_Reading") -> str:
        text = reading.text
        if others := self._strangers(reading.unnamed):
            raise _Unsupported(f"it names {sorted(others)[0]}, which is not what you were given")
        edits = [(*cited.span(), self._cited(reading, cited)) for cited in _CITED.finditer(text)]
        for claim in reading.claims:
            if (
                claim.kind == "bare"
                and claim.value < 100
                and claim.precision == 0.5
                and _COUNTED.match(text, claim.end)
            ):
                continue
            if fact := next(
                (fact for fact in self._facts.values() if fact.measure != QUOTED and reading.supports(claim, fact)),
                None,
            ):
                edits.append((claim.start, claim.end, cite(fact, text[claim.start : claim.end])))
            elif not (reading.is_convention(claim) or reading.is_worked_level(claim, self._facts.values())):
                raise _Unsupported(
                    f"{text[claim.start : claim.end]} matches no figure for that instrument, measure, sign and period"
                )
        for start, end, citation in sorted(edits, reverse=True):
            text = text[:start] + citation + text[end:]
        return text

    def _cited(self, reading: "_Reading", cited: re.Match[str]) -> str:
        if (fact := self._facts.get(cited[1])) is None:
            raise _Unsupported(f"there is no figure {cited[1]}")
        shown = figure(fact, self._language)
        if cited[2] and [claim.value for claim in claims(cited[2])] != [claim.value for claim in claims(shown)]:
            raise _Unsupported(f"{cited[1]} is {shown}")
        if not reading.describes(*cited.span(), fact, lenient=True):
            raise _Unsupported(
                f"{cited[1]} is the {fact.measure} of {fact.instrument or 'the whole'} for {fact.period}, and is {shown}"
            )
        # "Fell -3%" would be a double negative.
        return cite(fact, shown.lstrip("+-")) if shown[0] in "+-" and reading.direction(*cited.span()) else str(fact)


class _Unsupported(Exception):
    pass


class _Reading:
    """One sentence: whom it names, and what it says each of its figures is."""

    def __init__(self, text: str, names: re.Pattern[str], by_name: Mapping[str, set[str]], topic: set[str]) -> None:
        self.text, self._topic = text, topic
        self.mentions = [(*found.span(), by_name[found[0].casefold()]) for found in names.finditer(blank(text, _CITED))]
        self.unnamed = blank(blank(text, _CITED), names)
        self.claims = list(claims(self.unnamed))
        self._figures = sorted(
            [*((each.start, each.end) for each in self.claims), *(each.span() for each in _CITED.finditer(text))]
        )
        self._words = {section: spotted(section, self.unnamed) for section in ("measures", "signs", "bases")}
        self._times = [(when.start, when.end, when) for when in times(self.unnamed)]

    def _near(
        self, spots: Sequence[tuple[int, int, Spot]], start: int, end: int, *, reach_back: bool = True
    ) -> list[Spot]:
        """Those in a figure's clause, nearest first and before it first; or else the last one earlier in the sentence."""
        low, high = clause(self.unnamed, start, end)
        before = [spot[2] for spot in reversed(spots) if low <= spot[0] and spot[1] <= start]
        after = [spot[2] for spot in spots if end - 6 <= spot[0] and end < spot[1] <= high and spot[0] > start]
        return before + after or [spot[2] for spot in reversed(spots) if spot[1] <= start and reach_back][:1]

    def _between(self, start: int, end: int) -> tuple[int, int]:
        """From the figure before to the figure after, within the clause."""
        low, high = clause(self.unnamed, start, end)
        return max([low, *(last for _, last in self._figures if last <= start)]), min(
            [high, *(first for first, _ in self._figures if first >= end)]
        )

    def direction(self, start: int, end: int) -> int:
        """What a sign word says of the figure. In "fell to 95" it says nothing."""
        low, high = self._between(start, end)
        before = [(last, name) for first, last, name in self._words["signs"] if low <= first and last <= start]
        after = [name for first, _, name in self._words["signs"] if end <= first < min(high, end + 3)]
        if before and re.search(r"\b(?:to|at|from)\b(?! \w+ by)|[至到]|报", self.unnamed[before[-1][0] : start]):
            return 0
        return {"up": 1, "down": -1}.get(before[-1][1] if before else after[0] if after else "", 0)

    def _instruments(self, start: int, end: int) -> set[str]:
        attached = [
            spot[2] for spot in self.mentions if re.fullmatch(r" (?:for|at|in) (?:the )?", self.text[end : spot[0]])
        ]
        return (
            attached or self._near(self.mentions, start, end) or [self.mentions[0][2] if self.mentions else self._topic]
        )[0]

    def _measures(self, start: int, end: int) -> list[str]:
        """ "Price" is the weakest: "the stock's ROE" is about ROE."""
        low, high = self._between(start, end)
        spots = self._words["measures"]
        before = [name for first, last, name in reversed(spots) if low <= first and last <= start]
        after = [name for first, last, name in spots if start < first and end < last <= high]
        attached = [
            name for first, last, name in spots if start < first <= end + 4 and end < last <= high and name != "price"
        ]
        own = attached or [name for name in before if name != "price"][:1] or before[:1] or after[:1]
        return own or self._near(spots, start, end)[:1]

    def describes(self, start: int, end: int, fact: Fact, *, lenient: bool = False) -> bool:
        """Whether the words around a figure fit a fact. A citation is given the benefit of the doubt."""
        named = {symbol for spot in self.mentions for symbol in spot[2]} if lenient else self._instruments(start, end)
        market_wide = fact.instrument in INDEX_NAMES and re.search(
            r"(?i)market|index|大盘|指数|市场", self.unnamed[slice(*clause(self.unnamed, start, end))]
        )
        if fact.instrument and named and fact.instrument not in named and not market_wide:
            return False
        if not (named or lenient or market_wide or fact.instrument is None or self._topic):
            return False
        if fact.measure == QUOTED or fact.measure.startswith("calculated"):
            return self.direction(start, end) * fact.value >= 0 or fact.measure == QUOTED
        if (measures := self._measures(start, end)) and not any(_fits(name, fact) for name in measures):
            if not lenient or (
                any(_fits(name, fact) for *_, name in self._words["measures"]) is False and measures != ["price"]
            ):
                return False
        elif not (measures or lenient or _fits("price", fact) or not _is_named(fact)):
            return False  # "it rose 18%" is about the price, not about some ratio that happens to be 18%
        if self.direction(start, end) * fact.value < 0 and (
            fact.unit == "change"
            or (_fits("net_income", fact) and self.direction(start, end) < 0 and self._says_loss(start, end))
            or ("flow" in fact.measure and fact.unit != "times")
        ):
            return False
        whens = self._near(self._times, start, end) or [when for *_, when in self._times]
        return (
            not whens or any(_covers(when, fact) for when in whens[: 2 if lenient or "/" in fact.period else 1])
        ) and self._basis_fits(start, end, fact)

    def _says_loss(self, start: int, end: int) -> bool:
        return bool(re.search(r"(?i)\blos[st]|亏", self.unnamed[slice(*self._between(start, end))]))

    def _basis_fits(self, start: int, end: int, fact: Fact) -> bool:
        """On the year or on the quarter; over one session, five or twenty."""
        stated = self._near(self._words["bases"], start, end, reach_back=False)[:1]
        if "growth" in fact.measure:
            return not set(stated) & {"year", "quarter"} or stated == [
                "quarter" if fact.measure.endswith("qoq") else "year"
            ]
        sessions = re.fullmatch(r"change|change_(\d+)d|ma(\d+)", fact.measure)
        stated = (
            stated
            or [name for *_, name in self._words["bases"] if sessions and not sessions[2] and len(self._figures) == 1][
                :1
            ]
        )
        if sessions and not stated:
            return not sessions[1] or bool(re.search(r"(?i)week|month|周|月", self.unnamed))
        return (
            not sessions
            or stated == [f"{sessions[1] or sessions[2] or 1}d"]
            or (stated == ["1d"] and bool(sessions[2]))
        )

    def _hedge(self, claim: Claim) -> str | None:
        before = self.unnamed[: claim.start]
        trailing = "about" if re.match(r"[多余]|左右", self.unnamed[claim.end :]) else None
        return next((name for name, pattern in vocabulary()["hedges"].items() if pattern.search(before)), trailing)

    def supports(self, claim: Claim, fact: Fact) -> bool:
        unit = fact.unit.removesuffix("/share")
        kinds = {"percent": unit in _PERCENT_UNITS, "times": unit == "times", "bare": unit not in _PERCENT_UNITS}
        if not kinds.get(claim.kind, unit == claim.unit if claim.unit else unit not in (*_PERCENT_UNITS, "times")):
            return False
        typed, true = abs(claim.value), abs(fact.value)
        gap, hedge = (
            true - typed,
            self._hedge(claim) if abs(true - typed) <= max(_HEDGE * 2 * true, claim.round_to) else None,
        )
        close = {
            None: abs(gap) <= claim.precision * (1 + 1e-6),
            "about": abs(gap) <= max(min(claim.round_to, _HEDGE * true), claim.precision * (1 + 1e-6)),
            "over": 0 <= gap <= 2 * _HEDGE * true,
            "under": 0 <= -gap <= 2 * _HEDGE * true,
        }[hedge]
        worded = self.direction(claim.start, claim.end)
        sign_fits = (
            claim.value * fact.value >= 0
            if claim.signed
            else fact.value >= 0 or worded < 0 or "distance" in fact.measure
        )
        return close and sign_fits and self.describes(claim.start, claim.end, fact)

    def is_convention(self, claim: Claim) -> bool:
        """ "RSI is above 70" names a customary threshold, and is no figure."""
        near = self._measures(claim.start, claim.end)
        return (
            claim.kind == "bare"
            and claim.value in (20, 30, 50, 70, 80)
            and bool({"rsi", "kdj"} & set(near))
            and self._hedge(claim) in ("over", "under")
        )

    def is_worked_level(self, claim: Claim, facts: Iterable[Fact]) -> bool:
        """A stop or target given with its distance from the price, when the arithmetic holds."""
        if not {"stop", "target"} & {name for *_, name in self._words["measures"]}:
            return False
        named = self._instruments(claim.start, claim.end)
        prices = [fact.value for fact in facts if fact.measure in ("close", "price") and fact.instrument in named]
        pairs = (
            (level, share)
            for level in self.claims
            for share in self.claims
            if share.kind == "percent" != level.kind and claim in (level, share)
        )
        return any(
            abs(abs(level.value / price - 1) - abs(share.value)) <= min(share.precision, 0.002)
            for level, share in pairs
            for price in prices
        )


def _fits(name: str, fact: Fact) -> bool:
    words = vocabulary()
    if name in words["but_not"] and words["but_not"][name].search(fact.measure):
        return False
    return f"_{name}_" in f"_{fact.measure}_" or bool(
        name in words["also"] and words["also"][name].search(fact.measure)
    )


def _is_named(fact: Fact) -> bool:
    """Whether the vocabulary has a word for its measure."""
    return any(_fits(name, fact) for name in vocabulary()["measures"])


def _covers(when: When, fact: Fact) -> bool:
    try:
        first, *_, last = (
            date.fromisoformat(day[:10]) for day in (*fact.period.split("/"), fact.period.split("/")[-1])
        )
    except ValueError:
        return True
    if when.month:
        ends = (last, first) if "change" in fact.measure else (last,)
        return any(
            (when.year or day.year, when.month, when.day or day.day) == (day.year, day.month, day.day) for day in ends
        )
    months = round((last - first).days / 30.4)
    # A US company's fiscal quarters need not be the calendar's, and its fiscal year is named after its end.
    offbeat = (
        bool(months)
        and fact.instrument is not None
        and market_of(fact.instrument) == "US"
        and (last.month % 3 != 0 or when.fiscal)
    )
    if (
        when.months
        and months
        and when.months != months
        and (when.quarter or fact.unit.isupper())
        and (fact.unit.isupper() or months < 12)
    ):
        return False
    if when.year and when.year != last.year and not (offbeat and when.quarter and when.year == last.year + 1):
        return False
    return not when.quarter or offbeat or when.quarter == (last.month + 2) // 3
