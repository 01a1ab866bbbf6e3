"""Markdown memory. The files are the truth, and the desk only ever appends to them."""

import re
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from watchdesk.workspace.files import append
from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.text import decode

MOST_CHARACTERS = 12_000  # of each kind of memory, in one prompt
PRIVATE = "<!-- private -->"  # ends a line that tells of the holdings
_STAMP = re.compile(r" *<!-- known_at (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d)(?: run \S+)? -->")


class Memory:
    def __init__(self, workspace: Workspace, zone: ZoneInfo, now: datetime) -> None:
        self._workspace, self._now = workspace, now.astimezone(zone)

    def _known(self, path: Path, private: bool) -> str:
        """A file's text without the entries that were written after the clock."""
        if not path.exists():
            return ""
        entries = re.split(r"^(?=## )", decode(path.read_bytes(), path.name), flags=re.MULTILINE)
        stamps = map(_STAMP.search, entries)
        known = (
            text
            for text, at in zip(entries, stamps, strict=True)
            if not at or datetime.fromisoformat(at[1]) <= self._now
        )
        text = "".join(line for line in "".join(known).splitlines(keepends=True) if private or PRIVATE not in line)
        return re.sub(r" *<!--.*?-->", "", text, flags=re.DOTALL).strip()

    def long_term(self, *, private: bool) -> str:
        return self._known(self._workspace.file("memory/MEMORY.md"), private)[:MOST_CHARACTERS]

    def recent(self, first_day: date, *, private: bool) -> str:
        days = map(date.fromordinal, range(first_day.toordinal(), self._now.toordinal() + 1))
        return "\n\n".join(filter(None, (self._known(self._daily(day), private) for day in days)))[-MOST_CHARACTERS:]

    def _daily(self, day: date) -> Path:
        return self._workspace.memory / f"{day}.md"

    def conclude(self, run: str, title: str, lines: list[tuple[str, bool]]) -> None:
        """Once for each run, however often it is retried. Each line says whether it is private."""
        text = "\n".join(f"- {line.replace('<!--', '<!-')} {PRIVATE * private}".rstrip() for line, private in lines)
        path = self._daily(self._now.date())
        existing = path.read_bytes() if path.exists() else b""
        if f" run {run} -->".encode() not in existing:
            heading = "" if existing else f"# {self._now.date()}\n"
            stamp = f"<!-- known_at {self._now.isoformat(timespec='seconds')} run {run} -->"
            append(path, f"{heading}\n## {self._now:%H:%M} {title} {stamp}\n\n{text}\n")
