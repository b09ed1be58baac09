"""One surface at work. Whichever process holds its lock both reads it and sends for it."""

import asyncio

from doorstep.app.installation import Installation
from doorstep.channels.contract import Channel, ChannelSettings, ShowsTyping
from doorstep.delivery.courier import Courier
from doorstep.delivery.presence import show_typing
from doorstep.delivery.sending import Sending
from doorstep.ingress.reader import Read, Reader


class Surface:
    def __init__(
        self,
        installation: Installation,
        name: str,
        table: ChannelSettings,
        channel: Channel,
        read: Read,
    ) -> None:
        store, settings = installation.store, installation.settings
        sending = Sending(
            store,
            channel,
            installation.secrets.redactor,
            pace=table.pace,
            max_attempts=settings.limits.surfaces.reply_max_attempts,
        )
        self._store = store
        self._name = name
        self._channel = channel
        self._reader = Reader(store, settings, name, channel, read)
        self._courier = Courier(store, settings, name, sending)

    async def run(self) -> None:
        await self._store.lock(f"surface-{self._name}").while_held(self._work)

    async def drain(self) -> None:
        if self._reader.connected.is_set():
            await self._courier.drain()

    async def _work(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._reader.run())
                tasks.create_task(self._courier.run(self._reader.connected))
                if isinstance(self._channel, ShowsTyping):
                    tasks.create_task(show_typing(self._store, self._name, self._channel))
        finally:
            self._reader.connected.clear()
