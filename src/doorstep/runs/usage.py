"""What was spent, by day and person."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import BigInteger, Select, func, select

from doorstep.access.actors import Actor
from doorstep.errors import Invalid
from doorstep.scopes import ADMIN, RUN_READ
from doorstep.store import Row, Transaction
from doorstep.store.tables import people, spend

MAX_DAYS = 366


@dataclass(frozen=True, slots=True)
class Summary:
    days: list[Row]
    """Each `day` on which something was spent, and its `amount`."""
    people: list[Row]
    """Each person's `id`, `name` and `amount`, the largest first."""
    leaders_by_day: list[Row]
    """As from `by_day`, for the first few of them."""


def by_day(tx: Transaction, actor: Actor, first: date, last: date) -> list[Row]:
    """One's own spend, or everyone's for an admin. A run counts when it ends or parks."""
    return tx.all(_visible(actor, first, last).order_by(spend.c.period, people.c.name))


def summary(tx: Transaction, actor: Actor, first: date, last: date, leaders: int) -> Summary:
    """The same, added up by the database: a row for each day and person can be too many to read."""
    rows = _visible(actor, first, last)
    total = func.sum(spend.c.amount).cast(BigInteger).label("amount")
    days = rows.with_only_columns(spend.c.period.label("day"), total).group_by(spend.c.period)
    each = rows.with_only_columns(people.c.id, people.c.name, total).group_by(people.c.id)
    ranked = tx.all(each.order_by(total.desc(), people.c.name))
    leading = [row for one in ranked[:leaders] for row in tx.all(rows.where(people.c.id == one.id))]
    return Summary(tx.all(days), ranked, leading)


def _visible(actor: Actor, first: date, last: date) -> Select[*tuple[Any, ...]]:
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
    )
    return query if ADMIN in actor.scopes else query.where(people.c.id == actor.id)
