"""One event name with its arguments: when it is due, and what a poll of it brings."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass

from doorstep import clock
from doorstep.channels.contract import Skip, Skipped
from doorstep.channels.mcp import McpSettings, Wanted, texts, wire
from doorstep.channels.mcp.events import Item, WithoutText, digest, read_event, update_id_of
from doorstep.channels.mcp.faults import Failure
from doorstep.channels.mcp.server import Server

log = logging.getLogger(__name__)

PAGE_SIZE = 50
SHORTEST_INTERVAL_SECONDS = 0.1
USUAL_INTERVAL_SECONDS = 5.0
LONGEST_INTERVAL_SECONDS = 300.0
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60.0
TEXT_PATIENCE_SECONDS = clock.HOUR
GAP = "event.gap"


@dataclass(frozen=True, slots=True)
class Haul:
    items: list[Item]
    cursor: str | None
    more: bool


def key_of(wanted: Wanted) -> str:
    return f"{wanted.name}?{digest(wanted.arguments)[:12]}" if wanted.arguments else wanted.name


class Subscription:
    def __init__(self, server: Server, wanted: Wanted, settings: McpSettings) -> None:
        self.key = key_of(wanted)
        self.due = 0.0
        """On the monotonic clock."""
        self.failure: Failure | None = None
        """What its latest poll ended in."""
        self._server = server
        self._wanted = wanted
        self._settings = settings
        self._pause = FIRST_PAUSE_SECONDS
        self._texts_failing_since: float | None = None

    async def poll(self, cursor: str | None) -> Haul | None:
        """None after a failure, which leaves the cursor where it was."""
        try:
            page = await self._page(cursor)
            items = await self._items(page, cursor)
        except Failure as failure:
            if self._pause == FIRST_PAUSE_SECONDS:
                log.warning("Polling %s of %s: %s", self.key, self._server.name, failure)
            self.failure, self.due = (
                failure,
                time.monotonic() + max(self._pause, failure.retry_after),
            )
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
            return None
        self.failure, self._pause = None, FIRST_PAUSE_SECONDS
        # A server that claims more and does not move on would be polled without a pause.
        more = page.has_more and page.cursor not in (None, cursor)
        self.due = time.monotonic() + (0 if more else _interval(page))
        return Haul(items, cursor if page.cursor is None else page.cursor, more)

    async def _page(self, cursor: str | None) -> wire.Page:
        """An event that the SDK can't parse takes its whole answer with it, the cursor too.

        So events are then taken one at a time, and the only way past that one is to start from now.
        """
        for size in (PAGE_SIZE, 1):
            try:
                return await self._ask(cursor, size)
            except Failure as failure:
                if not failure.unreadable:
                    raise
        return (await self._ask(None, 1)).model_copy(update={"truncated": True})

    async def _ask(self, cursor: str | None, size: int) -> wire.Page:
        name, arguments = self._wanted.name, self._wanted.arguments
        return await self._server.poll(
            wire.Poll(name=name, arguments=arguments, cursor=cursor, max_events=size)
        )

    async def _items(self, page: wire.Page, cursor: str | None) -> list[Item]:
        read = [
            read_event(
                raw,
                update_id_of(self.key, raw, [cursor, number]),
                self._wanted.name,
                self._settings,
            )
            for number, raw in enumerate(page.events or [])
        ]
        fetched = await self._texts([one for one in read if isinstance(one, WithoutText)])
        items = [
            fetched.get(one.message.update_id, one.message) if isinstance(one, WithoutText) else one
            for one in read
        ]
        if page.truncated:
            log.warning("A gap in %s of %s: events were lost", self.key, self._server.name)
            gap_id = f"{self.key} gap {digest([cursor, page.cursor])}"
            items.insert(0, Skipped(gap_id, Skip.UNREADABLE, GAP))
        return items

    async def _texts(self, waiting: list[WithoutText]) -> dict[str, Item]:
        """A failed fetch fails the poll, until one conversation has held up the rest too long."""
        if not (waiting and await self._server.has_tool(texts.TOOL)):
            return {}
        by_place = defaultdict(list)
        for one in waiting:
            by_place[one.conversation, one.thread].append(one)
        fetched: dict[str, Item] = {}
        for group in by_place.values():
            try:
                fetched |= {
                    one.update_id: one for one in await texts.with_texts(self._server, group)
                }
            except Failure as failure:
                since = self._texts_failing_since = self._texts_failing_since or clock.now()
                if not failure.answered or clock.now() - since < TEXT_PATIENCE_SECONDS:
                    raise
                log.warning("Some messages of %s go on without their text", self._server.name)
        self._texts_failing_since = None
        return fetched


def _interval(page: wire.Page) -> float:
    asked = USUAL_INTERVAL_SECONDS if page.next_poll_ms is None else page.next_poll_ms / 1000
    return min(max(asked, SHORTEST_INTERVAL_SECONDS), LONGEST_INTERVAL_SECONDS)
