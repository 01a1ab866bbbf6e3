"""Turning the bytes of a user's file into text."""

from charset_normalizer import CharsetMatch, from_bytes

from watchdesk.market.errors import BadInput

_ENCODINGS = ["utf_8", "gb18030", "cp1252", "big5hkscs", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def _doubt(match: CharsetMatch) -> tuple[float, ...]:
    """A few Chinese characters fit several encodings about equally, so near-ties go to the likelier one."""
    return match.encoding != "utf_8", match.chaos // 0.1, -match.coherence, _ENCODINGS.index(match.encoding)


def decode(content: bytes, name: str) -> str:
    best = min(from_bytes(content, cp_isolation=_ENCODINGS, threshold=0.5), key=_doubt, default=None)
    if best is None:
        raise BadInput(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return str(best).removeprefix("\ufeff")
