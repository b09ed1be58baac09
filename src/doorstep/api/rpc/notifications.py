"""The `control/*` notifications, read from the log that every process writes its changes to."""

from doorstep.access import control, link_requests
from doorstep.access.actors import Actor
from doorstep.access.control import Change
from doorstep.api.rpc.openrpc import Notification
from doorstep.store import Row, Transaction
from doorstep.views import View
from doorstep.views.links import Empty, LinkDecision, LinkRequest

NOTIFICATIONS = {
    Change.LINK_REQUESTED.value: Notification(
        LinkRequest, "A request waits. Goes to the person that it names, or else to the admins."
    ),
    Change.LINK_DECIDED.value: Notification(
        LinkDecision, "A request waits no longer. Goes to those who could decide it."
    ),
    Change.LINKS_CHANGED.value: Notification(
        Empty, "A link was made or removed. Goes to its person and to the admins."
    ),
}


def since(tx: Transaction, actor: Actor, cursor: int) -> tuple[list[tuple[str, View]], int]:
    """What the actor may hear of, as methods with their params, and the cursor to go on from."""
    latest = control.latest_id(tx)  # first, so that nothing committed meanwhile is passed over
    events = control.after(tx, actor, cursor)
    news = [(event.change, params) for event in events if (params := _params(tx, actor, event))]
    return news, events[-1].id if events else max(cursor, latest)


def _params(tx: Transaction, actor: Actor, event: Row) -> View | None:
    if event.change == Change.LINKS_CHANGED:
        return Empty()
    if event.change == Change.LINK_DECIDED:
        return LinkDecision(request=event.request_id, result=event.result)
    request = link_requests.find(tx, event.request_id)
    # By now it may have been sent on, or erased with its person.
    return LinkRequest.of(request) if request and link_requests.is_for(actor, request) else None
