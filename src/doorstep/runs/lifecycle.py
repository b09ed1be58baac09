"""How a run pauses, goes on and ends. Each function takes a run that the caller has locked.

waiting ─► queued ─► running ─► completed | failed | stopped
             ▲          │
             └─ parked ◄┘
"""

from sqlalchemy import select

from doorstep import audit
from doorstep.access import ADMISSION
from doorstep.access.actors import Actor
from doorstep.failures import ADVICE, Failure
from doorstep.outbox import replies
from doorstep.runs import asks, budgets, events, records, transcript
from doorstep.runs.origins import Origin
from doorstep.runs.records import State
from doorstep.scopes import RUN_WRITE
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, param
from doorstep.store.tables import firings, people, runs, sessions
from doorstep.text import literal

# Were such a request replayed as history, every later run of its session would fail the same way.
_POISONOUS = {Failure.CRASHED, Failure.MODEL_INPUT_TOO_LARGE, Failure.MODEL_REFUSED}
_ENDINGS: dict[State, events.Kind] = {
    State.COMPLETED: "run.completed",
    State.FAILED: "run.failed",
    State.STOPPED: "run.stopped",
}
_NEXT_IN_SESSION = (
    select(runs.c.id, runs.c.state)
    .where(runs.c.session_id == param("session_id"), runs.c.ended_at.is_(None))
    .order_by(runs.c.id)
    .limit(1)
)


def complete(tx: Transaction, run: Row, answer: str, steps: str | None) -> None:
    if steps and tx.get(sessions, id=run.session_id, shared=True):
        steps = None  # what tools told one person must not reach the next one's agent
    _end(tx, run, State.COMPLETED, answer, steps=steps)
    tell(tx, run, answer)


def fail(tx: Transaction, run: Row, reason: Failure) -> None:
    text = f"No answer (`{reason}`). {ADVICE[reason]}{_under_way(run)}"
    _end(tx, run, State.FAILED, text, failure=reason)
    if reason in _POISONOUS:
        transcript.leave_out_of_history(tx, run.id)
    tell(tx, run, text)


def stop(tx: Transaction, run: Row, by: Actor | None) -> str:
    """Returns what to tell the person, for the caller knows whether their chat may still hear."""
    text = f"Stopped.{_under_way(run)}"
    _end(tx, run, State.STOPPED, text)
    audit.record(tx, "run.stopped", by, run.id, for_id=run.person_id)
    tx.signal(records.LEASES)
    return text


def stop_own(tx: Transaction, actor: Actor, run_id: str) -> Row:
    """Stop one's own run from any client, and tell its chat. An ended run stays as it is."""
    records.own(tx, actor, run_id, RUN_WRITE)
    tx.lock(ADMISSION)
    if (run := records.locked(tx, run_id)) and run.ended_at is None:
        tell(tx, run, stop(tx, run, actor))
    return records.find(tx, run_id)


def park(tx: Transaction, run: Row) -> None:
    """Give up the lease and the unspent money until a person answers."""
    _release(tx, run, state=State.PARKED.value)
    events.record(tx, run.session_id, run.id, "run.parked")


def resume(tx: Transaction, settings: Settings, run: Row) -> None:
    """Go on after an answer. A run that waited in place hears of it from the events."""
    tx.update(sessions, {"id": run.session_id}, active_at=tx.now)
    if run.state != State.PARKED:
        return
    room = budgets.readmit(tx, settings.limits, tx.get(people, id=run.person_id), run)
    tx.update(
        runs,
        {"id": run.id},
        state=State.QUEUED.value,
        not_before=tx.now,
        reserved=room or 0,
        cost_limit=None if room is None else run.spent + room,
    )
    tx.signal(records.WORK)


def _end(
    tx: Transaction,
    run: Row,
    state: State,
    text: str,
    *,
    failure: Failure | None = None,
    steps: str | None = None,
) -> None:
    reason = failure and failure.value
    transcript.add_from_agent(tx, run, text, steps=steps)
    events.record(tx, run.session_id, run.id, _ENDINGS[state], failure=reason, cost=run.spent)
    asks.void_pending(tx, run.id)
    _release(tx, run, state=state.value, failure=reason, ended_at=tx.now, checkpoint=None)
    following = tx.first(_NEXT_IN_SESSION, session_id=run.session_id)
    if following and following.state == State.WAITING:
        where = {"id": following.id, "state": State.WAITING.value}
        tx.update(runs, where, state=State.QUEUED.value)
        tx.signal(records.WORK)


def _release(tx: Transaction, run: Row, **changes: object) -> None:
    unleased = {"worker": None, "lease_until": None, "deadline_at": None, "reserved": 0}
    tx.update(runs, {"id": run.id}, spent=run.spent, booked=run.spent, **unleased, **changes)
    budgets.book(tx, run, run.spent)
    if Origin.load(run.origin).workflow is not None:
        if "ended_at" in changes:
            tx.update(firings, {"run_id": run.id}, state="ended")
        tx.signal(records.FIRINGS)  # its workflow has room for another


def tell(tx: Transaction, run: Row, text: str) -> None:
    if chat := Origin.load(run.origin).chat(run.person_id):
        replies.send(tx, chat, f"_{run.preface}_\n\n{text}" if run.preface else text, run_id=run.id)


def _under_way(run: Row) -> str:
    return f" {literal(run.acting)} was under way, and may have taken effect." if run.acting else ""
