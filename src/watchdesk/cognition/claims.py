"""Finding the figures in a sentence, in English or Chinese, and what each is said to be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

Kind = Literal["percent", "times", "amount", "bare"]
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
_NO_UNIT = r"(?![\d%]|[.,]\d|\s?(?:%|元|点|美元|港元|亿|万|倍|股|yuan|dollars?|points?|shares|[mb]illion))"
# Numbers that name something instead of measuring it.
NOT_A_CLAIM = re.compile(
    "|".join(
        (
            r"\d{4}[-/]\d\d?[-/]\d\d?|\d{1,2}:\d\d|(?<!\d)\d{4,6}\.[A-Z]{2}|https?://\S+",
            r"(?:CSI|S&P|SSE|STAR|Nasdaq|Russell|Fortune|Form|Item|Top|top|page|RSI|MA|EMA|SMA)[ -]?\(\d+\)",
            r"(?:CSI|S&P|SSE|STAR|Nasdaq|Russell|Fortune|Form|Item|Top|top|page)[ -]?\d[\d.]*\b(?!%)",
            r"(?:沪深|中证|上证|标普|科创|纳斯达克|罗素|前)\s?\d+(?![\d.%])|\b\d{1,2}-[KQF]\b|T\+\d|\b\d[GDQH]\d{0,4}\b",
            r"(?<![A-Za-z])(?!(?:CNY|RMB|USD|HKD|PE|PB|ROE|EPS)\d)[A-Za-z]+\d+[A-Za-z]*(?![\d.%])",
            r"\d+[- ](?:trading[- ])?(?:day|week|session|month|quarter|year|hour|minute)s?\b",
            r"\d+\s?(?:个?交易日|个?季度|个月|[年月日周天号](?!元))",
            rf"\b\d{{1,2}}(?:st|nd|rd|th)? {_MONTH}\b|\b{_MONTH}\.? \d{{1,2}}(?:st|nd|rd|th)?\b{_NO_UNIT}",
            rf"(?:\b(?:in|of|since|for|from|fiscal|FY|year|late|early|Q[1-4]|H[12]|{_MONTH}|\d,)\s|^|\()(?:19|20)\d\d\b{_NO_UNIT}",
            r"\b(?:19|20)\d\d(?='s|\s?(?:Q[1-4]|H[12]|财年|年度|年报|revenue|results|net|annual|earnings))",
        )
    )
)
_ENGLISH = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_SPELLED = dict(zip(_ENGLISH, range(1, 20), strict=True))
_SPELLED |= dict(zip("twenty thirty forty fifty sixty seventy eighty ninety".split(), range(20, 100, 10), strict=True))
_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_HANZI = "[零一二三四五六七八九两十百千]+(?:点[零一二三四五六七八九]+)?"
_SCALES = {"万亿": 1e12, "千亿": 1e11, "百亿": 1e10, "亿": 1e8, "千万": 1e7, "百万": 1e6, "万": 1e4, "trillion": 1e12, "billion": 1e9, "million": 1e6}
_SCALES |= {"thousand": 1e3, "tn": 1e12, "bn": 1e9, "mn": 1e6, "t": 1e12, "b": 1e9, "m": 1e6, "k": 1e3}
_CURRENCIES = {"hk$": "HKD", "hkd": "HKD", "港元": "HKD", "港币": "HKD", "hong kong dollars": "HKD", "us$": "USD", "$": "USD", "usd": "USD", "美元": "USD"}
_CURRENCIES |= {"dollars": "USD"} | dict.fromkeys(("cny", "rmb", "¥", "元", "yuan", "人民币"), "CNY")
_PERCENTS = {"%": 0.01, "percent": 0.01, "per cent": 0.01, "percentage points": 0.01, "个百分点": 0.01, "pp": 0.01, "成": 0.1}
_PERCENTS |= dict.fromkeys(("basis points", "bps", "bp", "个基点"), 0.0001)


def _any_of(words: object) -> str:
    ordered = sorted(words, key=len, reverse=True)  # type: ignore[call-overload]
    return "|".join(re.escape(word) + r"(?![a-z])" * word[-1].isascii() * word[-1].isalpha() for word in ordered)


_WORDS = rf"\b(?:{_any_of(_SPELLED)})(?:[- ](?:{_any_of(_ENGLISH[:9])}))?(?=\s(?:per ?cent|[mb]illion|trillion|times|dollars|yuan))"
_NUMBER = re.compile(
    rf"(?P<sign>(?<![\d%A-Za-z])[-−+])?(?:(?P<lead>{_any_of(_CURRENCIES)}|百分之)\s?)?(?P<inner>[-−+](?<![\d%].))?"
    rf"(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?|{_WORDS}|(?<=百分之){_HANZI}|{_HANZI}(?=[万亿][元股美港]|亿|成(?![不本交分])|倍|元(?![旦件器])))"
    rf"\s?(?P<scale>{_any_of(_SCALES)})?\s?(?P<unit>{_any_of([*_CURRENCIES, *_PERCENTS, '倍', 'x', '×', 'times', '股', 'shares', '手', 'lots'])})?",
    re.IGNORECASE,
)
_BREAK = re.compile(r"[;；，、]|,(?!\d)| (?:and|while|but|whereas) ")
_QUARTER_WORDS = {"一": 1, "二": 2, "三": 3, "四": 4, "first": 1, "second": 2, "third": 3, "fourth": 4}


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    value: float  # signed only if a sign was typed
    precision: float  # half of its last digit's place
    round_to: float  # the same, if its trailing zeros are only rounding
    kind: Kind
    unit: str | None  # a currency or "shares"
    signed: bool


def _spelled(text: str) -> str:
    if text[0].isdigit():
        return text.replace(",", "")
    if text.isascii():
        return str(sum(_SPELLED[word] for word in re.split("[- ]", text.lower())))
    whole, _, decimals = text.partition("点")
    total = digit = 0
    for letter in whole:
        total, digit = (total, _DIGITS[letter]) if letter in _DIGITS else (total + (digit or 1) * 10 ** ("十百千".index(letter) + 1), 0)
    return f"{total + digit}.{''.join(str(_DIGITS[letter]) for letter in decimals)}".rstrip(".")


def blank(text: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub(lambda found: "\0" * len(found[0]), text)


def claims(text: str) -> Iterator[Claim]:
    for found in _NUMBER.finditer(blank(text, NOT_A_CLAIM)):
        digits, lead, unit = _spelled(found["number"]), (found["lead"] or "").lower(), (found["unit"] or "").lower()
        percent = _PERCENTS.get(unit) or (0.01 if lead == "百分之" else 0)
        scale = _SCALES.get((found["scale"] or "").lower(), 1) * (percent or 1) * (100 if unit in ("手", "lots") else 1)
        named = "shares" if unit in ("股", "shares", "手", "lots") else _CURRENCIES.get(unit if lead in ("", "$", "百分之") and unit in _CURRENCIES and unit != "dollars" else lead or unit)
        kind: Kind = "percent" if percent else "times" if unit in ("倍", "x", "×", "times") else "amount" if named or found["scale"] else "bare"
        sign, decimals = found["sign"] or found["inner"] or "", digits.partition(".")[2]
        zeros = 0 if decimals else min(len(digits) - len(digits.rstrip("0")), max(len(digits) - 2, 0))
        precision = 0.5 * scale / 10 ** len(decimals)
        value = float(digits) * scale * (-1 if sign in ("-", "−") else 1)
        yield Claim(found.start(), found.start() + len(found[0].rstrip()), value, precision, precision * 10**zeros, kind, named, bool(sign))


@cache
def vocabulary() -> dict[str, dict[str, re.Pattern[str]]]:
    sections = yaml.safe_load((Path(__file__).parent / "claim_words.yaml").read_text(encoding="utf-8"))
    return {name: {key: re.compile(words, re.IGNORECASE) for key, words in section.items()} for name, section in sections.items()}


def spotted(section: str, text: str) -> list[tuple[int, int, str]]:
    """Where a section's words are. One inside a longer one, as "margin" is in "gross margin", does not count."""
    found = [(*match.span(), name) for name, pattern in vocabulary()[section].items() for match in pattern.finditer(text)]
    return sorted(one for one in found if not any(other[0] <= one[0] and one[1] <= other[1] and other[:2] != one[:2] for other in found))


def clause(text: str, start: int, end: int) -> tuple[int, int]:
    breaks = list(_BREAK.finditer(text))
    return max((each.end() for each in breaks if each.end() <= start), default=0), min((each.start() for each in breaks if each.start() >= end), default=len(text))


@dataclass(frozen=True)
class When:
    start: int
    end: int
    year: int | None = None
    month: int | None = None
    day: int | None = None
    quarter: int | None = None
    months: int | None = None  # the period's length
    fiscal: bool = False


_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        rf"(?:{_YEAR}\s?年\s?)?(?P<month>\d\d?)\s?月\s?(?:(?P<day>\d\d?)\s?[日号])?",
        rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?P<month>{_MONTH})\b(?:,? {_YEAR})?",
        rf"\b(?P<month>(?-i:{_MONTH}))\b\.?(?: (?P<day>\d\d?)(?:st|nd|rd|th)?\b{_NO_UNIT})?(?:,? {_YEAR}{_NO_UNIT})?",
        rf"(?:(?:FY ?)?{_YEAR}\s?(?:年|财年)?\s?)?(?:Q(?P<quarter>[1-4])|第?(?P<nth>[一二三四1-4])季[度报])(?: (?:of )?(?:fiscal |FY ?)?(?P<later>20\d\d){_NO_UNIT})?",
        rf"(?P<nth>first|second|third|fourth)[- ]quarter(?: (?:of )?(?:fiscal |FY ?)?{_YEAR})?",
        rf"(?:(?<=[^\d.,$¥])|^){_YEAR}(?:\s?(?:年|财年)|(?<=(?:in|of|FY) ....){_NO_UNIT}|(?<=(?:FY)....)|(?<=(?:for) ....){_NO_UNIT}|(?<=(?:fiscal) ....)|(?<=(?:year) ....)|(?='s| revenue| net| annual))",
    )
]


def times(text: str) -> list[When]:
    """The dates and periods that a sentence names, the most exact reading of each first."""
    found: list[When] = []
    for pattern in _TIMES:
        for match in pattern.finditer(text):
            if any(other.start < match.end() and match.start() < other.end for other in found):
                continue
            parts = {name: value.lower() for name, value in match.groupdict().items() if value}
            year, month, nth = parts.get("year") or parts.get("later"), parts.get("month", ""), parts.get("quarter") or parts.get("nth", "")
            if month == "may" and len(parts) == 1 and not re.search(r"(?:in|of|since) $", text[: match.start()]):
                continue
            number = int(month) if month.isdigit() else _MONTHS.split("|").index(month[:3]) + 1 if month else None
            quarter = int(nth) if nth.isdigit() else _QUARTER_WORDS.get(nth)
            fiscal = bool(re.search("fiscal|FY|财年", text[max(match.start() - 7, 0) : match.end()], re.IGNORECASE))
            cumulative = text[: match.start()].endswith("前") or "前三季" in text[match.start() : match.end() + 3]
            months = None if cumulative or number else 3 if quarter else 12
            found.append(When(*match.span(), int(year) if year else None, number, int(parts["day"]) if "day" in parts else None, quarter, months, fiscal))
    return sorted(found, key=lambda when: when.start)
