"""Fetches the text of messages whose events hold none, with the messaging contract's tool."""

from dataclasses import replace

from pydantic import BaseModel, ValidationError

from doorstep.channels.contract import Fault, Inbound, Skip, Skipped
from doorstep.channels.mcp.events import MAX_EVENT_BYTES, Id, WithoutText
from doorstep.channels.mcp.faults import Failure
from doorstep.channels.mcp.server import Server, text_of
from doorstep.text import storable

TOOL = "read_messages"
PAGE_SIZE = 50
MAX_PAGES = 40


class _Message(BaseModel):
    id: Id
    text: str | None = None


class _Messages(BaseModel):
    messages: list[_Message] | None
    cursor: str | None = None


async def with_texts(server: Server, waiting: list[WithoutText]) -> list[Inbound | Skipped]:
    """For messages of one conversation and thread. One that is gone goes on without text."""
    wanted = {str(one.message_id) for one in waiting}
    place = {"conversation": waiting[0].conversation, "thread": waiting[0].thread}
    texts: dict[str, str] = {}
    cursor = None
    for _ in range(MAX_PAGES):
        page = await _read(server, place | {"cursor": cursor, "limit": PAGE_SIZE})
        found = {str(message.id): message.text or "" for message in page.messages or []}
        texts |= {message_id: found[message_id] for message_id in wanted & found.keys()}
        if len(texts) == len(wanted) or not (cursor := page.cursor):
            break
    return [_completed(one.message, texts.get(str(one.message_id), "")) for one in waiting]


async def _read(server: Server, arguments: dict[str, Id | None]) -> _Messages:
    given = {name: value for name, value in arguments.items() if value is not None}
    result = await server.call(TOOL, given)
    if result.is_error:
        raise Failure(Fault.SERVER_ERROR, answered=True)
    try:
        if result.structured_content is None:
            return _Messages.model_validate_json(text_of(result))
        return _Messages.model_validate(result.structured_content)
    except ValidationError:
        raise Failure(Fault.BAD_RESPONSE, answered=True) from None


def _completed(message: Inbound, text: str) -> Inbound | Skipped:
    if len(text.encode()) > MAX_EVENT_BYTES:
        return Skipped(message.update_id, Skip.UNREADABLE, "event.too_large")
    return replace(message, text=storable(text))
