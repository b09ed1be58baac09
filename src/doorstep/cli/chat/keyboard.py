"""What is typed while a conversation is being followed."""

import asyncio
import os
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

PASTE_SECONDS = 0.05


class Key(Enum):
    INTERRUPT = auto()
    END = auto()


class Keyboard:
    """Off a terminal it has only Ctrl-C."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.present = os.isatty(0)
        self.typed: deque[str | Key] = deque()
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGINT, self._press, Key.INTERRUPT)
        if self.present:
            # Not the loop's own reader, which would leave the terminal non-blocking for output too.
            threading.Thread(target=self._read, daemon=True).start()

    def _press(self, typed: str | Key) -> None:
        self.typed.append(typed)
        self._wake()

    def _read(self) -> None:
        try:
            while lines := _read_burst():
                text = lines.decode(sys.stdin.encoding, "replace").strip()
                self._loop.call_soon_threadsafe(self._press, text)
        finally:
            self._loop.call_soon_threadsafe(self._press, Key.END)


def _read_burst() -> bytes:
    """Lines that arrive together were pasted, and are one message."""
    burst = b""
    while more := os.read(0, 65536):
        burst += more
        if not select.select([0], [], [], PASTE_SECONDS)[0]:
            break
    return burst
