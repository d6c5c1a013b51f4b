"""The manual's links lead somewhere, and its commands name only options that exist."""

import functools
import re
import shlex
import subprocess

import pytest
from harness import RANKGRID
from manual.examples import EXAMPLES, INDEX, PAGES, anchor, tokens_of
from stacks import SOURCE_DIR


@functools.cache
def anchors_of(page):
    tokens = tokens_of(page)
    return {
        anchor(tokens[at + 1].content) for at, t in enumerate(tokens) if t.type == "heading_open"
    }


@functools.cache
def options_of(command):
    text = subprocess.check_output([RANKGRID, command, "--help"], text=True)
    return {name for row in re.findall(r"^  (?:(-.), )?(--[\w-]+)", text, re.M) for name in row}


def inline(page, *kinds):
    return [
        part for token in tokens_of(page) for part in token.children or [] if part.type in kinds
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(SOURCE_DIR)))
def test_links_lead_somewhere_in_the_checkout_and_in_an_installation(page, installed):
    copy = installed.parent.parent / "share/doc/rankgrid" / page.relative_to(SOURCE_DIR)
    for part in inline(page, "link_open", "image"):
        link = part.attrGet("href") or part.attrGet("src")
        if not link.startswith("https://"):
            path, _, section = link.partition("#")
            target = page.parent / (path or page.name)
            assert target.exists() and (not section or section in anchors_of(target)), link
            assert (copy.parent / path).exists(), link


def test_the_index_leads_to_every_page():
    links = {part.attrGet("href") for part in inline(INDEX, "link_open")}
    assert {page.name for page in INDEX.parent.glob("*.md") if page != INDEX} <= links


def test_commands_and_options_exist():
    lines = [part.content for page in PAGES for part in inline(page, "code_inline")]
    lines += [line for example in EXAMPLES.values() for line in example.text.splitlines()]
    calls = [call for line in lines if (call := re.match(r"(?:\$ )?rankgrid ([a-z]+ .*)", line))]
    assert calls
    for call in calls:
        command, *words = shlex.split(call[1].partition(" -- ")[0], comments=True)
        options = {found[1] for word in words if (found := re.match(r"\[?(--?[a-z][\w-]*)", word))}
        assert options <= options_of(command), call[0]
