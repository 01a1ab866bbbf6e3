"""Looking column names up in columns.yaml."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@dataclass(frozen=True, order=True)
class Column:
    preference: int
    position: int
    unit: int | None  # as the header states it


@cache
def _table() -> Any:
    return yaml.safe_load((files(__package__) / "columns.yaml").read_bytes())


def key(name: str) -> str:
    return re.sub(r"[^\w%$]|_", "", unicodedata.normalize("NFKC", name).casefold())


@cache
def _names(section: str) -> dict[str, tuple[Any, int]]:
    return {key(name): (what, rank) for what, names in _table()[section].items() for rank, name in enumerate(names)}


def meaning(section: str, word: str) -> Any:
    return _names(section).get(key(word), (None,))[0]


def _identify(name: str, position: int = 0) -> tuple[str, Column] | None:
    fields, units = _names("fields"), _names("units")
    if key(name) in fields:
        field, rank = fields[key(name)]
        return field, Column(rank, position, meaning("implied_units", name))
    found = re.fullmatch(r"([^(\[]+)[(\[](.+)[)\]]|(.+)(%)", unicodedata.normalize("NFKC", name).strip())
    stem, unit = map(key, filter(None, found.groups())) if found else ("?", "?")
    if stem in fields and unit in units:
        return fields[stem][0], Column(fields[stem][1] + 100, position, units[unit][0])
    return None


def is_known(name: str) -> bool:
    return bool(key(name)) and (_identify(name) is not None or key(name) in _names("other_kinds"))


def match(header: list[str]) -> dict[str, list[Column]]:
    """The columns that could hold each field, best first."""
    found: dict[str, list[Column]] = {}
    for field, column in sorted(filter(None, map(_identify, header, range(len(header))))):
        found.setdefault(field, []).append(column)
    return found


def other_kind(header: list[str]) -> str | None:
    marks = _names("other_kinds")
    return next((f"{marks[key(name)][0]}, to judge by {name!r}" for name in header if key(name) in marks), None)


def rule(section: str, description: str) -> list[Any]:
    """What the first pattern that fits says. The last fits everything."""
    return next(list(says) for pattern, *says in _table()[section] if re.search(pattern, description))
