"""Who may decide an approval. A policy names people by name or email, or as `role:NAME`."""

from collections.abc import Sequence

from doorstep.access import people
from doorstep.access.actors import held_scopes
from doorstep.scopes import APPROVAL_RESOLVE
from doorstep.settings import Settings
from doorstep.store import Row, Transaction

MAX_APPROVERS = 50


def by_default(settings: Settings, requester: Row) -> list[str]:
    """People approve their own runs' actions where they may. Otherwise the admins do."""
    return [requester.id] if _eligible(settings, requester, requester.id) else ["role:admin"]


def find(tx: Transaction, settings: Settings, named: Sequence[str], requester_id: str) -> list[Row]:
    found: dict[str, Row] = {}
    for name in named:
        if name.startswith("role:"):
            matches = people.with_role(tx, name.removeprefix("role:"), MAX_APPROVERS)
        else:
            matches = list(filter(None, [people.lookup(tx, name)]))
        found |= {one.id: one for one in matches if _eligible(settings, one, requester_id)}
    return list(found.values())[:MAX_APPROVERS]


def includes(settings: Settings, named: Sequence[str], person: Row, requester_id: str) -> bool:
    """Whether the person is an approver now, whatever they were when the approval was made."""
    known_as = {person.id, person.email, person.folded_name}
    known_as |= {f"role:{role}" for role in person.roles.split()}
    is_named = any(people.fold(name) in known_as for name in named)
    return is_named and _eligible(settings, person, requester_id)


def _eligible(settings: Settings, person: Row, requester_id: str) -> bool:
    if person.id == requester_id and not settings.limits.surfaces.self_approval:
        return False
    return APPROVAL_RESOLVE in held_scopes(settings, person)
