"""Keys, from .env or the environment, and their removal from any text that leaves the process."""

import io
import os
import re
from collections.abc import Mapping

from dotenv import dotenv_values

from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.text import decode

_SECRET_NAME = re.compile("TOKEN|KEY|SECRET|PASSWORD")
_SHORTEST_SECRET = 8
_known: set[str] = set()


def load_secrets(workspace: Workspace) -> dict[str, str]:
    """The environment, over .env. Workers never call this: they are handed only the keys that they need."""
    path = workspace.file(".env")
    text = decode(path.read_bytes(), ".env") if path.exists() else ""
    stored = dotenv_values(stream=io.StringIO(text), interpolate=False)
    secrets = {name: value for source in (stored, os.environ) for name, value in source.items() if value}
    conceal(secrets)
    return secrets


def conceal(variables: Mapping[str, str]) -> None:
    _known.update(
        value for name, value in variables.items() if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
    )


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, "[secret]")
    return text
