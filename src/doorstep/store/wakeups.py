"""Wake-ups. They only save time: whoever waits also looks again after a while."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Bell:
    """Remembers a ring until the next wait, so none is missed between looking and waiting."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        if not self._rung.is_set():
            timer = asyncio.get_running_loop().call_later(seconds, self.ring)
            try:
                await self._rung.wait()
            finally:
                timer.cancel()
        self._rung.clear()


class Wakeups:
    def __init__(self) -> None:
        self._bells: defaultdict[str, set[Bell]] = defaultdict(set)

    @contextmanager
    def listen(self, *topics: str) -> Iterator[Bell]:
        bell = Bell()
        for topic in topics:
            self._bells[topic].add(bell)
        try:
            yield bell
        finally:
            for topic in topics:
                self._bells[topic].remove(bell)
                if not self._bells[topic]:
                    del self._bells[topic]

    def ring(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for bell in self._bells.get(topic, ()):
                bell.ring()

    def ring_all(self) -> None:
        self.ring(self._bells)
