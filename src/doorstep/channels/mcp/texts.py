"""Fetches the text of messages whose events hold none, with the messaging contract's tool."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from doorstep import clock
from doorstep.channels import dkim
from doorstep.channels.contract import Fault, Inbound, Unreadable
from doorstep.channels.mcp.events import MAX_EVENT_BYTES, UNREADABLE, Id, WithoutText
from doorstep.channels.mcp.faults import Failure
from doorstep.channels.mcp.server import Server, text_of
from doorstep.mcp_client.mending import mended
from doorstep.text import storable

log = logging.getLogger(__name__)

TOOL = "read_messages"
PAGE_SIZE = 50
MAX_LISTED = 2000
PATIENCE_SECONDS = 2 * clock.MINUTE

TOO_LARGE = Unreadable("text.too_large", "That message is too long to read. Send a shorter one.")
UNAVAILABLE = Unreadable("text.unavailable", "I could not fetch that message. Send it again.")

Text = str | Unreadable


class _Messages(BaseModel):
    messages: list[Any] | None
    """Each is checked by itself, so that a bad one costs only itself."""
    cursor: str | None = None


class Texts:
    def __init__(self, server: Server, channels: Collection[str]) -> None:
        self._server = server
        self._channels = channels
        self._failing_since: float | None = None

    async def complete(self, waiting: list[WithoutText]) -> dict[str, Inbound]:
        """The messages by update id. A failure that may pass is raised, for a while."""
        if not (waiting and await self._server.has_tool(TOOL)):
            return {one.message.update_id: one.message for one in waiting}
        wanted: dict[tuple[Id, Id | None], set[str]] = defaultdict(set)
        for one in waiting:
            if self._may_be_believed(one.message):
                wanted[one.conversation, one.thread].add(str(one.message_id))
        found = {place: await self._fetch(*place, ids) for place, ids in wanted.items()}
        self._failing_since = None
        return {
            one.message.update_id: _completed(
                one.message,
                found.get((one.conversation, one.thread), {}).get(str(one.message_id), UNAVAILABLE),
            )
            for one in waiting
        }

    def _may_be_believed(self, message: Inbound) -> bool:
        """The gate decides. This only spares the fetch for those whom it will turn away."""
        channel, sender = message.channel or "", message.sender
        if channel not in self._channels:
            return False
        if sender.dkim is None:
            return not dkim.is_named_for_mail(channel)
        return dkim.vouches_for(sender.dkim, sender.identity)

    async def _fetch(self, conversation: Id, thread: Id | None, ids: set[str]) -> dict[str, Text]:
        texts: dict[str, Text] = {}
        place = {"conversation": conversation, "thread": thread}
        try:
            async for page in self._pages(place, min(len(ids), PAGE_SIZE)):
                texts |= {key: _text(one) for one in page if (key := str(one.get("id"))) in ids}
                if len(texts) == len(ids):
                    break
        except Failure as failure:
            if not (failure.unreadable or self._has_lasted(failure)):
                raise
            log.warning("Some texts of %s can't be fetched: %s", self._server.name, failure.fault)
            return dict.fromkeys(ids, UNREADABLE if failure.unreadable else UNAVAILABLE) | texts
        return texts

    def _has_lasted(self, failure: Failure) -> bool:
        self._failing_since = self._failing_since or clock.now()
        return failure.answered and clock.now() - self._failing_since >= PATIENCE_SECONDS

    async def _pages(
        self, place: dict[str, Id | None], size: int
    ) -> AsyncIterator[list[dict[str, Any]]]:
        """The tool can't name a message, so pages start small, and shrink around a bad one."""
        cursor, listed, largest = None, 0, PAGE_SIZE
        while listed < MAX_LISTED:
            try:
                page = await self._read(place | {"cursor": cursor, "limit": size})
            except Failure as failure:
                if size == 1 or failure.fault not in (Fault.BAD_RESPONSE, Fault.SERVER_ERROR):
                    raise
                size, largest = 1, size // 2
                continue
            yield [one for one in page.messages or [] if isinstance(one, dict)]
            if not (cursor := page.cursor):
                return
            listed, size = listed + size, min(2 * size, largest)

    async def _read(self, arguments: dict[str, Id | None]) -> _Messages:
        given = {name: value for name, value in arguments.items() if value is not None}
        result = await self._server.call(TOOL, given)
        if result.is_error:
            raise Failure(Fault.SERVER_ERROR, answered=True)
        try:
            if result.structured_content is None:
                return _Messages.model_validate_json(mended(text_of(result).encode()))
            return _Messages.model_validate(result.structured_content)
        except ValidationError:
            raise Failure(Fault.BAD_RESPONSE, answered=True, unreadable=True) from None


def _text(listed: dict[str, Any]) -> Text:
    if not isinstance(text := listed.get("text") or "", str):
        return UNREADABLE
    return TOO_LARGE if len(text.encode()) > MAX_EVENT_BYTES else storable(text)


def _completed(message: Inbound, text: Text) -> Inbound:
    if isinstance(text, Unreadable):
        return replace(message, unreadable=text)
    return replace(message, text=text)
