"""Copies the control plane's answers into the machine's store, where the gate looks for links."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqlalchemy import select

from doorstep import audit, offboarding
from doorstep.access import ADMISSION, links
from doorstep.scopes import Scopes
from doorstep.store import Transaction, new_id, tables
from doorstep.store.tables import people

if TYPE_CHECKING:
    from doorstep.machine.shapes import Answer

# A mirrored person is filed under their id, which no name can look like. So they never clash
# with the machine's own people, and a name in `runs-as` never finds them.
_ANY_MIRRORED = select(people.c.id).where(people.c.folded_name == people.c.id).limit(1)


def holds_any(tx: Transaction) -> bool:
    return tx.first(_ANY_MIRRORED) is not None


def apply(tx: Transaction, answers: Mapping[tuple[str, str], Answer]) -> None:
    """Make the link of each channel and identity just what its answer says."""
    tx.lock(ADMISSION)
    for (channel, identity), answer in answers.items():
        link = links.live(tx, channel, identity)
        if link and (link.person_id, link.delegate) != (answer.user, answer.delegate):
            offboarding.end_link(tx, None, link)
            _hold_to_links(tx, link.person_id)
            link = None
        if answer.user is None:
            continue
        _keep_person(tx, answer.user, answer.user_name or answer.user)
        scopes = str(Scopes(frozenset(answer.scopes or ())))
        if link is None:
            _add_link(tx, channel, identity, answer, scopes)
        elif link.granted_scopes != scopes:
            tx.update(tables.links, {"id": link.id}, granted_scopes=scopes)
            _audit(tx, link.id, answer)
        _hold_to_links(tx, answer.user)


def _keep_person(tx: Transaction, person_id: str, name: str) -> None:
    known_as = {"name": name, "folded_name": person_id}
    if not tx.insert_new(people, id=person_id, roles="", scopes="", created_at=tx.now, **known_as):
        tx.update(people, {"id": person_id}, removed_at=None, **known_as)


def _add_link(tx: Transaction, channel: str, identity: str, answer: Answer, scopes: str) -> None:
    """Unlike `links.add` it tells nobody: the link is new only to this store."""
    link_id = new_id("lnk")
    tx.insert(
        tables.links,
        id=link_id,
        channel=channel,
        identity=identity,
        person_id=answer.user,
        granted_scopes=scopes,
        delegate=answer.delegate,
        approved_by=answer.user,
        approved_at=tx.now,
    )
    _audit(tx, link_id, answer)


def _hold_to_links(tx: Transaction, person_id: str) -> None:
    """A person holds here what their live links give them, and no more."""
    live = tx.find(tables.links, person_id=person_id, revoked_at=None)
    held = Scopes.load(" ".join(link.granted_scopes for link in live))
    tx.update(people, {"id": person_id}, scopes=str(held))


def _audit(tx: Transaction, link_id: str, answer: Answer) -> None:
    audit.record(tx, "link.mirrored", None, link_id, for_id=answer.user, scopes=answer.scopes)
