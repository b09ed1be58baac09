"""Markdown as a Telegram message that pings nobody."""

import re
from dataclasses import dataclass
from typing import Any

from telegramify_markdown import MessageEntity, utf16_len

from doorstep.channels.layout import lay_out

_MENTION = re.compile(r"(?<!\w)@[A-Za-z0-9_]{2,}")


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    entities: list[dict[str, Any]]


def render(markdown: str) -> Rendered:
    text, entities = lay_out(markdown, links=True)
    if "@" in text:
        entities += _muted_mentions(text, entities)
    entities.sort(key=lambda entity: (entity.offset, -entity.length))
    return Rendered(text, [entity.to_dict() for entity in entities])


def render_plain(markdown: str, limit: int) -> Rendered:
    """With no entities. As far as they fit, links are spelt out and mentions are broken."""
    spelt_out, shortest = lay_out(markdown, links=False)[0], lay_out(markdown, links=True)[0]
    for text in (spelt_out, shortest):
        muted = _MENTION.sub(lambda found: f"@\u2060{found[0][1:]}", text)
        if utf16_len(muted) <= limit:
            return Rendered(muted, [])
    return Rendered(_MENTION.sub(lambda found: f"＠{found[0][1:]}", shortest), [])


def _muted_mentions(text: str, entities: list[MessageEntity]) -> list[MessageEntity]:
    """Telegram pings any `@name` that it finds, except in code or a link. So make each one code."""
    inert = [entity for entity in entities if entity.type in ("code", "pre", "text_link")]
    muted = []
    for found in _MENTION.finditer(text):
        start, length = utf16_len(text[: found.start()]), len(found[0])
        if not any(e.offset < start + length and start < e.offset + e.length for e in inert):
            muted.append(MessageEntity("code", start, length))
    return muted
