"""The code blocks of the manual, fenced or indented."""

import re
from collections import Counter
from dataclasses import dataclass

from markdown_it import MarkdownIt
from stacks import SOURCE_DIR

INDEX = SOURCE_DIR / "docs/README.md"
PAGES = [
    SOURCE_DIR / "README.md",
    SOURCE_DIR / "CONTRIBUTING.md",
    *sorted(INDEX.parent.glob("*.md")),
]


@dataclass(frozen=True)
class Example:
    # None for an indented block, which quotes a message or draws something.
    language: str | None
    text: str

    @property
    def commands(self):
        """Each command, with the output that is shown after it."""
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [(line, "") for line in text.splitlines()]
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def examples_of(page):
    """Names each by its page, its heading and its number under that, as in `ci.md#shards 1`."""
    tokens, counts = tokens_of(page), Counter()
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            section = f"{page.name}#{anchor(tokens[at + 1].content)}"
        elif token.type in ("fence", "code_block"):
            counts[section] += 1
            language = token.info if token.type == "fence" else None
            yield f"{section} {counts[section]}", Example(language, token.content)


EXAMPLES = dict(named for page in PAGES for named in examples_of(page))
