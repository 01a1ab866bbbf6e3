"""The one parser of symbols. Names such as 宁德时代 are looked up in perception/names.py."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from watchdesk.market.errors import BadInput

Market = Literal["CN", "HK", "US"]
Kind = Literal["stock", "fund", "index"]
Board = Literal["main", "chinext", "star", "beijing", "b"]

MARKETS: tuple[Market, ...] = ("CN", "HK", "US")
CURRENCY: dict[Market, str] = {"CN": "CNY", "HK": "HKD", "US": "USD"}


@dataclass(frozen=True)
class Instrument:
    symbol: str  # canonical: 600519.SH, 00700.HK, BRK.B, ^SPX
    code: str
    exchange: str  # SH, SZ, BJ, HK or US
    market: Market
    kind: Kind = "stock"
    board: Board = "main"

    @property
    def currency(self) -> str:
        if self.board == "b":
            return "USD" if self.exchange == "SH" else "HKD"
        return CURRENCY[self.market]


@dataclass(frozen=True)
class Listing:
    """What undated stock lists say about an instrument. `name` is today's, so it says nothing about past ST status."""

    symbol: str
    name: str | None = None
    name_en: str | None = None
    industry: str | None = None
    listed: str | None = None
    delisted: str | None = None
    lot: int | None = None


INDEX_NAMES = {
    "000001.SH": ("上证指数", "SSE Composite"),
    "000016.SH": ("上证50", "SSE 50"),
    "000300.SH": ("沪深300", "CSI 300"),
    "000688.SH": ("科创50", "STAR 50"),
    "000852.SH": ("中证1000", "CSI 1000"),
    "000905.SH": ("中证500", "CSI 500"),
    "399001.SZ": ("深证成指", "SZSE Component"),
    "399006.SZ": ("创业板指", "ChiNext"),
    "^HSI": ("恒生指数", "Hang Seng"),
    "^HSCE": ("国企指数", "Hang Seng China Enterprises"),
    "^HSTECH": ("恒生科技", "Hang Seng Tech"),
    "^SPX": ("标普500", "S&P 500"),
    "^NDX": ("纳斯达克100", "Nasdaq 100"),
    "^IXIC": ("纳斯达克综指", "Nasdaq Composite"),
    "^DJI": ("道琼斯指数", "Dow Jones"),
    "^RUT": ("罗素2000", "Russell 2000"),
    "^SOX": ("费城半导体", "PHLX Semiconductor"),
    "^VIX": ("VIX恐慌指数", "VIX"),
}
_INDEX_CODES = {symbol[1:]: symbol[1:] for symbol in INDEX_NAMES if symbol[0] == "^"}
_INDEX_CODES |= {"GSPC": "SPX", "INX": "SPX", "HSCEI": "HSCE"}

# A bare code takes the first row that fits, so 000001 is the bank and the index must be written 000001.SH.
_MAINLAND: tuple[tuple[str, str, Kind, Board], ...] = (
    ("000300", "SH", "index", "main"),
    ("60", "SH", "stock", "main"),
    ("68[89]", "SH", "stock", "star"),
    ("900", "SH", "stock", "b"),
    ("58[89]", "SH", "fund", "star"),
    ("5", "SH", "fund", "main"),
    ("00[0-4]", "SZ", "stock", "main"),
    ("30", "SZ", "stock", "chinext"),
    ("20[01]", "SZ", "stock", "b"),
    ("1[568]", "SZ", "fund", "main"),
    ("399", "SZ", "index", "main"),
    ("899", "BJ", "index", "beijing"),
    ("920|43|8[37]", "BJ", "stock", "beijing"),
    ("000", "SH", "index", "main"),
)
_EXCHANGES = {"SS": "SH", "XSHG": "SH", "SSE": "SH", "SHSE": "SH", "XSHE": "SZ", "SZSE": "SZ", "BSE": "BJ"}
_EXCHANGES |= {"HKEX": "HK", "SEHK": "HK", "HKG": "HK", "SH": "SH", "SZ": "SZ", "BJ": "BJ", "HK": "HK"}
_NUMERIC = re.compile(r"(?:([A-Z]+)[.:#_ ]?)?([0-9]{1,6})(?:[._ ]?([A-Z]+))?")
_TICKER = re.compile(
    r"(?:US[.:]|GB_|\$|(?:NASDAQ|NYSE|AMEX|NYSEARCA):)?([A-Z]{1,5})(?:[-./ ]([ABCU]|WS))?(?:\.(?:US|OQ|O|N|AM))?"
)
_INDEX = re.compile(r"(?:\^|\.|_|HK\.?|US\.)?([A-Z]+)(?:\.HK|\.HI|\.GI)?")


@lru_cache(maxsize=65536)
def parse(text: str) -> Instrument:
    typed = unicodedata.normalize("NFKC", text).strip()
    spelling = re.sub(r"^us(?=[A-Z])", "US.", typed).upper()
    if found := _NUMERIC.fullmatch(spelling):
        return _numeric(typed, found[2], {label for label in (found[1], found[3]) if label})
    if (found := _INDEX.fullmatch(spelling)) and (code := _INDEX_CODES.get(found[1])):
        market: Market = "HK" if code.startswith("HS") else "US"
        return Instrument(f"^{code}", code, market, market, "index")
    if found := _TICKER.fullmatch(spelling):
        ticker = ".".join(filter(None, found.groups()))
        return Instrument(ticker, ticker, "US", "US")
    raise _unknown(typed)


def _numeric(typed: str, digits: str, labels: set[str]) -> Instrument:
    exchanges = {_EXCHANGES.get(label, "?") for label in labels}
    if len(exchanges) > 1 or "?" in exchanges:
        raise _unknown(typed)
    exchange = next(iter(exchanges), None)
    if len(digits) == 6:
        for prefix, home, kind, board in _MAINLAND:
            if exchange in (None, home) and re.match(prefix, digits):
                return Instrument(f"{digits}.{home}", digits, home, "CN", kind, board)
        raise BadInput(f"{typed!r} is not a stock, fund or index code of {exchange or 'any mainland exchange'}.")
    if exchange is None and len(digits) < 4:
        raise BadInput(f"{typed!r} is ambiguous. Write {digits:0>5}.HK, or all six digits of a mainland code.")
    if exchange not in (None, "HK") or not int(digits):
        raise _unknown(typed)
    code = digits.zfill(5)
    is_fund = any(low <= int(code) <= high for low, high in ((2800, 2849), (3000, 3199), (3400, 3499), (7200, 7599)))
    return Instrument(f"{code}.HK", code, "HK", "HK", "fund" if is_fund else "stock")


def _unknown(typed: str) -> BadInput:
    return BadInput(f"{typed!r} is not an A-share, Hong Kong or US symbol. Examples: 600519, 00700.HK, NVDA.")


def market_of(symbol: str) -> Market:
    return parse(symbol).market


def price_unit(symbol: str) -> str:
    instrument = parse(symbol)
    return "points" if instrument.kind == "index" else f"{instrument.currency}/share"
