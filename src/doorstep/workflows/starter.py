"""Moves firings along: from schedules and ended runs into the queue, and from there into runs."""

from collections import Counter
from typing import TYPE_CHECKING

from sqlalchemy import func, select

from doorstep import clock
from doorstep.access import ADMISSION
from doorstep.access.actors import WORKFLOW
from doorstep.errors import DoorstepError, Forbidden, LimitReached, Unavailable
from doorstep.outbox import replies
from doorstep.runs import records, sessions, transcript
from doorstep.runs.origins import Origin, authority
from doorstep.runs.submit import submit
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, param, tables
from doorstep.store.tables import firings, runs, workflows
from doorstep.workflows import catalog
from doorstep.workflows.firings import Cause, State, cancel, fire_or_record

if TYPE_CHECKING:
    from doorstep.workflows.definition import Workflow

BATCH = 64

_NEXT_QUEUE = select(func.min(firings.c.workflow)).where(
    firings.c.started_at.is_(None), firings.c.workflow > param("after")
)
_HEAD = (
    firings.select()
    .where(firings.c.started_at.is_(None), firings.c.workflow == param("workflow"))
    .order_by(firings.c.place)
    .limit(param("room"))
)
_AT_WORK = (
    select(firings.c.workflow)
    .select_from(runs.join(firings, firings.c.run_id == runs.c.id))
    .where(runs.c.ended_at.is_(None), runs.c.state.in_(["queued", "running"]))
)
_ENDED = (
    firings.select()
    .where(firings.c.settled_at.is_(None), firings.c.state == State.ENDED.value)
    .limit(BATCH)
)
_DUE = workflows.select().where(workflows.c.due_at <= param("now"))


def advance(tx: Transaction, settings: Settings) -> bool:
    """Says whether there is more to do at once."""
    if not (tx.scalar(_NEXT_QUEUE, after="") or tx.all(_ENDED) or tx.all(_DUE, now=tx.now)):
        return False
    tx.lock(ADMISSION)
    in_force = {workflow.name: workflow for workflow in catalog.in_force(tx)}
    for row in tx.all(_DUE, now=tx.now):
        _fire_schedule(tx, settings, in_force[row.name], row.due_at)
    ended = tx.all(_ENDED)
    for firing in ended:
        _fire_followers(tx, settings, list(in_force.values()), firing)
        tx.update(firings, {"id": firing.id}, state=State.DONE.value, settled_at=tx.now)

    more = len(ended) == BATCH
    at_work = Counter(row.workflow for row in tx.all(_AT_WORK))
    name = ""
    while name := tx.scalar(_NEXT_QUEUE, after=name):
        room = in_force[name].front.concurrency - at_work[name] if name in in_force else 0
        if name not in in_force and not tx.get(workflows, name=name):
            room = BATCH  # its file is gone. While it is only broken or off, its queue waits.
        for firing in tx.all(_HEAD, workflow=name, room=max(0, min(room, BATCH))):
            if not _start(tx, settings, firing, removed=name not in in_force):
                break
            more = True
    return more


def _start(tx: Transaction, settings: Settings, firing: Row, *, removed: bool) -> bool:
    """False if it has to wait for money or room that other runs hold."""
    origin = Origin.load(firing.origin)
    chat = origin.chat(firing.person_id)
    gone = chat and not tx.get(tables.links, id=chat.link_id, revoked_at=None)
    try:
        with tx.savepoint():
            actor = authority(tx, settings, firing.person_id, origin)
            if removed:
                raise Forbidden(
                    "workflow.removed", "That workflow was removed before it could run."
                )
            if actor is None or gone:
                raise Forbidden("workflow.access_lost", "Its link or its person is gone.")
            session = sessions.create(tx, settings, actor, firing.agent, workflow=firing.workflow)
            done = submit(
                tx, settings, actor, session.id, firing.text, origin, at_most=firing.cost_limit
            )
    except Unavailable:
        raise
    except DoorstepError as refusal:
        if isinstance(refusal, LimitReached) and refusal.passing:
            return False
        if chat and not gone:
            text = f"The workflow `{firing.workflow}` did not start. {refusal.message}"
            replies.send(tx, chat, text, receipt_id=origin.receipt_id)
        cancel(tx, firing, refusal.code)
    else:
        started = {"state": State.STARTED.value, "run_id": done.run_id}
        tx.update(firings, {"id": firing.id}, started_at=tx.now, text=None, **started)
        if origin.receipt_id:
            tx.update(
                tables.receipts, {"id": origin.receipt_id, "run_id": None}, run_id=done.run_id
            )
    return True


def _fire_schedule(tx: Transaction, settings: Settings, workflow: "Workflow", due: float) -> None:
    """However many times were missed while nothing ran, it fires once."""
    tx.update(workflows, {"name": workflow.name}, due_at=catalog.next_due(workflow, tx.now))
    details = {"trigger": "schedule", "due": clock.utc(due).isoformat()}
    cause = Cause(f"schedule {due}", Origin("workflow", WORKFLOW), details)
    fire_or_record(tx, settings, workflow, cause)


def _fire_followers(
    tx: Transaction, settings: Settings, in_force: list["Workflow"], firing: Row
) -> None:
    followers = [w for w in in_force if any(one.after == firing.workflow for one in w.front.on)]
    run = records.find(tx, firing.run_id) if followers else None
    if run is None or run.state != records.State.COMPLETED:
        return
    origin = Origin.load(firing.origin)
    if starter := authority(tx, settings, firing.person_id, origin):
        details = {
            "trigger": "after",
            "workflow": firing.workflow,
            "answer": transcript.answer(tx, run),
        }
        cause = Cause(firing.id, origin, details, starter, depth=firing.depth + 1)
        for follower in followers:
            fire_or_record(tx, settings, follower, cause)
