"""All of a workspace's settings, read and checked together."""

from dataclasses import dataclass

from watchdesk.desk.schedule import Job, read_jobs
from watchdesk.market.errors import BadInput
from watchdesk.perception.connectors.base import Connectors, ConnectorSettings
from watchdesk.perception.names import Names
from watchdesk.perception.view import View
from watchdesk.trading.risk import Limits
from watchdesk.workspace import yamlfile
from watchdesk.workspace.files import fingerprint
from watchdesk.workspace.paths import DEFAULTS, SETTINGS_FILES, Workspace
from watchdesk.workspace.settings import Settings


@dataclass(frozen=True)
class Config:
    settings: Settings
    watchlist: tuple[str, ...]
    jobs: dict[str, Job]
    limits: Limits
    connectors: dict[str, ConnectorSettings]


def load_config(workspace: Workspace, view: View) -> Config:
    def own_or_bundled(name: str) -> yamlfile.Document:
        return yamlfile.read(path if (path := workspace.file(name)).exists() else DEFAULTS / name)

    document = yamlfile.read(workspace.file("watchdesk.yaml"))
    settings, names, watchlist = document.validate(Settings), Names(view), []
    for index, text in enumerate(settings.watchlist):
        try:
            watchlist.append(names.resolve(text))
        except BadInput as error:
            raise document.error(["watchlist", index], str(error)) from None
    connectors = own_or_bundled("connectors.yaml").validate(Connectors).connectors
    return Config(
        settings,
        tuple(dict.fromkeys(watchlist)),
        read_jobs(own_or_bundled("schedules.yaml")),
        yamlfile.read(workspace.file("risk.yaml")).validate(Limits),
        {name: connector for name, connector in connectors.items() if connector.enabled},
    )


def config_version(workspace: Workspace) -> object:
    """Differs after any edit."""
    return [fingerprint(workspace.file(name)) for name in SETTINGS_FILES]
