"""The docs' settings load, their commands parse, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from watchdesk.interfaces.cli import _shared_options_first, app
from watchdesk.trading.limits import Limits
from watchdesk.workspace.yamlfile import Document

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCKS = [block for text in PAGES.values() for block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)]
LINES = [line for _, text in BLOCKS for line in re.findall(r"(?m)^(?:\.venv/bin/)?watchdesk (.*)", text)]
PROGRAM = typer.main.get_command(app)


@pytest.mark.parametrize("text", [text for kind, text in BLOCKS if kind == "yaml"], ids=lambda text: text.split()[0])
def test_each_yaml_block_loads(bench, text):
    first = next(iter(Document(text, "the block").data))
    files = {"jobs": "schedules", "connectors": "connectors"} | dict.fromkeys(Limits.model_fields, "risk")
    before = bench.hub().config
    bench.write(f"{files.get(first, 'watchdesk')}.yaml", text)
    assert bench.hub().config != before or files.get(first) == "risk"  # the limits shown may be the defaults


@pytest.mark.parametrize("line", [line for line in LINES if "[" not in line])
def test_each_command_parses(line):
    command, words = PROGRAM, _shared_options_first(shlex.split(line, comments=True))
    while hasattr(command, "commands") and (name := next((word for word in words if word in command.commands), None)):
        command, words = command.commands[name], words[words.index(name) + 1 :]
    assert command is not PROGRAM
    assert not command.make_context("watchdesk", words).args


def test_the_command_tables_and_the_prose_name_real_commands():
    prose = [name for text in PAGES.values() for name in re.findall(r"`watchdesk ([a-z]+)", text)]
    table = re.findall(r"(?m)^\| `([a-z]+)", PAGES[ROOT / "docs/commands.md"])
    assert table and {*prose, *table} <= set(PROGRAM.commands)


def test_each_link_leads_to_a_file():
    links = [page.parent / link for page, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]+\.md)", text)]
    assert links and [link for link in links if not link.exists()] == []
