"""From a skill's template to a report's blocks. docs/skills.md describes what a template may write."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateError, TemplateSyntaxError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from watchdesk.market.errors import DeskError
from watchdesk.market.fact import Fact
from watchdesk.market.report import CITATION, Block

PRIVATE = "\x01"  # anywhere in a line, keeps it from the publisher
_VALUE = "\x02"  # starts each inserted value, so that no value can pass for a line's mark
_MARKS = {"# ": "title", "## ": "heading", "- ": "item", "| ": "row", "> ": "note"}
SHARED = Path(__file__).parent / "templates"


def _one_line(value: Any) -> Any:
    return value if isinstance(value, Undefined) else _VALUE + re.sub(r"\s", " ", str("–" if value is None else value))


_environment = ImmutableSandboxedEnvironment(
    loader=FileSystemLoader(SHARED), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_one_line
)


@lru_cache(maxsize=64)
def compile_template(source: str) -> Template:
    return _environment.from_string(source)


def warm_up() -> None:
    for name in _environment.list_templates():
        _environment.get_template(name)


def lay_out(source: str, values: Mapping[str, Any], facts: Mapping[str, Fact]) -> list[Block]:
    try:
        text = compile_template(source).render(values, private=PRIVATE)
    except TemplateSyntaxError as error:
        raise DeskError(f"The skill's template has an error on line {error.lineno}: {error.message}") from None
    except TemplateError as error:
        raise DeskError(f"The skill's template failed: {error}") from None
    return list(_blocks(text, facts))


def _blocks(text: str, facts: Mapping[str, Fact]) -> Iterator[Block]:
    detail = False
    for line in filter(None, (line.strip(" \r") for line in text.split("\n"))):
        if line == "---":
            detail = True
            continue
        mark = next((mark for mark in _MARKS if line.startswith(mark)), "")
        body = line.removeprefix(mark)
        if mark == "| ":
            body = body.replace(f" | {_VALUE}", "\t")
        private = PRIVATE in body or any(key in facts and facts[key].private for key, _ in CITATION.findall(body))
        if body := re.sub(" +", " ", body.replace(PRIVATE, "").replace(_VALUE, "")).strip():
            yield Block.model_validate(
                {"kind": _MARKS.get(mark, "text"), "text": body, "private": private, "detail": detail}
            )
