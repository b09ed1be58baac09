"""Writes one chunk as a mail, in text and in HTML."""

import re
from collections.abc import Sequence
from email.header import Header
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formatdate
from html import escape
from uuid import uuid4

from markdown_it import MarkdownIt
from markdown_it.token import Token

from doorstep import clock
from doorstep.channels.contract import Chunk
from doorstep.channels.email.addresses import domain_of
from doorstep.channels.email.bodies import html_to_text
from doorstep.channels.email.quotes import REPLY_SUBJECT
from doorstep.channels.email.refusals import Refused
from doorstep.channels.email.threads import ReplyAddress, our_message_id

MAX_OWN_SUBJECT_CHARACTERS = 70

_CONTROL = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")


def _image_as_link(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    """Fetching an image would tell its server whatever the agent had put in the address."""
    source = str(tokens[index].attrGet("src"))
    return f'<a href="{escape(source)}">{escape(tokens[index].content or source)}</a>'


_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True})
_MARKDOWN.enable(["table", "strikethrough"]).add_render_rule("image", _image_as_link)


def compose(mailbox: str, reply: ReplyAddress, chunk: Chunk) -> bytes:
    html = _MARKDOWN.render(chunk.markdown)
    try:
        # By way of HTML, the text loses the backslashes that only Markdown needs.
        text = html_to_text(html)
    except Refused:  # nested too deeply
        text = chunk.markdown
    unique = chunk.key or uuid4().hex

    # Not EmailMessage: it would decode a subject a second time, and encode a long Message-ID.
    mail = MIMEMultipart("alternative")
    mail["From"] = mailbox
    mail["To"] = reply.to
    mail["Subject"] = _header(_subject(reply, text))  # type: ignore[assignment]
    mail["Date"] = formatdate(clock.now(), usegmt=True)
    mail["Message-ID"] = our_message_id(reply.thread, unique, domain_of(mailbox))
    if reply.references:
        mail["In-Reply-To"] = reply.references[-1]
        mail["References"] = " ".join(reply.references)
    mail["Auto-Submitted"] = "auto-replied"
    mail["X-Auto-Response-Suppress"] = "All"  # what Exchange heeds
    mail.attach(MIMEText(text, "plain", "utf-8"))
    mail.attach(MIMEText(f"<!doctype html><html><body>\n{html}</body></html>\n", "html", "utf-8"))
    return mail.as_bytes(policy=mail.policy.clone(linesep="\r\n", max_line_length=76))


def _subject(reply: ReplyAddress, text: str) -> str:
    if not reply.thread:
        return text.strip().partition("\n")[0][:MAX_OWN_SUBJECT_CHARACTERS]
    return reply.subject if REPLY_SUBJECT.match(reply.subject) else f"Re: {reply.subject}"


def _header(text: str) -> Header:
    line = _CONTROL.sub(" ", text).strip()
    is_plain = line.isascii() and "=?" not in line
    return Header(line, "us-ascii" if is_plain else "utf-8", header_name="Subject")
