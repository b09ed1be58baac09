"""What the gate remembers of each sender: how fast they write, and their wrong pairing codes."""

from dataclasses import dataclass

from doorstep import clock
from doorstep.config.limits import PairingLimits
from doorstep.store import Transaction
from doorstep.store.tables import senders


@dataclass(slots=True)
class Conduct:
    """A row of `senders`. A `due` is when the allowance will be whole again.

    An `at` is the latest timestamp seen. Services can deliver an older message after a newer one,
    which must not look like a debt.
    """

    channel: str
    identity: str
    messages_due: float = 0
    messages_at: float = 0
    commands_due: float = 0
    commands_at: float = 0
    failures: int = 0
    failed_at: float = 0

    @classmethod
    def load(cls, tx: Transaction, channel: str, identity: str) -> "Conduct":
        row = tx.get(senders, channel=channel, identity=identity)
        return cls(*row) if row else cls(channel, identity)

    def save(self, tx: Transaction) -> None:
        tx.put(senders, **{column: getattr(self, column) for column in self.__slots__})

    def allow_message(self, sent_at: float, count: int, per_seconds: float) -> bool:
        self.messages_at = sent_at = max(sent_at, self.messages_at)
        allowed, self.messages_due = _draw(self.messages_due, sent_at, count, per_seconds)
        return allowed

    def allow_command(self, sent_at: float, per_minute: int) -> bool:
        self.commands_at = sent_at = max(sent_at, self.commands_at)
        allowed, self.commands_due = _draw(self.commands_due, sent_at, per_minute, clock.MINUTE)
        return allowed

    def is_locked(self, now: float, limits: PairingLimits) -> bool:
        return self._recent_failures(now, limits) >= limits.lockout_failures

    def count_failure(self, now: float, limits: PairingLimits) -> None:
        self.failures, self.failed_at = self._recent_failures(now, limits) + 1, now

    def _recent_failures(self, now: float, limits: PairingLimits) -> int:
        return self.failures if now - self.failed_at < limits.lockout_minutes * clock.MINUTE else 0


def _draw(due: float, sent_at: float, count: int, per_seconds: float) -> tuple[bool, float]:
    """Take one from an allowance that refills evenly, and holds `count` when whole."""
    cost = per_seconds / count
    owed = max(due - sent_at, 0) + cost
    # The half is slack for rounding, which would otherwise refuse the last of a full burst.
    return (True, sent_at + owed) if owed <= per_seconds + cost / 2 else (False, due)
