"""Making a folder a workspace."""

import os
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from watchdesk.market.errors import BadInput
from watchdesk.workspace.files import write_atomically
from watchdesk.workspace.paths import DEFAULTS, SETTINGS_FILES, Workspace
from watchdesk.workspace.settings import Settings
from watchdesk.workspace.text import decode
from watchdesk.workspace.yamlfile import Document


def create_workspace(folder: Path) -> list[str]:
    """Copy in the default files that are missing, and return their names. Nothing is overwritten."""
    bundled = sorted([*DEFAULTS.glob("skills/**/*"), *DEFAULTS.glob("memory/wiki/*.md")])
    files = (path for path in bundled if path.is_file() and path.suffix != ".pyc")
    names = [*SETTINGS_FILES, "memory/MEMORY.md", *(path.relative_to(DEFAULTS).as_posix() for path in files)]
    for name in ("_staging", "outputs", "memory/wiki"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    missing = [name for name in names if not (folder / name).exists()]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(DEFAULTS / name, folder / name)
    return missing


def change_setting(workspace: Workspace, key: str, value: Any) -> None:
    """Rewrite one top-level entry of watchdesk.yaml, and no other line. A mapping is merged into the one there."""
    path = workspace.root / "watchdesk.yaml"
    text = decode(path.read_bytes(), path.name)
    before = Document(text, path.name).data
    if isinstance(value, dict):
        value = (before.get(key) or {}) | value
    style = None if isinstance(value, dict | list) else False
    entry = yaml.safe_dump({key: value}, allow_unicode=True, sort_keys=False, default_flow_style=style).rstrip()
    if key in before and (document := yaml.compose(text, yaml.BaseLoader)):
        name, last = next(pair for pair in document.value if pair[0].value == key)
        while isinstance(last, yaml.CollectionNode) and not last.flow_style:  # its own end takes in the next comments
            last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
        text = text[: name.start_mark.index] + entry + text[last.end_mark.index :]
    else:
        text = f"{text.rstrip()}\n{entry}\n"
    after = Document(text, path.name)
    after.validate(Settings)
    if after.data | {key: None} != before | {key: None}:
        raise BadInput(f"{path.name} is laid out so that {key} has to be changed by hand.")
    write_atomically(path, text)


def ollama_url() -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port."""
    given = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")
    if "://" in given:
        return given.replace("//0.0.0.0", "//127.0.0.1")
    parts = urlsplit(f"//{given}")
    host = "127.0.0.1" if parts.hostname in (None, "0.0.0.0", "::") else parts.hostname
    return f"http://{f'[{host}]' if ':' in str(host) else host}:{parts.port or 11434}"


def ollama_models() -> list[dict[str, Any]]:
    """Settings for each chat model that Ollama has, if it is running."""
    import httpx

    try:
        url = ollama_url()
        names = [each["name"] for each in httpx.get(f"{url}/api/tags", timeout=2, trust_env=False).json()["models"]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return []
    free = {"base_url": f"{url}/v1", "price": {"input": 0, "output": 0}}
    return [{"provider": "openai", "model": name} | free for name in names if "embed" not in name]
