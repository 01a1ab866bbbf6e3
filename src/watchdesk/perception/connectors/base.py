"""connectors.yaml."""

from pydantic import Field

from watchdesk.workspace.yamlfile import Strict


class ConnectorSettings(Strict):
    enabled: bool = True
    folder: str


class Connectors(Strict):
    connectors: dict[str, ConnectorSettings] = Field(default_factory=dict)
