"""Tells a sender that their message waits behind an approval, which a plain "yes" can't decide."""

from doorstep.access.actors import Actor
from doorstep.ingress.arrival import Arrival
from doorstep.runs import approvals, asks, records

BEHIND = "Your message waits behind approval {id}. {how} To end the run instead, send `/stop`."
DECIDE = "To decide it, send `/approve {id}` or `/deny {id}`."
NOT_THEIRS = "Someone else has to decide it."


def tell_if_behind_approval(arrival: Arrival, actor: Actor, session_id: str) -> None:
    """Once for each sender and approval."""
    tx = arrival.tx
    ask = asks.pending(tx, records.open_in(tx, session_id)[0].id)
    if ask is None or ask.kind != "approval":
        return
    how = DECIDE if approvals.may_decide(arrival.settings, actor.person, ask) else NOT_THEIRS
    notice = BEHIND.format(id=ask.id, how=how.format(id=ask.id))
    arrival.tell_once(notice, f"run.behind_approval {ask.id}", until=ask.expires_at)
