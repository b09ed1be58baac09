"""Keeps the workflows in force equal to the home's files, and their queues moving."""

import asyncio
import logging
from pathlib import Path
from typing import NoReturn

from doorstep.runs.records import FIRINGS
from doorstep.settings import Settings
from doorstep.store import Store
from doorstep.workflows import catalog, starter

log = logging.getLogger(__name__)

LOOK_SECONDS = 2


class WorkflowLoop:
    def __init__(self, store: Store, settings: Settings, home: Path) -> None:
        self._store = store
        self._settings = settings
        self._home = home

    async def load(self) -> None:
        """Call it before any surface reads, or a workflow's message would be taken as chat."""
        files = catalog.read_folder(self._home)
        for problem in await self._store.insist(catalog.adopt, self._settings, files):
            log.error("%s", problem)

    async def run(self) -> None:
        await self._store.lock("workflows").while_held(self._work)

    async def _work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_edits())
            tasks.create_task(self._advance())

    async def _follow_edits(self) -> NoReturn:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.load()

    async def _advance(self) -> NoReturn:
        with self._store.wakeups.listen(FIRINGS) as bell:
            while True:
                if not await self._store.insist(starter.advance, self._settings):
                    await bell.wait(LOOK_SECONDS)
