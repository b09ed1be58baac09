"""Reads one update. Nothing about its shape is taken on trust."""

import re
from typing import Any, TypeVar

from doorstep import clock
from doorstep.channels.contract import Inbound, Sender, Skip, Skipped
from doorstep.text import storable

KINDS = ("message", "callback_query")

# An anonymous admin, someone posting as a channel, and a channel's automatic forward.
_PLACEHOLDERS = {1087968824, 136817688, 777000}
_MEDIA = frozenset(
    {
        *("animation", "audio", "document", "live_photo", "paid_media", "photo", "sticker"),
        *("story", "video", "video_note", "voice", "voice_note"),
        *("checklist", "contact", "dice", "game", "location", "poll", "venue"),
    }
)
# Clients cut a long paste at some space or line end shortly before the limit of 4,096.
_NEARLY_FULL = 3800
_ADDRESSED_COMMAND = re.compile(r"(/\w+)@(\w+)", re.ASCII)
_COMMAND = re.compile(r"/\w", re.ASCII)
_RICH_TEXT_FIELDS = (
    *("label", "summary", "text", "alternative_text", "expression"),
    *("blocks", "items", "cells", "caption", "credit"),
)
_MAX_RICH_DEPTH = 100

T = TypeVar("T")
Json = dict[str, Any]


class _Unreadable(Exception):
    pass


def is_id(value: object) -> bool:
    return type(value) is int and abs(value) < 2**63


def read_update(update: Json, bot_name: str) -> Inbound | Skipped:
    """The update must have an id. Whatever else is wrong with it, this does not raise."""
    update_id = str(update["update_id"])
    try:
        if "message" in update:
            item = _message(update_id, _field(update, "message", dict), bot_name)
        elif "callback_query" in update:
            item = _press(update_id, _field(update, "callback_query", dict))
        else:
            item = Skip.NOT_A_MESSAGE
    except _Unreadable:
        item = Skip.UNREADABLE
    return Skipped(update_id, item) if isinstance(item, Skip) else item


def press_id(update: Json) -> str | None:
    press = update.get("callback_query")
    found = press.get("id") if isinstance(press, dict) else None
    return found if isinstance(found, str) else None


def _message(update_id: str, message: Json, bot_name: str) -> Inbound | Skip:
    chat = _field(message, "chat", dict)
    chat_id, sent_at = str(_number(chat, "id")), _number(message, "date")
    sender = _sender(message)
    if sender is None:
        return Skip.AUTOMATIC
    has_media = not _MEDIA.isdisjoint(message)
    if "text" in message:
        text = _field(message, "text", str)
    elif "rich_message" in message:
        blocks = _field(_field(message, "rich_message", dict), "blocks", list)
        text = _rich_text(blocks, "\n\n", depth=0)
        has_media = has_media or any(isinstance(b, dict) and _MEDIA & b.keys() for b in blocks)
    elif has_media:
        text = _field(message, "caption", str) if "caption" in message else ""
    else:
        return Skip.NOT_A_MESSAGE
    if not has_media and not text.strip():
        return Skip.NOT_A_MESSAGE
    quoted = "forward_origin" in message or "via_bot" in message
    if not quoted and (command := _ADDRESSED_COMMAND.match(text)):
        if command[2].lower() != bot_name.lower():
            return Skip.NOT_A_MESSAGE
        text = command[1] + text[command.end() :]
    return Inbound(
        update_id=update_id,
        sender=sender,
        chat=chat_id,
        address=chat_id,
        sent_at=sent_at,
        text=storable(text),
        direct=_field(chat, "type", str) == "private",
        quoted=quoted,
        has_media=has_media,
        unfinished="media_group_id" in message or ("text" in message and _nearly_full(text)),
    )


def _press(update_id: str, press: Json) -> Inbound | Skip:
    sender = _sender(press)
    if sender is None:
        return Skip.AUTOMATIC
    # A game's button has no data, and a button on an inline result has no chat.
    if "data" not in press or "message" not in press:
        return Skip.NOT_A_MESSAGE
    command = _field(press, "data", str)
    if not _COMMAND.match(command):
        return Skip.NOT_A_MESSAGE
    chat = _field(_field(press, "message", dict), "chat", dict)
    chat_id = str(_number(chat, "id"))
    return Inbound(
        update_id=update_id,
        sender=sender,
        chat=chat_id,
        address=chat_id,
        sent_at=clock.now(),  # a press has no date, but Telegram keeps one for only 150 s
        text=storable(command),
        direct=_field(chat, "type", str) == "private",
    )


def _sender(source: Json) -> Sender | None:
    """None for a bot. Placeholders are marked as bots too, but there are people behind them."""
    user = _field(source, "from", dict)
    user_id = _number(user, "id")
    shared = "sender_chat" in source or user_id in _PLACEHOLDERS
    if user.get("is_bot") and not shared:
        return None
    names = (user.get("first_name"), user.get("last_name"))
    name = " ".join(part for part in names if isinstance(part, str))
    return Sender(str(user_id), storable(name) or None, shared)


def _rich_text(node: object, separator: str, depth: int) -> str:
    """The words of a rich message, with a line for each block and a link's address after it."""
    if depth > _MAX_RICH_DEPTH:
        raise _Unreadable
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        # Only a table has lists in a list: its rows.
        parts = (_rich_text(part, separator and " | ", depth + 1) for part in node)
        return separator.join(parts)
    if not isinstance(node, dict):
        return ""
    parts = (
        _rich_text(node[name], "\n" if name in ("blocks", "items", "cells") else "", depth + 1)
        for name in _RICH_TEXT_FIELDS
        if name in node
    )
    text, url = " ".join(parts), node.get("url")
    return f"{text} ({url})" if isinstance(url, str) and url != text else text


def _nearly_full(text: str) -> bool:
    return len(text.encode("utf-16-le", "surrogatepass")) >= 2 * _NEARLY_FULL


def _field(source: Json, name: str, kind: type[T]) -> T:
    value = source.get(name)
    if not isinstance(value, kind):
        raise _Unreadable
    return value


def _number(source: Json, name: str) -> int:
    if not is_id(source.get(name)):
        raise _Unreadable
    return _field(source, name, int)
