"""How far the mailbox has been read, in a form that outlasts a renumbering of its mail."""

import json
from dataclasses import asdict, dataclass, replace

from doorstep import clock

CLOCK_SLACK_SECONDS = 5 * clock.MINUTE


@dataclass(frozen=True, slots=True)
class Aside:
    """A mail that reading has passed, and that still waits for its signing key."""

    uid: int
    size: int
    arrived_at: float
    since: float
    tried_at: float


@dataclass(frozen=True, slots=True)
class Cursor:
    validity: int
    next_uid: int
    started_at: int
    """When the mailbox was first seen. What it held then is never answered."""
    read_until: float
    """When the newest mail that was read had arrived."""
    renumbered_below: int = 0
    """Mail with a lower UID may have been read under another."""
    aside: tuple[Aside, ...] = ()

    @classmethod
    def from_now(cls, validity: int, next_uid: int) -> "Cursor":
        return cls(validity, next_uid, int(clock.now()), int(clock.now()))

    @classmethod
    def load(cls, text: str) -> "Cursor":
        fields = json.loads(text)
        aside = tuple(Aside(**one) for one in fields.pop("aside", ()))
        return cls(**fields, aside=aside)

    def dump(self) -> str:
        return json.dumps(asdict(self))

    def in_folder(self, validity: int, next_uid: int) -> "Cursor":
        """Under a new UIDVALIDITY recent mail is read again, and its receipts stop the repeats."""
        if validity == self.validity:
            return self
        # What was set aside has lost its UID, so the second reading must reach back to it.
        read_until = min([self.read_until, *(one.arrived_at for one in self.aside)])
        return Cursor(validity, 1, self.started_at, read_until, renumbered_below=next_uid)

    def with_aside(self, mail: Aside) -> "Cursor":
        return replace(self, aside=(*self.without(mail.uid).aside, mail))

    def without(self, uid: int) -> "Cursor":
        return replace(self, aside=tuple(one for one in self.aside if one.uid != uid))

    def after(self, uid: int, arrived_at: float) -> "Cursor":
        # Renumbered mail is in no order, so one that was read says nothing about the rest.
        newest = 0 if self.is_renumbered(uid) else min(arrived_at, clock.now())
        return replace(self, next_uid=uid + 1, read_until=max(self.read_until, newest))

    def is_renumbered(self, uid: int) -> bool:
        return uid < self.renumbered_below

    def oldest_arrival(self, uid: int) -> float:
        """An old mail also gets a new UID when someone moves it back into the inbox."""
        if self.is_renumbered(uid):
            return max(self.started_at, self.read_until - clock.DAY)
        return self.started_at - CLOCK_SLACK_SECONDS

    def oldest_date(self, uid: int) -> float:
        """A restored mailbox may show all its mail as having arrived just now."""
        return self.started_at if self.is_renumbered(uid) else 0
