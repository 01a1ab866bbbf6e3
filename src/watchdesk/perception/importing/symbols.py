"""Which instrument each row is about: from a column, else from the user, else from the title or the file's name."""

import re
from contextlib import suppress

import pandas as pd

from watchdesk.market.errors import BadInput
from watchdesk.market.instrument import INDEX_NAMES, Instrument, Market, parse
from watchdesk.perception.importing import cells
from watchdesk.perception.importing.sheet import Sheet

# Words of file names. They may come before a ticker, and are never taken for one.
_FILLER = re.compile(
    r"(?i)bars?|daily|day|data|stocks?|prices?|quotes?|hist(ory|orical)?|export|download|raw|adj|ohlcv?|eod|kline|test"
    r"|new|old|all|my|copy|file|book|sheet|table|chart|index|etf|fund|csv|tsv|txt|gz|parquet|us|hk|cn|sh|sz|usd|hkd|cny"
    r"|[qhb]fq|ytd|yahoo|yfinance|yf|nasdaq|nyse|xsh[ge]|bats|investing|stooq|tdx|\d+"
)


def _parsed(*spellings: str) -> Instrument | None:
    for spelling in spellings:
        with suppress(BadInput):
            return parse(spelling)
    return None


def _named_in(text: str, *, tickers: bool) -> set[Instrument]:
    """Codes and indices anywhere in the text. A US ticker must be in capitals and come before other words."""
    words, found = re.findall(r"\^?[A-Za-z0-9]+", text), set()
    alone = len(words) == 1 and text.isascii()
    while words:
        word, pair = words.pop(0), None
        is_code = re.fullmatch(r"[A-Za-z]{0,4}\d{4,6}[A-Za-z]{0,2}", word)
        if words and (is_code or words[0].isdigit() or (tickers and word.isupper() and words[0] in ("A", "B"))):
            pair = _parsed(f"{word}.{words[0]}")
        one = _parsed(word)
        is_ticker = tickers and word.isupper() and (alone or len(word) > 1) and not _FILLER.fullmatch(word)
        if pair:
            found.add(pair)
            words.pop(0)
        elif one and word.isdigit():
            # Among other words, a year or a date such as 201912 would pass for a code.
            if (alone and len(word) > 4) or re.fullmatch(r"[0356]\d{5}|920\d{3}|0\d{4}", word):
                found.add(one)
        elif one and (is_code or one.kind == "index" or is_ticker):
            found.add(one)
        tickers = tickers and bool(_FILLER.fullmatch(word) or word.isupper())
    return found


def _of_file(sheet: Sheet) -> set[Instrument]:
    title, stem = (
        sheet.table.title[:2000],
        re.sub(r"(?i)(\.(csv|tsv|txt|xls|parquet|jsonl?|gz))+$", "", sheet.table.name),
    )
    named = _named_in(stem, tickers=stem.isascii())
    titled = _named_in(title, tickers=False) | {
        one for word in re.findall(r"(?i:symbol|ticker)\W+([A-Z][A-Z.-]*)\b", title) if (one := _parsed(word))
    }
    # A title has the bare code, and the name may add its exchange: SH#000001.
    return named | {one for one in titled if one.code not in {each.code for each in named}}


def meant(sheet: Sheet) -> set[Instrument]:
    """What the user, or else the file's name or title, says that it is about."""
    return {parse(sheet.hints.symbol)} if sheet.hints.symbol else _of_file(sheet)


def symbols_of(sheet: Sheet) -> pd.Series:
    """A canonical symbol for every row, or the row is bad."""
    given = parse(sheet.hints.symbol) if sheet.hints.symbol else None
    if "symbol" in sheet.columns:
        symbols = from_column(sheet, meant(sheet))
        sheet.fault(symbols == "", "is not an A-share, Hong Kong or US symbol", "symbol")
        if given and (symbols != given.symbol).any():
            sheet.notes.append(f"The file names its own symbols, so --symbol {given.symbol} was not used.")
        return symbols
    if given is None:
        found = _of_file(sheet)
        if len(found) != 1:
            cause = f"could mean {' or '.join(sorted(one.symbol for one in found))}" if found else "give none"
            raise sheet.error(f"it has no symbol column, and its name and title {cause}. Add --symbol.")
        given = found.pop()
        sheet.notes.append(f"Took the symbol {given.symbol} from the file's name or title.")
    return pd.Series(given.symbol, sheet.cells.index, dtype="str")


def from_column(sheet: Sheet, expected: set[Instrument]) -> pd.Series:
    """Canonical symbols, with "" for what is none. `expected` settles bare codes."""
    spelled = sheet.text("symbol")
    return _canonical(
        sheet, spelled + "\n" + sheet.text("exchange") if "exchange" in sheet.columns else spelled, expected
    )


def listed_in(sheet: Sheet, field: str) -> pd.Series:
    """From cells that hold several symbols. A row comes once for each, or once with "" if it has none."""
    spelled = (
        sheet.any_text(field).str.replace(r"[\[\]'\"]", "", regex=True).str.split(r"[,;|，、]", regex=True).explode()
    )
    spelled = spelled.astype("str").str.strip()
    # BACpB is a preferred share and not BACPB, and a search for Apple is not one for APPLE.
    is_none = spelled.str.contains(r"^\D*[a-z]\D*$" if field == "keyword" else r"^[A-Z]+[pw][A-Z]?$")
    found = _canonical(sheet, spelled.mask(is_none | cells.is_blank(spelled), ""), meant(sheet))
    found = found[found != ""]
    every: pd.Series = pd.concat([found, pd.Series("", sheet.cells.index.difference(found.index), dtype="str")])
    return every.sort_index(kind="stable")


def markets_of(symbols: pd.Series) -> pd.Series:
    return symbols.map({symbol: parse(symbol).market for symbol in symbols.unique() if symbol})


def _canonical(sheet: Sheet, spelled: pd.Series, expected: set[Instrument]) -> pd.Series:
    codes, distinct = pd.factorize(spelled)
    pairs = [(re.sub(r"^'|\.0$", "", cell.partition("\n")[0]), cell.partition("\n")[2]) for cell in distinct]
    whole = [_parsed(code) for code, _ in pairs if not _is_shortened(code)]
    markets: set[Market] = {one.market for one in whole if one and one.market != "US"}
    symbols = [_symbol(code, exchange, markets, expected) for code, exchange in pairs]
    found = pd.Series(pd.array(symbols, dtype="str").take(codes), spelled.index)
    cause = "could be a Hong Kong code or a mainland one that lost its zeros; write it in full, or add --symbol"
    sheet.fault(found.isna(), cause, "symbol")
    return found.fillna("")


def _is_shortened(code: str) -> bool:
    return bool(re.fullmatch(r"[1-9]\d{0,3}", code))


def _symbol(code: str, exchange: str, markets: set[Market], expected: set[Instrument]) -> str | None:
    """None if it could be on two markets."""
    one = None
    if code.isdecimal():
        one = _parsed(f"{code:0>6}.{exchange}", f"{code}.{exchange}") if exchange else None
        one = one or next((each for each in expected if each.code.lstrip("0") == code.lstrip("0")), None)
    if one is None and _is_shortened(code):
        mainland, hong_kong = _parsed(code.zfill(6)), parse(f"{code}.HK")
        if mainland and len(markets) != 1:
            return None
        one = mainland if markets == {"CN"} else hong_kong
    else:
        one = one or _parsed(code)
    return one.symbol if one else ""


def check_index_codes(sheet: Sheet, rows: pd.DataFrame) -> None:
    """A bare 000001 is the bank, but at thousands of points the file is about the index of that number."""
    twins = [symbol.replace("SH", "SZ") for symbol in INDEX_NAMES if symbol.endswith(".SH")]
    lofty = rows[rows["symbol"].isin(twins) & (rows["close"] > 500) & (rows["basis"] != "back")]
    if len(lofty) and not sheet.hints.symbol:
        said = sheet.text("symbol")[lofty.index[0]] or sheet.table.name
        if not re.search(r"(?i)sz|xshe", said):
            stock = lofty["symbol"].iloc[0]
            raise sheet.error(f"{stock[:6]} is a stock and an index. Add --symbol {stock[:6]}.SH or --symbol {stock}.")
