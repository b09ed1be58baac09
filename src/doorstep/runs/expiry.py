"""Ends the wait for approvals and questions that nobody answered."""

from sqlalchemy import select

from doorstep.access import ADMISSION
from doorstep.runs import approvals, asks, questions, records
from doorstep.settings import Settings
from doorstep.store import Transaction, param, tables

BATCH = 200

_EXPIRED = (
    select(tables.asks.c.run_id)
    .where(tables.asks.c.decided_at.is_(None), tables.asks.c.expires_at <= param("now"))
    .limit(BATCH)
)


def expire_asks(tx: Transaction, settings: Settings) -> None:
    for (run_id,) in tx.all(_EXPIRED, now=tx.now):
        tx.lock(ADMISSION)
        run = records.locked(tx, run_id)
        ask = asks.pending(tx, run_id)
        if ask is None or ask.expires_at > tx.now:
            continue  # answered while we waited for the lock
        if ask.kind == "approval":
            approvals.expire(tx, settings, run, ask)
        else:
            questions.expire(tx, run, ask)
            tx.signal(records.LEASES)
