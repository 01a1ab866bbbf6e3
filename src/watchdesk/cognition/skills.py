"""Finding and reading SKILL.md folders. They are read afresh for each run, so a new one needs no restart."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel

from watchdesk.cognition.roles import RoleName
from watchdesk.market.errors import BadInput
from watchdesk.reports.layout import SHARED
from watchdesk.workspace.fields import Lower, Words
from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.text import decode
from watchdesk.workspace.yamlfile import Document

MAX_BYTES = 1_000_000
DATASETS = (
    "indices",
    "holdings",
    "watchlist",
    "news",
    "earnings",
    "calendar",
    "proposals",
    "attribution",
    "mentioned",
    "screen",
    "report",
)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


class Header(BaseModel):
    """Front matter. Keys that other agents use are ignored."""

    name: str = ""
    description: str = ""
    role: Annotated[RoleName, Lower] = "analyst"
    tier: Annotated[Literal["heavy", "light", "none"], Lower] = "heavy"
    data: Words = ()


@dataclass(frozen=True)
class Skill:
    name: str
    path: Path
    header: Header
    body: str = ""
    obstacle: str | None = None

    @property
    def template(self) -> str:
        own = self.path.parent / "templates" / "report.md"
        path = own if own.exists() else SHARED / "default.md"
        return decode(path.read_bytes(), str(path))


def _read(path: Path) -> Skill:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes.")
    text = re.sub(r"\r\n?", "\n", decode(path.read_bytes(), str(path)))
    front = _FRONT_MATTER.match(text)
    if front is None:
        return Skill(path.parent.name, path, Header(), text.strip())
    document = Document(front[1], str(path), first_line=text.count("\n", 0, front.start(1)) + 1)
    given = document.data
    header = document.validate(Header, data={k: v for k, v in given.items() if v} if isinstance(given, dict) else None)
    if unknown := [name for name in header.data if name not in DATASETS]:
        raise document.error(["data"], f"'{unknown[0]}' is not one of {', '.join(DATASETS)}.")
    return Skill(header.name or path.parent.name, path, header, text[front.end() :].strip())


def find_skills(workspace: Workspace) -> dict[str, Skill]:
    """The workspace's own skills, then the bundled ones that it does not replace."""
    skills: dict[str, Skill] = {}
    for folder in workspace.skill_folders:
        for path in sorted(folder.glob("*/SKILL.md")):
            try:
                skill = _read(path)
            except (BadInput, OSError) as error:
                skill = Skill(path.parent.name, path, Header(), obstacle=str(error))
            skills.setdefault(skill.name, skill)
    return skills


def chat_skill() -> Skill:
    return _read(Path(__file__).parent / "prompts" / "chat" / "SKILL.md")
