"""Markdown from an agent or a sender, as HTML that can run nothing and load nothing."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LINK_STARTS = ("http://", "https://", "mailto:")


def render(markdown: str) -> str:
    """A long text takes seconds, so call it in a thread."""
    parser = _parser()
    blocks = parser.parse(markdown)
    for block in blocks:
        # The content security policy forbids the inline style that aligns a table's cell.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).replace("text-align:", "align-")
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(parser.renderer.render(blocks, parser.options, {}))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # here, so that starting up does not pay for it

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return url.lower().startswith(_LINK_STARTS)

    parser = Parser("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"]).disable("image")
    parser.render("a")  # its rules are compiled at first use, which two threads must not share
    return parser
