import asyncio

from tests.harness import PATIENCE


class Reading:
    """Reads a channel as the core does: from a cursor, committing, and taking each id once."""

    def __init__(self, channel):
        self.channel = channel
        self.cursor = None
        self._seen = set()

    async def batch(self):
        """The new items of one read."""
        batch = await self.channel.read(self.cursor)
        self.cursor = batch.cursor
        await self.channel.committed(batch)
        new = {item.update_id: item for item in batch.items if item.update_id not in self._seen}
        self._seen.update(new)
        return list(new.values())

    async def take(self, count):
        items = []
        async with asyncio.timeout(PATIENCE):
            while len(items) < count:
                items += await self.batch()
        return items

    async def one(self):
        (item,) = await self.take(1)
        return item
