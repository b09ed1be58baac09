"""The messages of a session: writing them, and reading them back for people and for agents."""

import json
from collections import defaultdict

from sqlalchemy import func, select

from doorstep.agents.contract import Message
from doorstep.runs.origins import Origin
from doorstep.store import Page, Row, Transaction, param
from doorstep.store.tables import messages, runs

MAX_HISTORY_CHARACTERS = 400_000

_OF_RUN = messages.c.run_id == param("run_id")
_REQUEST = select(messages.c.text).where(_OF_RUN, messages.c.in_history).order_by(messages.c.id)
_SIZE = select(func.count(), func.sum(func.length(messages.c.text))).where(_OF_RUN)
_LAST = select(messages.c.text).where(_OF_RUN).order_by(messages.c.id.desc()).limit(1)
_OPEN_RUNS = select(runs.c.id).where(
    runs.c.session_id == param("session_id"), runs.c.ended_at.is_(None)
)
_EARLIER = (
    select(messages.c.run_id, messages.c.role, messages.c.text, messages.c.steps)
    .where(messages.c.session_id == param("session_id"), messages.c.in_history)
    .where(messages.c.run_id.not_in(_OPEN_RUNS))
    .order_by(messages.c.id.desc())
    .limit(param("limit"))
)


def add_from_person(
    tx: Transaction,
    session_id: str,
    run_id: str,
    text: str,
    origin: Origin,
    key: str | None,
    *,
    in_history: bool = True,
) -> None:
    tx.insert(
        messages,
        session_id=session_id,
        run_id=run_id,
        role="user",
        text=text,
        origin=json.dumps(origin.fields()),
        idempotency_key=key,
        in_history=in_history,
        created_at=tx.now,
    )


def add_from_agent(
    tx: Transaction, run: Row, text: str, *, steps: str | None = None, in_history: bool = True
) -> None:
    tx.insert(
        messages,
        session_id=run.session_id,
        run_id=run.id,
        role="assistant",
        text=text,
        steps=steps,
        in_history=in_history,
        created_at=tx.now,
    )


def leave_out_of_history(tx: Transaction, run_id: str) -> None:
    tx.update(messages, {"run_id": run_id}, in_history=False)


def request(tx: Transaction, run_id: str) -> str:
    """The messages that make up an open run's request, as one text."""
    return "\n\n".join(row.text for row in tx.all(_REQUEST, run_id=run_id))


def size(tx: Transaction, run_id: str) -> tuple[int, int]:
    """How many messages and characters a run has gathered."""
    count, characters = tx.all(_SIZE, run_id=run_id)[0]
    return count, characters or 0


def answer(tx: Transaction, run: Row) -> str | None:
    """The last word of a run that has ended: its answer, or why there is none."""
    return None if run.ended_at is None else tx.scalar(_LAST, run_id=run.id)


def history(tx: Transaction, session_id: str, limit: int) -> list[Message]:
    """The latest messages of ended runs. Each run's stay together, though a queue mixes them."""
    by_run: defaultdict[str, list[Message]] = defaultdict(list)
    room = MAX_HISTORY_CHARACTERS
    for run_id, role, text, steps in tx.all(_EARLIER, session_id=session_id, limit=limit):
        steps = steps if len(text) + len(steps or "") <= room else None
        room -= len(text) + len(steps or "")
        if room < 0:
            break
        by_run[run_id].append(Message(role, text, steps))
    whole = (by_run[run_id] for run_id in sorted(by_run) if by_run[run_id][-1].role == "user")
    return [message for newest_first in whole for message in reversed(newest_first)]


def listing(tx: Transaction, session: Row, page: Page) -> tuple[list[Row], str | None]:
    shown = select(*(column for column in messages.c if column.name != "steps"))
    shown = shown.where(messages.c.session_id == session.id)
    return tx.page(shown, messages.c.id, page, text=messages.c.text)
