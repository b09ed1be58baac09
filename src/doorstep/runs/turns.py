"""Runs that wait for their turn: behind another of their session, or for money that others hold.

A waiting run reserves nothing, so it can't starve the run that it is waiting for.
"""

from sqlalchemy import exists

from doorstep.access import ADMISSION
from doorstep.runs import budgets, records
from doorstep.runs.records import State
from doorstep.settings import Settings
from doorstep.store import Row, Transaction
from doorstep.store.tables import people, runs, sessions

_earlier = runs.alias("earlier").c
_FIRST_IN_LINE = (
    records.OPEN.where(runs.c.state == State.WAITING.value)
    .where(
        ~exists().where(
            _earlier.session_id == runs.c.session_id,
            _earlier.ended_at.is_(None),
            _earlier.id < runs.c.id,
        )
    )
    .order_by(runs.c.not_before)
)


def resume(tx: Transaction, settings: Settings, run: Row, not_before: float) -> None:
    """Go on after an answer. A run that waited in place hears of it from the events."""
    tx.update(sessions, {"id": run.session_id}, active_at=tx.now)
    if run.state == State.PARKED:
        tx.update(runs, {"id": run.id}, state=State.WAITING.value, not_before=not_before)
        if not _let_in(tx, settings, run):
            tx.signal(records.TURNS)


def advance(tx: Transaction, settings: Settings) -> bool:
    """Queue the runs whose turn it is. Says whether any is still waiting for money."""
    if not tx.all(_FIRST_IN_LINE):
        return False
    tx.lock(ADMISSION)
    let_in = [_let_in(tx, settings, run) for run in tx.all(_FIRST_IN_LINE)]
    return not all(let_in)


def _let_in(tx: Transaction, settings: Settings, run: Row) -> bool:
    person = tx.get(people, id=run.person_id)
    enough, room = budgets.readmit(tx, settings.limits, person, run)
    if enough:
        limit = None if room is None else run.spent + room
        waiting = {"id": run.id, "state": State.WAITING.value}
        tx.update(runs, waiting, state=State.QUEUED.value, reserved=room or 0, cost_limit=limit)
        tx.signal(records.WORK)
    return enough
