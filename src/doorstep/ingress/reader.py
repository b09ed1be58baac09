"""Reads one surface for as long as it runs, and tells the service only of what is committed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from doorstep.access import surfaces
from doorstep.channels.contract import Batch, Channel, ChannelError, Fault
from doorstep.ingress.gate import Gate
from doorstep.settings import Settings
from doorstep.store import Store

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
PROOF_SECONDS = 1
_SENDING_MAY_WORK = {Fault.CONFLICT, Fault.TIMEOUT}

Read = Callable[[str, Channel, str | None], Awaitable[Batch]]
"""Gets a surface's next batch from its channel, after the cursor. A machine has its own."""


async def read_plainly(surface_id: str, channel: Channel, cursor: str | None) -> Batch:
    return await channel.read(cursor)


class Reader:
    def __init__(
        self, store: Store, settings: Settings, surface_id: str, channel: Channel, read: Read
    ) -> None:
        self.connected = asyncio.Event()
        """Set while the service answers at all. Nothing is sent while it does not."""
        self._store = store
        self._settings = settings
        self._surface_id = surface_id
        self._channel = channel
        self._next_batch = read
        self._fault: Fault | None = None
        self._pause = FIRST_PAUSE_SECONDS

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._connect_and_read()
            except ChannelError as error:
                await self._back_off(error)
            except Exception:
                log.exception("Surface %s: reading failed", self._surface_id)
                advice = "Reading failed unexpectedly. The log has the detail."
                await self._back_off(ChannelError(Fault.BAD_RESPONSE, advice))

    async def _connect_and_read(self) -> NoReturn:
        self.connected.clear()
        account = await self._channel.connect()
        cursor = await self._store.insist(surfaces.connected, self._surface_id, account)
        if self._fault is None:
            log.info("Surface %s: reading as %s", self._surface_id, account.handle or account.id)
        lifetime = self._channel.limits.id_lifetime_seconds
        gate = Gate(self._settings, self._surface_id, account.id, lifetime)
        while True:
            batch = await self._read(cursor)
            await self._store.insist(gate.receive_batch, batch)
            cursor = batch.cursor
            await self._channel.committed(batch)
            if self._fault is not None:
                log.info("Surface %s: reading again", self._surface_id)
                self._fault, self._pause = None, FIRST_PAUSE_SECONDS

    async def _read(self, cursor: str | None) -> Batch:
        if self._fault is None or self._fault in _SENDING_MAY_WORK:
            self.connected.set()
        # After an outage, a long poll that is not refused at once shows that it is over.
        proof = asyncio.get_running_loop().call_later(PROOF_SECONDS, self.connected.set)
        try:
            return await self._next_batch(self._surface_id, self._channel, cursor)
        finally:
            proof.cancel()

    async def _back_off(self, error: ChannelError) -> None:
        if error.fault not in _SENDING_MAY_WORK:
            self.connected.clear()
        if error.fault != self._fault:
            log.error("Surface %s: %s (%s)", self._surface_id, error.advice, error.fault)
        self._fault = error.fault
        await self._store.insist(surfaces.record_fault, self._surface_id, error.fault, error.advice)
        await asyncio.sleep(max(self._pause, error.retry_after))
        self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
