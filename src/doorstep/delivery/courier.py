"""Claims one surface's replies and notifications as they fall due, and has each one sent."""

import asyncio
import math
import time
from collections.abc import Collection

from doorstep import clock
from doorstep.access import surfaces
from doorstep.delivery import parcels
from doorstep.delivery.parcels import Parcel
from doorstep.delivery.sending import Sending
from doorstep.outbox.queue import QUEUES, topic
from doorstep.settings import Settings
from doorstep.store import Store, Transaction

SENDS_AT_ONCE = 64
SWEEP_SECONDS = 5


class Courier:
    """Runs only in the process that holds the surface's lock, so a claim needs no lease."""

    def __init__(self, store: Store, settings: Settings, surface_id: str, sending: Sending) -> None:
        self._store = store
        self._settings = settings
        self._surface_id = surface_id
        self._sending = sending
        self._in_hand: dict[asyncio.Task[None], Parcel] = {}
        self._swept_at = -math.inf
        self._idle = asyncio.Event()

    async def run(self, connected: asyncio.Event) -> None:
        with self._store.wakeups.listen(topic(self._surface_id)) as bell:

            def finished(task: asyncio.Task[None]) -> None:
                del self._in_hand[task]
                bell.ring()  # there is room again, and its chat's next message may go

            async with asyncio.TaskGroup() as tasks:
                while True:
                    if not connected.is_set() or self._sending.has_recovered():
                        await connected.wait()
                        await self._store.insist(self._wake)
                    if time.monotonic() - self._swept_at >= SWEEP_SECONDS:
                        await self._store.insist(self._recover, list(self._in_hand.values()))
                        self._swept_at = time.monotonic()
                    busy = len(self._in_hand)
                    claimed, due = await self._store.insist(self._claim, SENDS_AT_ONCE - busy)
                    for parcel in claimed:
                        task = tasks.create_task(self._sending.deliver(parcel))
                        task.add_done_callback(finished)
                        self._in_hand[task] = parcel
                    if not busy and not claimed:
                        self._idle.set()
                    await bell.wait(due - clock.now())

    async def drain(self) -> None:
        """Return once nothing is on its way or due. The courier must be running and connected."""
        self._idle.clear()
        self._store.wakeups.ring([topic(self._surface_id)])
        await self._idle.wait()

    def _claim(self, tx: Transaction, room: int) -> tuple[list[Parcel], float]:
        """Parcels, and when to look again."""
        claimed: list[Parcel] = []
        look_again = tx.now + SWEEP_SECONDS
        if (paused_until := surfaces.paused_until(tx, self._surface_id)) > tx.now:
            return claimed, min(look_again, paused_until)
        for queue in QUEUES:
            rows, due = queue.claim(tx, self._surface_id, room - len(claimed))
            wrapped = parcels.wrap(tx, self._settings, queue, rows)
            # One that was dropped may have stood before another.
            look_again = tx.now if len(wrapped) < len(rows) else min(look_again, due or math.inf)
            claimed += wrapped
        return claimed, look_again

    def _recover(self, tx: Transaction, in_hand: Collection[Parcel]) -> None:
        for queue in QUEUES:
            ours = {parcel.row.id for parcel in in_hand if parcel.queue is queue}
            queue.recover(tx, self._surface_id, ours)

    def _wake(self, tx: Transaction) -> None:
        for queue in QUEUES:
            queue.wake(tx, self._surface_id)
