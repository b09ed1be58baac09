"""Where a message came from. It is kept on the message: a session or a run belongs to no client."""

import json
from typing import Literal, NamedTuple

from doorstep.access import links, tokens
from doorstep.access.actors import HOST, Actor, act_as
from doorstep.outbox.queue import Recipient
from doorstep.settings import Settings
from doorstep.store import Transaction, tables


class Origin(NamedTuple):
    client: Literal["surface", "api", "cli", "console"]
    via: str
    """The credential that it came through, as in `Actor.via`."""
    surface_id: str | None = None
    address: str | None = None
    receipt_id: str | None = None
    group: str | None = None
    """The chat, if others read it too."""

    @classmethod
    def load(cls, stored: str) -> "Origin":
        return cls(**json.loads(stored))

    def fields(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def chat(self, person_id: str) -> Recipient | None:
        """Where the reply goes. Other clients read it from the session."""
        if self.surface_id is None or self.address is None:
            return None
        return Recipient(self.surface_id, self.address, self.via, person_id)

    def may_steer(self, started: "Origin") -> bool:
        """Whether it may answer or stop a run of the same person. No link steers another's."""
        return self.via == started.via or not self.client == started.client == "surface"


def authority(tx: Transaction, settings: Settings, person_id: str, origin: Origin) -> Actor | None:
    """What the sender of a message may do now. None once their link or token is gone."""
    if origin.via == HOST:
        return act_as(tx, settings, person_id, HOST)
    if origin.client == "surface":
        return links.actor_of(tx, settings, tx.get(tables.links, id=origin.via))
    return tokens.actor_of(tx, settings, origin.via)
