"""Reading the user docs: their examples, code spans, tables, links and anchors."""

import functools
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).resolve().parents[2]
MANUAL = sorted(page.relative_to(CHECKOUT).as_posix() for page in CHECKOUT.glob("docs/**/*.md"))
PAGES = ["README.md", *MANUAL]
USER_PAGES = [page for page in PAGES if page != "docs/internals/developing.md"]
CLAIMED = []  # every Example that a test asks for


class Block(NamedTuple):
    language: str
    text: str

    @property
    def is_example(self):
        """False for a diagram, which has arrows, and for equations, which are mostly relations."""
        if self.language not in ("", "text"):
            return self.language not in ("math", "mermaid")
        lines = self.text.strip().splitlines()
        relations = sum(bool(re.search(" [=≈∝≤≥] ", line)) for line in lines)
        return not re.search("[←→↑↓▶◀▲▼►◄]", self.text) and relations <= len(lines) / 2


class Example(NamedTuple):
    """The one block of a page that holds `marker`. It is looked up when the test runs."""

    page: str
    marker: str

    @property
    def text(self):
        found = [block.text for block in blocks(self.page) if self.marker in block.text]
        assert len(found) == 1, f"{len(found)} blocks of {self.page} hold {self.marker!r}"
        return found[0]

    @property
    def commands(self):
        """Its shell commands. Tests unpack them, so one that is added cannot go unrun."""
        commands, lines = [], ""
        for line in self.text.splitlines(keepends=True):
            if lines or line.partition("#")[0].strip():
                lines += line
                if _is_complete(lines):
                    commands.append(lines)
                    lines = ""
        assert not lines, f"{self.page} has an unfinished command: {lines}"
        return commands


def examples(page, **markers):
    """Claim blocks of a page. Each reaches the test as an Example, in the argument of its name."""
    claimed = [Example(page, marker) for marker in markers.values()]
    CLAIMED.extend(claimed)
    return pytest.mark.parametrize(list(markers), [claimed], ids=[Path(page).stem])


def blocks(page):
    found = [token for token in _tokens(page) if token.type in ("fence", "code_block")]
    return [Block(token.info.strip(), token.content) for token in found]


def spans(page):
    """The inline code of prose and tables."""
    return _code(_inline(page))


def tables(page):
    """Each table as its rows. A row has the code spans of each cell, by the column's heading."""
    found, headings, previous = [], [], None
    for token in _tokens(page):
        if token.type == "table_open":
            found.append([])
            headings = []
        elif previous == "th_open":
            headings.append(token.content or len(headings))
        elif token.type == "td_open" and previous == "tr_open":
            found[-1].append({})
        elif previous == "td_open":
            row = found[-1][-1]
            row[headings[len(row)]] = _code(token.children)
        previous = token.type
    return found


def links(page):
    targets = [token.attrGet("href") or token.attrGet("src") for token in _inline(page)]
    return list(filter(None, targets))


def anchors(page):
    """The anchors that GitHub gives the headings. A repeated heading gets a number."""
    tokens, slugs, found = _tokens(page), [], set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[index + 1].children)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            found.add(f"{slug}-{slugs.count(slug)}" if slug in slugs else slug)
            slugs.append(slug)
    return found


@functools.cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((CHECKOUT / page).read_text("utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def _code(tokens):
    return [token.content for token in tokens if token.type == "code_inline"]


def _is_complete(command):
    """Asks bash, which with -n parses and runs nothing. It warns of an open here-document."""
    check = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True, check=False)
    return not (check.stderr or command.endswith("\\\n"))
