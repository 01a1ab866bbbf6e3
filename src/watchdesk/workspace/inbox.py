"""`_staging/inbox/`: the owner's files, dropped there or sent to the bot. None is ever deleted or overwritten."""

import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from watchdesk.workspace.files import write_atomically
from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.staging import digest

JOB = "read-inbox"
_SENT, _NOTE = ".sent", ".note.json"
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp")


class Note(BaseModel):
    """What came with a file that was sent to the bot."""

    caption: str = ""
    forwarded: bool = False


def folder(workspace: Workspace) -> Path:
    return workspace.staging / "inbox"


def receive(inbox: Path, key: str, name: str, content: bytes, note: Note) -> None:
    """The note goes first, so that a forwarded file is never seen without it."""
    place = inbox / _SENT / digest(key)
    write_atomically(place / _NOTE, note.model_dump_json())
    stem, dot, suffix = re.sub(r"[^\w.]+", "-", name).strip(".-").rpartition(".")
    write_atomically(place / (f"{stem[:50]}{dot}{suffix[:12]}" or "file"), content)


def was_sent(path: Path) -> bool:
    return path.parent.parent.name == _SENT


def note_of(path: Path) -> Note:
    return Note.model_validate_json(path.with_name(_NOTE).read_bytes()) if was_sent(path) else Note()


def waiting(inbox: Path) -> list[Path]:
    dropped = (path for path in inbox.glob("*") if path.suffix.lower() not in _UNFINISHED)
    paths = sorted([*dropped, *inbox.glob(f"{_SENT}/*/*")])
    return [path for path in paths if path.is_file() and not path.name.startswith((".", "~$"))]


def put_away(path: Path, place: Path) -> None:
    place.mkdir(parents=True, exist_ok=True)
    path.rename(place / path.name)
    if was_sent(path):
        with suppress(OSError):
            path.with_name(_NOTE).rename(place / _NOTE)
            path.parent.rmdir()
