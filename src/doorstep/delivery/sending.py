"""Sends one parcel: redacted, split, chunk by chunk, with its progress stored after each."""

import asyncio
import logging
from dataclasses import replace

from doorstep import clock
from doorstep.access import surfaces
from doorstep.channels.contract import Channel, Chunk, Fault, Never, ReadsBack, Sent, Unknown, Wait
from doorstep.delivery.pacing import Pacer
from doorstep.delivery.parcels import Parcel
from doorstep.delivery.splitting import split
from doorstep.outbox.queue import UNCONFIRMED, Progress, State
from doorstep.redaction import Redactor
from doorstep.store import Store, Transaction

log = logging.getLogger(__name__)

REPEAT_MARK = "↻ This may be a repeat.\n\n"
MOST_DOUBTS = 2  # the send itself, and one repeat
LONG_TEXT = 10_000


class Sending:
    def __init__(
        self, store: Store, channel: Channel, redact: Redactor, *, pace: bool, max_attempts: int
    ) -> None:
        self._store = store
        self._channel = channel
        self._redact = redact
        self._pacer = Pacer(channel) if pace else None
        self._max_attempts = max_attempts
        self._paused_until = 0.0
        self._backing_off = True  # an earlier process may have left something so
        self._recovered = False

    def has_recovered(self) -> bool:
        """True once, when a send has worked since others failed."""
        recovered, self._recovered = self._recovered, False
        return recovered

    async def deliver(self, parcel: Parcel) -> None:
        progress = Progress.of(parcel.row)
        try:
            await self._send_chunks(parcel, progress)
        except Exception:
            log.exception("Could not send %s %s", parcel.queue.table.name, parcel.row.id)
            await self._store.insist(self._setback, parcel, progress, Never(Fault.REJECTED))

    async def _send_chunks(self, parcel: Parcel, progress: Progress) -> None:
        queue, row = parcel.queue, parcel.row
        if len(parcel.text) > LONG_TEXT:
            chunks = await asyncio.to_thread(self._chunks, parcel)
        else:
            chunks = self._chunks(parcel)
        if progress.doubts and isinstance(self._channel, ReadsBack):
            arrived = await self._channel.was_sent(row.address, chunks[progress.chunks_sent])
            if isinstance(arrived, Wait):
                await self._give_way(parcel, progress, arrived)
                return
            if arrived is not None:
                progress.chunks_sent, progress.doubts = progress.chunks_sent + arrived, 0
        if progress.doubts >= MOST_DOUBTS:
            progress.chunks_sent, progress.doubts = progress.chunks_sent + 1, 0
            progress.unconfirmed = True

        for chunk in chunks[progress.chunks_sent :]:
            if not await self._ready(parcel, progress):
                return
            if progress.doubts:
                chunk = replace(chunk, markdown=REPEAT_MARK + chunk.markdown)
            outcome = await self._channel.send(row.address, chunk)
            if not isinstance(outcome, Sent):
                await self._give_way(parcel, progress, outcome)
                return
            self._recovered |= self._backing_off
            self._backing_off = False
            progress.chunks_sent, progress.attempts, progress.doubts = (
                progress.chunks_sent + 1,
                0,
                0,
            )

        state, reason = (State.FAILED, UNCONFIRMED) if progress.unconfirmed else (State.SENT, None)
        await self._store.insist(queue.settle, row, progress, state, reason)

    def _chunks(self, parcel: Parcel) -> list[Chunk]:
        """The same at every try, so that stored progress stays true."""
        limit = self._channel.limits.chunk_size - 2 * len(REPEAT_MARK)
        texts = split(self._redact(parcel.text), limit, self._channel.measure)
        queued_at = parcel.row.created_at
        key = f"{parcel.queue.table.name}-{parcel.row.id}-{round(queued_at * 1e6):x}"
        return [
            Chunk(
                text, parcel.buttons if number == len(texts) else (), f"{key}-{number}", queued_at
            )
            for number, text in enumerate(texts, 1)
        ]

    async def _ready(self, parcel: Parcel, progress: Progress) -> bool:
        """Wait for a turn. The row says "in flight" only while that is so, for a crash to judge."""
        queue, row = parcel.queue, parcel.row
        recorded = progress == Progress.of(row)  # by the claim
        if self._pacer and (wait := self._pacer.take_turn(row.address)):
            recorded = False
            await self._store.insist(queue.record, row, progress)
            while wait:
                await asyncio.sleep(wait)
                wait = self._pacer.take_turn(row.address)
        if self._paused_until > clock.now():
            await self._store.insist(queue.put_back, row, progress, row.reason, 0)
            return False
        if not recorded:
            recorded = await self._store.insist(queue.record, row, progress, in_flight=True)
        return bool(recorded)

    async def _give_way(
        self, parcel: Parcel, progress: Progress, outcome: Wait | Never | Unknown
    ) -> None:
        progress.attempts += 1
        progress.doubts += isinstance(outcome, Unknown)
        if isinstance(outcome, Wait) and outcome.seconds:
            self._paused_until = max(self._paused_until, clock.now() + outcome.seconds)
        if await self._store.insist(self._setback, parcel, progress, outcome) is State.FAILED:
            name = parcel.queue.table.name
            log.warning("Gave up on %s %s: %s", name, parcel.row.id, outcome.fault)
        else:
            self._backing_off = True

    def _setback(
        self, tx: Transaction, parcel: Parcel, progress: Progress, outcome: Wait | Never | Unknown
    ) -> State:
        if isinstance(outcome, Wait) and outcome.seconds:
            surfaces.pause_sending(tx, parcel.row.device_id, outcome.seconds)
        return parcel.queue.set_back(tx, parcel.row, progress, outcome, self._max_attempts)
