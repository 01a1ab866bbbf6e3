"""From what a person typed, a symbol in any spelling or a name, to one instrument."""

import re
import unicodedata
from functools import cached_property

from watchdesk.market.errors import BadInput
from watchdesk.market.instrument import parse
from watchdesk.market.report import Language
from watchdesk.perception.view import View

_LEGAL_FORM = re.compile(
    r"[\s,.]+(co|ltd|limited|inc|incorporated|corp|corporation|company|plc)\b\.?|\s*\([^)]*\)", re.IGNORECASE
)
_STATUS_MARK = re.compile(r"^(S?\*?ST|XD|XR|DR)(?=[^\x00-\x7f])")
_LONGEST_ENGLISH_NAME = 28


def short_name(name: str) -> str:
    """Without its legal form, or a mark that held only on the day the list was made."""
    return _STATUS_MARK.sub("", _LEGAL_FORM.sub("", unicodedata.normalize("NFKC", name).replace(".L", ". L"))).strip(
        " ,."
    )


def display_name(view: View, symbol: str, language: Language) -> str | None:
    listing = view.listing(symbol)
    local, english = (short_name(name) if name else None for name in (listing.name, listing.name_en))
    if language == "en" and english:
        words = english.split()
        while len(words) > 2 and (
            len(" ".join(words)) > _LONGEST_ENGLISH_NAME or words[-1].lower() in ("of", "and", "&")
        ):
            words.pop()
        return " ".join(words)
    name = local or english
    return f"ST {name}" if name and view.is_st(symbol) else name


def _key(name: str) -> str:
    return re.sub(r"\W+", "", short_name(name).casefold())


class Names:
    def __init__(self, view: View) -> None:
        self._view = view

    @cached_property
    def _symbols(self) -> dict[str, set[str]]:
        index: dict[str, set[str]] = {}
        for symbol, *names in self._view.names():
            for name in filter(None, names):
                index.setdefault(_key(name), set()).add(symbol)
        return index

    def resolve(self, text: str) -> str:
        try:
            return parse(text).symbol
        except BadInput:
            matches = sorted(self._symbols.get(_key(text), ()))
            if not matches:
                raise
        if len(matches) > 1:
            raise BadInput(f"{text!r} is ambiguous. Write one of: {', '.join(matches)}.")
        return matches[0]
