"""What is waiting for one person: link requests, approvals and questions."""

from dataclasses import dataclass

from sqlalchemy import and_, exists, or_

from doorstep.access import link_requests
from doorstep.access.actors import Actor
from doorstep.runs import approvals
from doorstep.scopes import APPROVAL_READ, RUN_READ, SURFACE_READ
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, param
from doorstep.store.tables import approval_readers, asks

MAX_CARDS = 50

_MAY_READ = exists().where(
    approval_readers.c.ask_id == asks.c.id, approval_readers.c.person_id == param("person_id")
)
_PENDING = (
    asks.select()
    .where(asks.c.decided_at.is_(None), asks.c.expires_at > param("now"))
    .where(or_(and_(asks.c.kind == "question", asks.c.person_id == param("person_id")), _MAY_READ))
    .order_by(asks.c.expires_at)
    .limit(MAX_CARDS)
)


@dataclass(frozen=True, slots=True)
class Cards:
    link_requests: list[Row]
    approvals: list[Row]
    questions: list[Row]


def waiting_for(tx: Transaction, settings: Settings, actor: Actor) -> Cards:
    """Changes ring `asks.topic(person)` or `control.TOPIC`; an expiring link request rings none."""
    pending = tx.all(_PENDING, now=tx.now, person_id=actor.id)
    to_decide = [
        ask
        for ask in pending
        if ask.kind == "approval" and approvals.may_decide(settings, actor.person, ask)
    ]
    to_answer = [ask for ask in pending if ask.kind == "question"]
    return Cards(
        link_requests.waiting_for(tx, actor) if SURFACE_READ in actor.scopes else [],
        to_decide if APPROVAL_READ in actor.scopes else [],
        to_answer if RUN_READ in actor.scopes else [],
    )
