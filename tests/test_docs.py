"""The manual says what the program does: its settings, links and command lines are real."""

import re
import shlex
from pathlib import Path

import click
import msgspec
import pytest

from ospace.agent import Settings
from ospace.console.main import ospace

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^ *```.*?\n(.*?)^ *```|^\n((?: {4}ospace .*?\n)+)", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", CODE_BLOCK.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


def command_lines(page):
    """The arguments of each `ospace` in a code block, also behind a prompt or in a pipeline."""
    for block in map("".join, CODE_BLOCK.findall(read(page))):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^ *(?:\$ )?|[|&;] )(?:\S*/)?ospace (.*)", line):
                yield shlex.split(re.split(r" [|&;<>#]", found[1])[0])


def parse(words):
    """Check a command line as the program would, and run nothing."""
    command, context = ospace, None
    while isinstance(command, click.Group) and not words[0].startswith("-"):
        context = click.Context(command, parent=context)
        _, command, words = command.resolve_command(context, words)
    if words not in (["--help"], ["--version"]):
        Settings().changed(command.make_context("ospace", words, context).params.get("settings", {}))


def commands(group=ospace):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


def test_every_setting_is_listed_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \| \S", read(ROOT / "docs/settings.md"), re.MULTILINE)

    def value(text):
        return None if text == "not set" else msgspec.json.decode(text.replace("`", '"'))

    defaults = {name: None if default == {} else default for name, default in Settings().flat().items()}
    assert {name: value(text) for name, text in rows} == defaults
    assert len(rows) == len(defaults)


def test_every_command_and_option_is_in_the_reference():
    page = ROOT / "docs/commands.md"
    options = [option for command in commands() for option in command.params]
    shown = {option.opts[0] for option in options if isinstance(option, click.Option) and not option.hidden}
    assert not shown - set(re.findall(r"-[\w-]+", read(page)))
    assert not set(ospace.list_commands(None)) - anchors(page)


@each_page
def test_every_link_leads_somewhere(page):
    assert not list(broken_links(page))


@each_page
def test_every_command_line_parses(page):
    for words in command_lines(page):
        parse(words)


def test_these_checks_find_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n[1](#a-b-c) [2](#d) [3](gone.md)\n"
        "```sh\n$ ospace demo --fast\nx | ospace site lst # y\n```\n"
    )
    assert list(broken_links(page)) == ["#d", "gone.md"]
    assert list(command_lines(page)) == [["demo", "--fast"], ["site", "lst"]]
    for words in command_lines(page):
        with pytest.raises(click.UsageError):
            parse(words)
