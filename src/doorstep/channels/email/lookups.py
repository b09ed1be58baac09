"""How long mail may wait for DNS. A sender's own name server can be as slow as they like."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from doorstep import clock
from doorstep.channels.email.keys import DEADLINE_SECONDS, Keys, KeyUnavailable
from doorstep.channels.email.signatures import FindKey

FIRST_TRY_SECONDS = 2.0
HURRIED_SECONDS = 0.25
UNHURRIED_SECONDS_PER_MINUTE = 10.0
RETRY_SHARE = 0.2
RETRY_BURST_SECONDS = 1.0


class Lookups:
    def __init__(self, keys: Keys) -> None:
        self.is_down = False
        """The resolver itself failed when it was last checked."""
        self.last_down_at = 0.0
        self._keys = keys
        self._minute_began = 0.0
        self._waited = 0.0
        self._retries_paid_at = 0.0

    def check_resolver(self) -> None:
        """This blocks."""
        self.is_down = not self._keys.resolver_works()
        if self.is_down:
            self.last_down_at = clock.now()

    @property
    def may_retry(self) -> bool:
        return self._retries_paid_at - clock.now() < RETRY_BURST_SECONDS / RETRY_SHARE

    @contextmanager
    def retry(self) -> Iterator[FindKey]:
        """The download and the parsing count too, since a large mail repeats them."""
        paid_at, began = max(self._retries_paid_at, clock.now()), time.monotonic()
        try:
            yield self._within(DEADLINE_SECONDS)
        except KeyUnavailable:
            self._retries_paid_at = paid_at + (time.monotonic() - began) / RETRY_SHARE
            raise

    def first_try(self) -> FindKey:
        if clock.now() - self._minute_began >= clock.MINUTE:
            self._minute_began, self._waited = clock.now(), 0
        is_hurried = self._waited >= UNHURRIED_SECONDS_PER_MINUTE
        return self._within(HURRIED_SECONDS if is_hurried else FIRST_TRY_SECONDS)

    def _within(self, seconds: float) -> FindKey:
        """All the signatures of one mail share the time."""

        def find_key(name: str) -> bytes | None:
            nonlocal seconds
            if seconds <= 0:
                raise KeyUnavailable
            began = time.monotonic()
            try:
                return self._keys.find(name, seconds)
            finally:
                waited = time.monotonic() - began
                seconds -= waited
                self._waited += waited

        return find_key
