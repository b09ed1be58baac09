"""One browser's chat, as the core sees it: a sender at the gate, and an address in the outbox."""

from collections.abc import Collection
from dataclasses import dataclass

from doorstep.access import links, people
from doorstep.channels.contract import Inbound, Sender
from doorstep.delivery import collection, presence
from doorstep.delivery.parcels import Parcel
from doorstep.ingress.gate import Gate
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, tables

ACCOUNT = "web"
SENDER_NAME = "in a browser"  # shown after "Web user"


@dataclass(frozen=True, slots=True)
class News:
    parcels: list[Parcel]
    person_id: str | None = None
    person_name: str | None = None
    working: bool = False


@dataclass(frozen=True, slots=True)
class Visitor:
    settings: Settings
    surface_id: str
    identity: str

    def link(self, tx: Transaction) -> Row | None:
        return links.live(tx, self.surface_id, self.identity)

    def say(self, tx: Transaction, message_id: str, text: str) -> Row:
        """The message's receipt, which for a resend is that of the first time."""
        message = Inbound(
            update_id=f"{self.identity}.{message_id}",
            sender=Sender(self.identity, SENDER_NAME),
            chat=self.identity,
            address=self.identity,
            sent_at=tx.now,
            text=text,
        )
        Gate(self.settings, self.surface_id, ACCOUNT).receive(tx, message)
        key = {"surface_id": self.surface_id, "update_id": message.update_id, "account": ACCOUNT}
        return tx.get(tables.receipts, **key)

    def look(self, tx: Transaction, confirmed: Collection[str]) -> News:
        # Asked first: a run that ends meanwhile must not look idle with its answer still unseen.
        link = self.link(tx)
        at_work = presence.chats_at_work(tx, self.surface_id).values() if link else ()
        parcels = collection.collect(tx, self.settings, self.surface_id, self.identity, confirmed)
        if link is None:
            return News(parcels)
        name = people.name_of(tx, link.person_id)
        return News(parcels, link.person_id, name, self.identity in at_work)
