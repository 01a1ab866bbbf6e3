"""A watched folder: whatever `data import` reads is imported when it appears or changes."""

from pathlib import Path

from watchdesk.market.errors import BadInput
from watchdesk.perception.store import Store
from watchdesk.workspace.files import fingerprint


def import_new_files(store: Store, folder: Path) -> tuple[int, list[str]]:
    """Returns the number of rows stored, and what was wrong with any file. A bad file is reported once."""
    rows, problems = 0, []
    for path in sorted(folder.glob("[!.~]*")):
        key, version = f"file:{path.name}", str(fingerprint(path))
        if path.is_file() and store.db.recall(key) != version:
            from watchdesk.perception.importing import Hints, read_file

            try:
                rows += sum(store.put(read_file(path, Hints())))
            except BadInput as error:
                problems.append(str(error))
            store.db.note(key, version)
    return rows, problems
