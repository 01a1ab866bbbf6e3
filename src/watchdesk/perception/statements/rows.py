"""One row of a statement, and which instrument it is about."""

import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from watchdesk.market.errors import BadInput
from watchdesk.market.instrument import Instrument, parse

CURRENCIES = {"USD": "USD", "HKD": "HKD", "CNY": "CNY", "CNH": "CNY", "RMB": "CNY", "人民币": "CNY", "人民幣": "CNY"}
CURRENCIES |= {"美元": "USD", "港币": "HKD", "港幣": "HKD", "港元": "HKD"}
MONEY_FUND = r"(?i)^([A-Z]{3}XX|\w+\*\*)$"
UNKNOWN_VENUE = "is on an exchange that is not covered"

_OPTION = (
    r"\d{6} ?[CP]\d|^(call|put)\b.*\d|\d (call|put)$|\b(call|put) \$?\d[\d.]*$|\d{2}\S* \$?[\d.]+ ?[CP]$|[购沽]\d+月"
)
_UNSUPPORTED = (  # a field, what is searched for in it, and the reason
    ("kind", r"option|^f?opt?$|^(call|put)s?$|期权", "is an option"),
    ("symbol", _OPTION, "is an option"),
    ("name", _OPTION, "is an option"),
    ("strike", r"[1-9]", "is an option"),
    ("kind", r"^(?!.*etf).*(bond|fixed income|\bbills?\b|债)", "is a bond"),
    ("name", r"标准券|^GC\d{3}$|^R-\d{3}$", "is a repo or its collateral"),
    ("kind", r"mutual|^funds$|场外|开放式", "is a mutual fund with no exchange quote"),
    ("symbol", MONEY_FUND, "is a money-market fund"),
    ("symbol", r"^[A-Z]{4}X$", "is a mutual fund with no exchange quote"),
    ("kind", r"forex|^fx|外汇", "is foreign exchange"),
    ("symbol", r"^[A-Z]{3}[./][A-Z]{3}$", "is foreign exchange"),
    ("kind", r"^fut|cfd|^war|crypto|cmdty|^iopt|^fsfop|structured|期货|权证|窝轮", "is not a stock or a listed fund"),
    ("multiplier", r"^(?!1([.,]0*)?$).*[1-9]", "is a derivative"),
    ("symbol", r"^\d{3}[A-Z\d]{5}\d$", "has only a CUSIP, as bonds and retired shares do"),
)
_VENUES = {
    "HK": r"HK|港|hong kong",
    "SH": r"上海|沪|上证|上交|shanghai|^(SH|SSE)",
    "SZ": r"深|shenzhen|^SZ|chinext",
    "": r"北京|北交|京A|股转|A股|科创|创业|美|纳斯达克|纽|^(BJ|BSE|CN|china|USA?|united states|N?MS|XNAS|XNYS|-+|)$"
    r"|nasdaq|nyse|arca|amex|bats|cboe|iex|pink|otc|island|smart|ibkr|dark|edge|byx|bex|memx|pearl|psx|chx",
}


class Unsupported(Exception):
    """Its text is the reason."""


def masked(text: str) -> str:
    """Fit to show: short, printable, and without what may be an account number."""
    return re.sub(r"\b[A-Z]?\d{7,}\b|(X{3,}-?|\.\.\.)\d+", "…", "".join(filter(str.isprintable, text[:200])))[:80]


@dataclass
class Row:
    line: int
    text: dict[str, str]  # by field, for the columns that its table has
    numbers: dict[str, Decimal] = field(default_factory=dict)  # without the blanks; infinite for what is no number
    day: date | None = None

    def __getitem__(self, name: str) -> str:
        return self.text.get(name, "")

    def error(self, cause: str) -> BadInput:
        return BadInput(f"Line {self.line}: {cause}.")

    def number(self, *names: str) -> Decimal | None:
        """The first of these that is not blank."""
        name = next((name for name in names if name in self.numbers), None)
        if name and not (self.numbers[name].is_finite() and abs(self.numbers[name]) < 10**15):
            raise self.error(f"{masked(self[name])!r} is not a number")
        return self.numbers[name] if name else None

    def size(self, *names: str) -> Decimal:
        """Without its sign, and zero for a blank."""
        return abs(self.number(*names) or Decimal(0))

    @property
    def label(self) -> str:
        spellings = map(masked, (self["symbol"].upper(), self["isin"], self["name"]))
        return next((each for each in spellings if each.strip("…")), "the row")

    @property
    def currency(self) -> str:
        spelled = self["currency"].upper().strip(".-")
        return CURRENCIES.get(spelled, spelled)

    def is_priced_like(self, instrument: Instrument) -> bool:
        """Mainland brokers may state the cost of Stock Connect shares in yuan without saying so."""
        if instrument.market == "HK" and (self["shareholder"] or re.search("[沪深]|港股通", self["market"])):
            return False
        return {self.currency, self["cost_currency"]} <= {"", instrument.currency}


def identify(row: Row) -> Instrument:
    for name, pattern, reason in _UNSUPPORTED:
        if row[name] and re.search(pattern, row[name], re.I):
            raise Unsupported(reason)
    if not row["symbol"]:
        raise Unsupported("has no symbol; export a Symbol column" if row["isin"] else "has no symbol")
    venue = next((venue for venue, pattern in _VENUES.items() if re.search(pattern, row["market"], re.I)), None)
    if row.currency not in ("", *CURRENCIES):
        raise Unsupported("trades in a currency that is not covered")
    if venue is None:
        raise Unsupported(UNKNOWN_VENUE)
    instrument = _instrument(row, venue)
    if instrument.kind == "index" or (instrument.market == "US" and (venue or row.currency not in ("", "USD"))):
        raise Unsupported("is not a stock or a listed fund of that market")
    if instrument.market == "HK" and 10_000 <= int(instrument.code) < 80_000:
        raise Unsupported("is a warrant or another structured product")
    return instrument


def _instrument(row: Row, venue: str) -> Instrument:
    code = re.sub(r"^'|\.0+$", "", row["symbol"])
    if code.isdecimal() and venue in ("SH", "SZ") and len(code) != 5:
        code = f"{code:0>6}.{venue}"
    elif code.isdecimal() and len(code) < 6 and (venue == "HK" or row.currency == "HKD"):
        code = f"{code}.HK"
    elif re.fullmatch(r"[1-9]\d{0,2}|[1-4]\d{3}", code):
        raise row.error(f"{code} could be {code:0>5}.HK or {code:0>6} without its zeros. Write it in full")
    try:
        return parse(code)
    except BadInput:
        raise Unsupported("is not an A-share, Hong Kong or US stock or listed fund") from None


def one_level(rows: list[Row]) -> list[Row]:
    """IBKR repeats a position as its lots, and an order as its executions."""
    levels = {row["level"].lower() for row in rows}
    best = next((level for level in ("summary", "order", "trade", "execution", "lot") if level in levels), None)
    return [row for row in rows if best is None or row["level"].lower() in (best, "")]
