"""The queue behind getUpdates."""

import asyncio
import time
from collections import deque
from itertools import chain, islice
from typing import Any

MAX_LIMIT = 100
MAX_WAIT_S = 50
MAX_OFFSET_AHEAD = 10
ONLY_ON_REQUEST = {"chat_member", "message_reaction", "message_reaction_count"}

Update = dict[str, Any]


class Interrupted(Exception):
    """A waiting poll was ended by another request, which the message names."""


class UpdateQueue:
    def __init__(self) -> None:
        self.pending: deque[Update] = deque()
        self.polled = asyncio.Event()
        self.dropped = 0
        self.allowed: list[str] = []
        self.next_id = 1001
        # Telegram always does this. Here it is off unless asked for, as it makes the shape of
        # a batch depend on how fast a test runs.
        self.throttle_repeats = False
        self._again: list[Update] = []
        self._last_poll: tuple[int | None, float] = (None, 0.0)
        self._waiter: asyncio.Future[str | None] | None = None

    def put(self, body: Update) -> Update:
        update = {"update_id": self.next_id, **body}
        self.next_id += 1
        self.pending.append(update)
        self._wake()
        return update

    def put_if_allowed(self, kind: str, content: Update) -> Update:
        allowed = kind in self.allowed if self.allowed else kind not in ONLY_ON_REQUEST
        return self.put({kind: content}) if allowed else {kind: content}

    def offer_again(self, update: Update) -> None:
        self._again.append(update)
        self._wake()

    def drop(self, keep: int = 0) -> None:
        for _ in range(len(self.pending) - keep):
            self.pending.popleft()
            self.dropped += 1

    def interrupt(self, by: str) -> None:
        self._wake(by)

    async def poll(self, offset: int, limit: int, wait_s: float) -> list[Update]:
        """Return pending updates. One is forgotten only when a higher offset confirms it."""
        self.interrupt(by="other getUpdates request")
        self._confirm(offset)
        (last_offset, last_at), self._last_poll = self._last_poll, (offset, time.monotonic())
        if self.throttle_repeats and offset == last_offset:
            since = time.monotonic() - last_at
            limit = 1 if since < 0.5 else limit
            wait_s = max(wait_s, 3) if since < 3 else wait_s
        if not self.pending and not self._again and wait_s > 0:
            waiter = self._waiter = asyncio.get_running_loop().create_future()
            await asyncio.wait([waiter], timeout=min(wait_s, MAX_WAIT_S))
            if waiter.done() and waiter.result():
                raise Interrupted(waiter.result())
        if self._again:
            await asyncio.sleep(0.02)  # a poll whose client has just gone must not use them up
        batch = list(islice(chain(self._again, self.pending), max(1, min(limit, MAX_LIMIT))))
        del self._again[: len(batch)]
        return batch

    def _confirm(self, offset: int) -> None:
        if offset < 0:
            self.drop(keep=-offset)
            return
        self.polled.set()
        if offset <= self.next_id + MAX_OFFSET_AHEAD:  # one far ahead is silently ignored
            while self.pending and self.pending[0]["update_id"] < offset:
                self.pending.popleft()

    def _wake(self, interrupted_by: str | None = None) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(interrupted_by)
