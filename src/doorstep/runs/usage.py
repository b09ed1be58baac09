"""What was spent, by day and person."""

from datetime import date

from sqlalchemy import func, select

from doorstep.access.actors import Actor
from doorstep.errors import Invalid
from doorstep.scopes import ADMIN, RUN_READ
from doorstep.store import Row, Transaction
from doorstep.store.tables import people, spend

MAX_DAYS = 366


def by_day(tx: Transaction, actor: Actor, first: date, last: date) -> list[Row]:
    """One's own spend, or everyone's for an admin. A run counts when it ends or parks."""
    actor.scopes.require(RUN_READ)
    if not 0 <= (last - first).days < MAX_DAYS:
        raise Invalid(
            "usage.range", f"Give a range of 1 to {MAX_DAYS} days, the earlier day first."
        )
    query = (
        select(spend.c.period.label("day"), people.c.id, people.c.name, spend.c.amount)
        .join(people, people.c.id == spend.c.holder)
        .where(spend.c.period.between(first.isoformat(), last.isoformat()))
        .where(func.length(spend.c.period) == len("2000-01-01"))
        .order_by(spend.c.period, people.c.name)
    )
    return tx.all(query if ADMIN in actor.scopes else query.where(people.c.id == actor.id))
