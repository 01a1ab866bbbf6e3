"""Making a folder a workspace."""

import shutil
from pathlib import Path

from watchdesk.workspace.paths import DEFAULTS, SETTINGS_FILES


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
