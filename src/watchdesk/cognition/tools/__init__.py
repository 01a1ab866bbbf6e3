"""What a model may call. Importing a module here registers its tools."""

from watchdesk.cognition.tools import charts, company, market, memory, options, skills, trading  # noqa: F401
from watchdesk.cognition.tools.registry import offered, run_tools, spec

__all__ = ["offered", "run_tools", "spec"]
