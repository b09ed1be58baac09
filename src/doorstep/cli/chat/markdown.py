"""An agent's Markdown, drawn for a terminal."""

import sys

import typer
from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment, Segments

from doorstep.text import visible

_PARSER = MarkdownIt("js-default")  # Rich's own takes `List<T>` for HTML, and drops it


def print_markdown(text: str) -> None:
    """A pipe gets the Markdown itself."""
    text = visible(text.replace("\r\n", "\n"))
    if not sys.stdout.isatty():
        typer.echo(text)
        return
    # Without hyperlinks, each link shows where it leads.
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(text)
    for block in markdown.parsed:
        for token in block.children or ():
            if token.type == "softbreak":
                token.type = "hardbreak"  # in a chat, a new line is meant
    console = Console()
    # Once more, since parsing decodes `&#x202e;` and the `%1b` in a link.
    drawn = (Segment(visible(part.text), part.style) for part in console.render(markdown))
    console.print(Segments(drawn), crop=False)
