"""Turning the bytes of a user's file into text."""

from charset_normalizer import from_bytes

from watchdesk.market.errors import BadInput

_ENCODINGS = ["utf_8", "gb18030", "cp1252", "big5", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def decode(content: bytes, name: str) -> str:
    best = from_bytes(content, cp_isolation=_ENCODINGS, threshold=0.5).best()
    if best is None:
        raise BadInput(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return str(best).removeprefix("\ufeff")
