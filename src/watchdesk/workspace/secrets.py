"""Keys, from .env or the environment, and their removal from any text that leaves the process."""

import io
import os
import re
from collections.abc import Iterable

from dotenv import dotenv_values

from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.text import decode

_SECRET_NAME = re.compile("(TOKEN|KEY|KEY_ID|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 8
_known: set[str] = set()


def load_secrets(workspace: Workspace) -> dict[str, str]:
    """The environment, over .env. Workers never call this: they are handed only the keys that they need."""
    path = workspace.file(".env")
    text = decode(path.read_bytes(), ".env") if path.exists() else ""
    stored = dotenv_values(stream=io.StringIO(text), interpolate=False)
    secrets = {name: value for source in (stored, os.environ) for name, value in source.items() if value}
    conceal(value for name, value in secrets.items() if _SECRET_NAME.search(name))
    return secrets


def conceal(values: Iterable[str]) -> None:
    _known.update(value for value in values if len(value) >= _SHORTEST_SECRET)


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, "[secret]")
    return text
