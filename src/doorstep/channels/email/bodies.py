"""The text of a mail's MIME parts, and whether anything is attached."""

from collections.abc import Iterator
from dataclasses import dataclass
from email.feedparser import BytesFeedParser
from email.message import Message
from itertools import count
from typing import Any, cast

import html_to_markdown
import webencodings

from doorstep.channels.email.headers import RawMail
from doorstep.channels.email.refusals import Refusal, Refused
from doorstep.text import storable

MAX_PARTS = 200
MAX_DEPTH = 12
MAX_PART_HEADER_CHARACTERS = 1500
MAX_TEXT_BYTES = 1_000_000
MAX_LOGO_BYTES = 64_000
PIECE_BYTES = 64 * 1024

_TEXT = ("text/plain", "text/html")
_ENVELOPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# What a mail program adds to every mail by itself.
_TRIMMINGS = (
    *("application/pkcs7-signature", "application/x-pkcs7-signature"),
    *("application/pgp-signature", "application/pgp-keys", "text/vcard", "text/x-vcard"),
)
_HTML_OPTIONS = html_to_markdown.ConversionOptions(
    extract_metadata=False,
    skip_images=True,
    strip_tags=["b", "strong"],  # asterisks would hide a quoted header, or a command
    compact_tables=True,
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


@dataclass(frozen=True, slots=True)
class Body:
    text: str
    has_media: bool


class _Part(Message):
    """Stops the parser at the limits, before it has done the work."""

    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > MAX_DEPTH:
            raise Refused(Refusal.TOO_COMPLEX)
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        if name.lower().startswith("content-"):
            super().set_raw(name, value[:MAX_PART_HEADER_CHARACTERS])

    @property
    def parts(self) -> list["_Part"]:
        is_container = self.get_content_maintype() == "multipart" and self.is_multipart()
        return cast("list[_Part]", self.get_payload()) if is_container else []

    @property
    def content(self) -> bytes:
        return cast("bytes | None", self.get_payload(decode=True)) or b""

    @property
    def is_text(self) -> bool:
        is_file = self.get_content_disposition() == "attachment" or self.get_filename()
        return self.get_content_type() in _TEXT and not is_file


def read_body(mail: RawMail) -> Body:
    root = _parse(mail)
    if root.get_content_type() in _ENVELOPES:
        raise Refused(Refusal.ENCRYPTED)
    if root.get_content_maintype() == "multipart" and not root.parts:
        raise Refused(Refusal.MALFORMED)
    shown = list(_shown(root))
    if sum(len(part.content) for part in shown) > MAX_TEXT_BYTES:
        raise Refused(Refusal.TOO_COMPLEX)
    text = "\n\n".join(filter(None, (_text(part).strip("\n") for part in shown)))
    if len(text) > MAX_TEXT_BYTES:  # a little HTML can make a vast table
        raise Refused(Refusal.TOO_COMPLEX)
    return Body(storable(text), _has_attachment(root))


def html_to_text(html: str) -> str:
    converted = html_to_markdown.convert(html, _HTML_OPTIONS)
    if any(
        one.kind == html_to_markdown.WarningKind.DEPTH_LIMIT_EXCEEDED for one in converted.warnings
    ):
        raise Refused(Refusal.TOO_COMPLEX)  # what lies deeper was left out
    return converted.content or ""


def _parse(mail: RawMail) -> _Part:
    made = count()

    def new_part() -> _Part:
        if next(made) > MAX_PARTS:
            raise Refused(Refusal.TOO_COMPLEX)
        return _Part()

    parser = BytesFeedParser(new_part)
    parser.feed(b"".join(name + b":" + value for name, value in mail.fields) + b"\r\n")
    for start in range(0, len(mail.body), PIECE_BYTES):  # so that other threads get their turn
        parser.feed(mail.body[start : start + PIECE_BYTES])
    return parser.close()


def _shown(part: _Part) -> Iterator[_Part]:
    """Of alternatives, the first that is not blank, which is the plainest."""
    if part.is_text and part.content.strip():
        yield part
    for child in part.parts:
        found = list(_shown(child))
        yield from found
        if found and part.get_content_subtype() in ("alternative", "related"):
            return


def _text(part: _Part) -> str:
    # Scripts label UTF-8 as ASCII, which is a subset of it, or as `unknown-8bit`.
    label = part.get_content_charset("utf-8").replace("us-ascii", "utf-8")
    decoded: str = webencodings.decode(part.content, webencodings.lookup(label) or "utf-8")[0]
    text = html_to_text(decoded) if part.get_content_subtype() == "html" else decoded
    return text.replace("\r\n", "\n")


def _has_attachment(part: _Part, embedded: bool = False) -> bool:
    if part.parts:
        embedded = embedded or part.get_content_subtype() == "related"
        return any(_has_attachment(child, embedded) for child in part.parts)
    if part.is_text or part.get_content_type() in _TRIMMINGS:
        return False
    embedded = embedded or ("content-id" in part and part.get_content_disposition() != "attachment")
    is_picture = embedded and part.get_content_maintype() == "image"
    return not (is_picture and len(part.content) <= MAX_LOGO_BYTES)
