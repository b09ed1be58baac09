"""What happened in a session, in order, for clients that follow it live. Events hold no text."""

import json
from typing import Literal

from doorstep.store import Row, Transaction, param
from doorstep.store.tables import events

Kind = Literal[
    "run.queued",
    "run.joined",
    "run.started",
    "run.parked",
    "run.completed",
    "run.failed",
    "run.stopped",
    "tool.started",
    "approval.requested",
    "approval.decided",
    "question.asked",
    "question.answered",
]

_AFTER = (
    events.select()
    .where(events.c.session_id == param("session_id"), events.c.id > param("after"))
    .order_by(events.c.id)
    .limit(200)
)
_OF_SESSION = events.select().where(events.c.session_id == param("session_id"))
_LATEST = _OF_SESSION.order_by(events.c.id.desc()).limit(1)
_OF_RUN = _OF_SESSION.where(events.c.run_id == param("run_id")).order_by(events.c.id)


def topic(session_id: str) -> str:
    return f"session {session_id}"


def record(tx: Transaction, session_id: str, run_id: str, kind: Kind, **data: object) -> None:
    tx.insert(
        events, session_id=session_id, run_id=run_id, kind=kind, data=json.dumps(data), at=tx.now
    )
    tx.signal(topic(session_id))


def after(tx: Transaction, session_id: str, event_id: int) -> list[Row]:
    """Up to 200 at a time."""
    return tx.all(_AFTER, session_id=session_id, after=event_id)


def latest_id(tx: Transaction, session_id: str) -> int:
    return int(tx.scalar(_LATEST, session_id=session_id) or 0)


def of_run(tx: Transaction, run: Row) -> list[Row]:
    return tx.all(_OF_RUN, session_id=run.session_id, run_id=run.id)
