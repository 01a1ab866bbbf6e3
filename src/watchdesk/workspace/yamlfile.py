"""Settings files: every scalar is read as typed, and every error names its file and line."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from watchdesk.market.errors import BadInput
from watchdesk.workspace.text import decode

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 20, 100_000
_NULLS = ("", "~", "null", "Null", "NULL")
_MERGE = "<<"

Place = tuple[str | int, ...]


class Strict(BaseModel):
    """Settings that refuse an unknown key and take the default for an empty one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key.lower(), cls.model_fields, n=2, cutoff=0)
                close = difflib.get_close_matches(key.lower(), nearest, cutoff=0.55) or nearest[:1]
                context = {"key": key, "nearest": "' or '".join(close)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'. Did you mean '{nearest}'?", context)
        return {key: value for key, value in data.items() if value is not None}

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


Model = TypeVar("Model", bound=BaseModel)


class Document:
    """Plain data from YAML text, remembering the line of each value."""

    def __init__(self, text: str, name: str, first_line: int = 1) -> None:
        self.name, self._first_line = name, first_line
        self._lines: dict[Place, int] = {}
        self._values = 0
        try:
            root = yaml.compose(text.replace("\xa0", " "), yaml.BaseLoader)  # web pages indent with no-break spaces
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            problem = "a tab; indent with spaces" if "'\\t'" in str(error.problem) else error.problem
            raise BadInput(f"{name}, line {line + first_line}: not valid YAML ({problem}).") from None
        except (yaml.YAMLError, RecursionError):
            raise BadInput(f"{name} holds control characters or is nested too deeply.") from None
        self.data = (self._plain(root, ()) if root else None) or {}

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line)
        self._values += 1
        if len(place) > MAX_DEPTH or self._values > MAX_VALUES:
            raise BadInput(f"{self.name} has over {MAX_DEPTH} levels or {MAX_VALUES:,} values, counting aliases.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key_node, value in node.value:
            key = str(key_node.value)
            self._lines[(*place, key)] = key_node.start_mark.line
            if key in mapping:
                raise self.error((*place, key), "is given twice.")
            mapping[key] = self._plain(value, (*place, key))
        return mapping.pop(_MERGE) | mapping if isinstance(mapping.get(_MERGE), dict) else mapping

    def error(self, place: Sequence[str | int], problem: str) -> BadInput:
        known = next(
            key for size in range(len(place), -1, -1) if (key := tuple(place[:size])) in self._lines or not size
        )
        path = ".".join(part for part in known if isinstance(part, str))
        line = self._lines.get(known, 0) + self._first_line
        return BadInput(f"{self.name}, line {line}: {path + ': ' if path else ''}{problem}")

    def validate(self, model: type[Model], place: tuple[str, ...] = (), data: Any = None) -> Model:
        """Check the document, or `data` taken from `place` in it."""
        try:
            return model.model_validate(self.data if data is None else data)
        except ValidationError as error:
            first = error.errors()[0]
            where = (*place, *first["loc"])
            if first["type"] == "unknown_key":
                where = (*where, first["ctx"]["key"])
            problem = first["msg"].removeprefix("Value error, ")
            if first["type"] == "missing":
                problem = f"'{where[-1]}' is required"
            elif first["type"] in ("model_type", "dict_type"):
                problem = "expected lines of the form 'key: value'"
            raise self.error(where, problem if problem[-1] in ".?" else f"{problem}.") from None


def read(path: Path) -> Document:
    """A missing file is an empty one."""
    if not path.exists():
        return Document("", path.name)
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path.name} is larger than {MAX_BYTES:,} bytes.")
    return Document(decode(path.read_bytes(), path.name), path.name)
