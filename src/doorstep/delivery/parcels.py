"""Turns outbox rows into what is to be said. A notification is read as its link, at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass

from doorstep.access import links, people
from doorstep.access.actors import Actor
from doorstep.channels.contract import Button
from doorstep.outbox.notifications import Trigger
from doorstep.outbox.queue import REPLIES, Queue
from doorstep.runs import asks
from doorstep.scopes import APPROVAL_READ, APPROVAL_RESOLVE, RUN_READ
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, tables
from doorstep.text import fenced, literal

MAX_SHOWN_ARGUMENTS = 3000

Words = tuple[str, Sequence[Button]]


@dataclass(frozen=True, slots=True)
class Parcel:
    """Its text has not been redacted yet."""

    queue: Queue
    row: Row
    text: str
    buttons: Sequence[Button] = ()


def wrap(tx: Transaction, settings: Settings, queue: Queue, rows: list[Row]) -> list[Parcel]:
    """Drops the notifications that events have overtaken."""
    if queue is REPLIES:
        return [Parcel(queue, row, row.text) for row in rows]
    parcels = []
    for row in rows:
        reader = links.actor_of(tx, settings, tx.get(tables.links, id=row.link_id))
        if words := reader and _WORDING[Trigger(row.trigger)](tx, reader, row.subject_id):
            parcels.append(Parcel(queue, row, *words))
        else:
            queue.discard(tx, row.id, "notification.overtaken")
    return parcels


def _approval(tx: Transaction, reader: Actor, approval_id: str) -> Words | None:
    approval = tx.get(tables.asks, id=approval_id, state=asks.State.PENDING.value)
    if approval is None:
        return None
    if APPROVAL_READ not in reader.scopes:
        return f"Approval {approval.id} is waiting. This chat may not see it.", ()

    whose = "your"
    if approval.person_id != reader.id:
        whose = f"{literal(people.name_of(tx, approval.person_id))}’s"
    parts = [
        f"**Approval {approval.id}**: {whose} run wants to call {literal(approval.tool)}",
        fenced(approval.text[:MAX_SHOWN_ARGUMENTS]),
    ]
    if (hidden := len(approval.text) - MAX_SHOWN_ARGUMENTS) > 0:
        parts.append(f"**Shortened by {hidden:,} characters.** Read it all: `/show {approval.id}`")
    if APPROVAL_RESOLVE not in reader.scopes:
        return "\n\n".join([*parts, "This chat may not decide it."]), ()
    buttons = (
        Button("Approve", f"/approve {approval.id}"),
        Button("Approve tool for session", f"/approve {approval.id} session"),
        Button("Deny", f"/deny {approval.id}"),
    )
    parts.append(" · ".join(f"`{button.command}`" for button in buttons))
    return "\n\n".join(parts), buttons


def _question(tx: Transaction, reader: Actor, question_id: str) -> Words | None:
    question = tx.get(tables.asks, id=question_id, state=asks.State.PENDING.value)
    if question is None:
        return None
    if RUN_READ not in reader.scopes:
        return f"Question {question.id} is waiting. This chat may not see it.", ()
    return f"**Question** (your next message answers it, or /stop)\n\n{question.text}", ()


def _link_added(tx: Transaction, reader: Actor, link_id: str) -> Words | None:
    link = tx.get(tables.links, id=link_id)
    if link is None:
        return None
    who = (
        f"{literal(link.name)} ({literal(link.identity)})" if link.name else literal(link.identity)
    )
    return (
        f"New link: {who} on {literal(link.channel)} can now act as you."
        f" If that is not what you meant, have it revoked: `doorstep surface revoke {link.id}`"
    ), ()


_WORDING = {
    Trigger.APPROVAL: _approval,
    Trigger.QUESTION: _question,
    Trigger.LINK_ADDED: _link_added,
}
