"""What the rest of Doorstep sees of a database."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from doorstep.errors import Unavailable
from doorstep.store.transaction import Transaction
from doorstep.store.wakeups import Wakeups

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

RETRY_SECONDS = 0.5


class Lock(ABC):
    """Held by one process at a time, across transactions, and freed when that process dies."""

    @abstractmethod
    async def try_acquire(self) -> bool:
        """Also true when it is held here already."""

    @abstractmethod
    async def until_lost(self) -> None: ...

    @abstractmethod
    async def release(self) -> None: ...

    async def acquire(self) -> None:
        while not await self.try_acquire():  # noqa: ASYNC110 - its holder is another process
            await asyncio.sleep(RETRY_SECONDS)

    async def while_held(self, work: Callable[[], Coroutine[Any, Any, object]]) -> NoReturn:
        """Do the work whenever the lock can be had, and cancel it whenever the lock is lost."""
        try:
            while True:
                await self.acquire()
                async with asyncio.TaskGroup() as tasks:
                    working = tasks.create_task(work())
                    await self.until_lost()
                    working.cancel()
        finally:
            await self.release()


class Store(ABC):
    def __init__(self) -> None:
        self.wakeups = Wakeups()
        self._down = False

    async def run(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a rule in a transaction, and return once its commit is durable."""
        return await self._transact(lambda tx: rule(tx, *args, **kwargs))

    async def insist(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `run`, but waits out an outage. The rule must bear being committed twice."""
        while True:
            try:
                result = await self.run(rule, *args, **kwargs)
            except Unavailable as outage:
                if not self._down:
                    log.error("%s Waiting for it.", outage.message)
                self._down = True
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._down = False
                return result

    @abstractmethod
    async def _transact(self, rule: Callable[[Transaction], T]) -> T: ...

    @abstractmethod
    def lock(self, name: str) -> Lock: ...

    @abstractmethod
    async def watch(self) -> NoReturn:
        """Pass on other processes' wake-ups, until cancelled."""

    @abstractmethod
    async def close(self) -> None: ...
