"""What a model may call. Importing a module here registers its tools."""

from watchdesk.cognition.tools import (  # noqa: F401
    charts,
    company,
    files,
    market,
    memory,
    options,
    reports,
    skills,
    team,
    trading,
)
from watchdesk.cognition.tools.registry import offered, run_tools, spec

__all__ = ["offered", "run_tools", "spec"]
