"""A watched folder: whatever `data import` reads is imported when it appears or changes."""

from pathlib import Path

from watchdesk.market.errors import BadInput
from watchdesk.perception.connectors.base import Connector, ConnectorSettings
from watchdesk.perception.connectors.health import Health
from watchdesk.perception.store import Store
from watchdesk.workspace.files import fingerprint


class FolderSettings(ConnectorSettings):
    folder: str = "inbox"


class Folder(Connector):
    """It answers no query: a file is taken whole, whatever it holds."""

    kinds = {}
    Settings = FolderSettings
    settings: FolderSettings

    @property
    def path(self) -> Path:
        return self.around.root / Path(self.settings.folder).expanduser()

    async def health_check(self) -> Health:
        return "down" if self.path.is_file() else "healthy"

    def import_into(self, store: Store) -> tuple[int, list[str]]:
        """Returns the number of rows stored, and what was wrong with any file. A bad file is reported once."""
        rows, problems = 0, []
        for path in sorted(self.path.glob("[!.~]*")):
            key, version = f"file:{self.name}:{path.name}", str(fingerprint(path))
            if path.is_file() and store.db.recall(key) != version:
                from watchdesk.perception.importing import Hints, read_file

                try:
                    rows += sum(store.put(read_file(path, Hints(now=store.clock.now()), store.db)))
                except BadInput as error:
                    problems.append(str(error))
                store.db.note(key, version)
        return rows, problems
