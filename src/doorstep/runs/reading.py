"""What a person reads of their own sessions, from any client."""

from typing import NamedTuple

from doorstep.access.actors import Actor
from doorstep.runs import asks, events, records, sessions, transcript
from doorstep.store import Page, Row, Transaction


class Standing(NamedTuple):
    run: Row
    answer: str | None
    waiting_on: Row | None


def messages(
    tx: Transaction, actor: Actor, session_id: str, page: Page
) -> tuple[list[Row], str | None]:
    return transcript.listing(tx, sessions.own(tx, actor, session_id), page)


def runs(
    tx: Transaction, actor: Actor, session_id: str, page: Page
) -> tuple[list[Row], str | None]:
    return records.listing(tx, sessions.own(tx, actor, session_id), page)


def standing(tx: Transaction, actor: Actor, run_id: str) -> Standing:
    run = records.own(tx, actor, run_id)
    return Standing(run, transcript.answer(tx, run), asks.pending(tx, run.id))


def events_after(tx: Transaction, actor: Actor, session_id: str, event_id: int) -> list[Row]:
    return events.after(tx, sessions.own(tx, actor, session_id).id, event_id)
