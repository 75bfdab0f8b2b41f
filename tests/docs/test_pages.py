"""No example is left untested, and the commands, options and links in the prose exist."""

import importlib
import json
import re
import socket
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs import pages
from tests.docs.pages import CHECKOUT, MANUAL, PAGES, USER_PAGES, Block
from tests.docs.sandbox import Sandbox
from tests.support.servers import HOST

# Starts each program, but in place of running a command it lists the options of them all.
LIST_OPTIONS = """
import json, sys, typer.core
from importlib.metadata import entry_points

def note(command, name):
    found[name] = ["--help", *(o for p in command.params for o in p.opts + p.secondary_opts)]
    for word, subcommand in getattr(command, "commands", {}).items():
        note(subcommand, f"{name} {word}")

found = {}
typer.core.TyperGroup.main = lambda command, *_, **__: note(command, program)
for program in ("radiofix", "radiofix-agent"):
    entry_points(group="console_scripts")[program].load()()
json.dump(found, sys.stdout)
"""


def test_every_example_is_claimed_by_a_test():
    for file in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"tests.docs.{file.stem}")
    unclaimed = [
        f"{page}:\n{block.text}"
        for page in USER_PAGES
        for block in pages.blocks(page)
        if block.is_example
        and not any(claim.page == page and claim.marker in block.text for claim in pages.CLAIMED)
    ]
    assert not unclaimed, "run these in a test, with @examples:\n\n" + "\n".join(unclaimed)


@pytest.mark.parametrize(
    ("language", "text", "is_example"),
    [
        ("math", "x^2", False),
        ("", "agents ──▶ broker", False),
        ("text", "dx = v dt\nz = x + e", False),
        ("", "radiofix watch", True),
        ("text", "3 scans, 2 places\nk = 6", True),
        ("python", "x = 1", True),
        ("yaml", "a: → b", True),
    ],
)
def test_only_diagrams_and_equations_need_no_test(language, text, is_example):
    assert Block(language, text).is_example == is_example


def test_the_sandbox_refuses_a_server_that_it_was_not_given(sandbox):
    with socket.create_server((HOST, 0)) as other:
        program = f"import socket; socket.create_connection({other.getsockname()})"
        job = sandbox.start(sandbox.python(program))
        assert job.wait() == 1
    assert "outside the sandbox" in job.stderr


def test_inline_commands_options_and_variables_exist(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        options = json.loads(sandbox.run(sandbox.python(LIST_OPTIONS)).stdout)
    spans = [(page, span) for page in USER_PAGES for span in pages.spans(page)]
    assert not [(page, span, word) for page, span in spans for word in unknown(span, options)]
    assert unknown("radiofix model shove", options) == ["shove"]
    assert unknown("up --lan --track", options) == ["--track"]
    assert unknown("--lan --wan", options) == ["--wan"]
    assert unknown("RADIOFIX_SHOP", options) == ["--shop"]


def unknown(span, options):
    """The words of a code span that the parser lacks. A lone option may be of any command."""
    first, *rest = words = span.split() or [""]
    used = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", span)
    if variable := re.match(r"RADIOFIX_([A-Z_]+)", span):
        used = [f"--{variable[1].lower().replace('_', '-')}"]
    if variable or first.startswith("-"):
        return [word for word in used if not any(word in own for own in options.values())]
    if used and f"radiofix {first}" in options:
        first, rest = "radiofix", words
    if first not in options:
        return []
    command = first
    while rest and f"{command} {rest[0]}" in options:
        command += f" {rest.pop(0)}"
    is_group = any(name.startswith(f"{command} ") for name in options)
    if is_group and rest and re.match("[a-z]", rest[0]):
        return rest[:1]
    return [word for word in used if word not in options[command]]


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_relative_links_and_anchors_resolve(page):
    for link in map(urlsplit, pages.links(page)):
        if not link.scheme:
            target = (CHECKOUT / page).parent / unquote(link.path) if link.path else CHECKOUT / page
            assert target.exists(), link.geturl()
            if link.fragment:
                assert unquote(link.fragment) in pages.anchors(target), link.geturl()


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= set(pages.links("README.md"))
