"""A broker's export, or a file that the owner typed, as a statement of what an account holds."""

from pathlib import Path
from typing import Literal

from watchdesk.market.errors import BadInput
from watchdesk.market.statement import Statement
from watchdesk.perception.statements.flex import MAX_BYTES, read_flex


def read_statement(path: Path, *, dates: Literal["dmy", "mdy"] | None = None) -> Statement:
    """No message names the file, because brokers put the account number in its name."""
    from watchdesk.perception.statements.sections import read_sections  # pandas stays out of the daemon

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"The file cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"The file is over the limit of {MAX_BYTES // 10**6} MB. Export positions, not a history.")
    if b"<Flex" in content[:2000].replace(b"\0", b""):
        return read_flex(content)
    return read_sections(path, content, dates)
