"""The audit log: who did what, for whom, and who approved. Never text, codes or secrets."""

import json
from typing import Protocol

from doorstep.scopes import ADMIN, Scopes
from doorstep.store import Page, Row, Transaction
from doorstep.store.tables import audit


class Doer(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def via(self) -> str: ...

    @property
    def scopes(self) -> Scopes: ...


def record(
    tx: Transaction,
    action: str,
    actor: Doer | None,
    target: str,
    *,
    for_id: str | None = None,
    approver_id: str | None = None,
    **detail: object,
) -> None:
    """Call it in the transaction that makes the change. No actor means Doorstep or a stranger."""
    tx.insert(
        audit,
        at=tx.now,
        action=action,
        actor_id=actor and actor.id,
        via=actor and actor.via,
        for_id=for_id,
        approver_id=approver_id,
        target=target,
        detail=json.dumps(detail),
    )


def listing(
    tx: Transaction, actor: Doer, page: Page, action: str | None = None
) -> tuple[list[Row], str | None]:
    """`action` is a whole action, or the start of one, such as `link.`."""
    actor.scopes.require(ADMIN)
    query = audit.select()
    if action:
        query = query.where(audit.c.action.startswith(action, autoescape=True))
    return tx.page(query, audit.c.id, page)
