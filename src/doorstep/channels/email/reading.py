"""Takes the next few mails out of the inbox, and has each one judged."""

import asyncio
import time
from dataclasses import replace

from doorstep import clock
from doorstep.channels.contract import Batch, ChannelError, Fault, Inbound, Skipped
from doorstep.channels.email.cursor import Cursor
from doorstep.channels.email.imap import Inbox, Listed
from doorstep.channels.email.keys import KeyUnavailable
from doorstep.channels.email.refusals import Refusal
from doorstep.channels.email.threads import digest
from doorstep.channels.email.verdict import Policy, as_update, judge

BATCH_SIZE = 50
BATCH_SECONDS = 10.0
PATIENCE_SECONDS = 15 * clock.MINUTE

_HELD = {
    Refusal.KEY_UNAVAILABLE: (
        Fault.UNREACHABLE,
        "DNS gives no answer for a signing key, so a mail waits. Check DNS, or set `dns_server`.",
    ),
    Refusal.NOT_FETCHED: (
        Fault.SERVER_ERROR,
        "The IMAP server does not hand over a mail. Doorstep tries again.",
    ),
}


class Reading:
    def __init__(self, policy: Policy, max_bytes: int) -> None:
        self._policy = policy
        self._max_bytes = max_bytes
        self._held_since: float | None = None

    async def next_batch(self, inbox: Inbox, cursor: Cursor) -> Batch:
        """Whatever is there now."""
        validity, next_uid = await inbox.examine()
        cursor = cursor.in_folder(validity, next_uid)
        first = cursor.next_uid
        since = cursor.oldest_arrival(first) if cursor.is_renumbered(first) else 0
        listed = await inbox.listing(first, since, BATCH_SIZE + 1) if first < next_uid else []

        items: list[Inbound | Skipped] = []
        deadline = time.monotonic() + BATCH_SECONDS
        for number, mail in enumerate(listed):
            if number == BATCH_SIZE or time.monotonic() > deadline:
                return Batch(items, cursor.dump(), more=True)
            if mail.arrived_at >= cursor.oldest_arrival(mail.uid):
                item = await self._take(inbox, mail, cursor)
                if isinstance(item, ChannelError):
                    if not items:
                        raise item
                    return Batch(items, cursor.dump())
                items.append(item)
            cursor = cursor.after(mail.uid, mail.arrived_at)
        self._held_since = None
        return Batch(items, replace(cursor, next_uid=max(cursor.next_uid, next_uid)).dump())

    async def _take(
        self, inbox: Inbox, mail: Listed, cursor: Cursor
    ) -> Inbound | Skipped | ChannelError:
        unread_id = f"uid:{digest(cursor.validity, mail.uid)}"
        if mail.size > self._max_bytes:
            return Refusal.TOO_LARGE.skipped(unread_id)
        raw = await inbox.download(mail, self._max_bytes + 1)
        if raw is None:
            return self._hold(mail, Refusal.NOT_FETCHED, unread_id)
        if len(raw) > self._max_bytes:
            return Refusal.TOO_LARGE.skipped(unread_id)
        times = mail.arrived_at, cursor.oldest_date(mail.uid)
        try:
            return await asyncio.to_thread(lambda: as_update(raw, judge(raw, self._policy, *times)))
        except KeyUnavailable:
            return self._hold(mail, Refusal.KEY_UNAVAILABLE, unread_id)

    def _hold(self, mail: Listed, refusal: Refusal, update_id: str) -> Skipped | ChannelError:
        """Mails that are held wait side by side, so many delay the rest no longer than one."""
        now = clock.now()
        self._held_since = self._held_since or now
        if now - max(self._held_since, min(mail.arrived_at, now)) >= PATIENCE_SECONDS:
            return refusal.skipped(update_id)
        return ChannelError(*_HELD[refusal])
