"""The project's Markdown pages, read as a renderer reads them."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from harness.processes import ROOT


@dataclass
class Block:
    """A fenced block. `terminal` is the one that it is typed into or printed by, if the page says."""

    language: str
    terminal: int | None
    text: str


class Page:
    def __init__(self, path):
        self.path = path
        self.tokens = MarkdownIt().enable("table").parse(path.read_text())

    def __str__(self):
        return str(self.path.relative_to(ROOT))

    def inline(self, *kinds):
        return [child for token in self.tokens for child in token.children or [] if child.type in kinds]

    def blocks(self):
        blocks = []
        for fence in (token for token in self.tokens if token.type == "fence"):
            language, _, terminal = fence.info.partition(" terminal=")
            blocks.append(Block(language, int(terminal) if terminal else None, fence.content))
        return blocks

    def code(self, language):
        return [block.text for block in self.blocks() if block.language == language]

    def code_spans(self):
        return [span.content for span in self.inline("code_inline")]

    def links(self):
        return [link.attrGet("href") or link.attrGet("src") for link in self.inline("link_open", "image")]

    def anchors(self):
        """The headings' ids, as GitHub makes them."""
        headings = [self.tokens[at + 1] for at, token in enumerate(self.tokens) if token.type == "heading_open"]
        texts = ["".join(child.content for child in heading.children) for heading in headings]
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def all_pages():
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]
    return [Page(path) for path in sorted(paths)]


# What differs from one run to the next: times, event ids, UUIDs, and how long the demo took.
VARYING = r"\d{4}-\d\d-\d\d[ T][\d:.]+|evt_[0-9a-f]{32}|[0-9a-f]{8}-[0-9a-f-]{27}|\(\d+ s\)"


def is_shown(shown, printed):
    """Whether a page's block is all that was printed. In the block, a line of `...` stands for any lines."""

    def lines(text):
        return re.sub(VARYING, "*", text).splitlines()

    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(f"{line}\n") for line in lines(shown))
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in lines(printed))))
