"""Approvals: those that one's runs asked for, and those that one was asked about."""

from typing import Literal

from pydantic import StrictBool

from doorstep.api.caller import Calling, token_router
from doorstep.api.inputs import Body, Paging
from doorstep.runs import approvals, asks
from doorstep.views import Approval, Decision, Listing

router = token_router("Approvals")


class Consent(Body):
    for_session: StrictBool = False
    """Also allow this tool's later calls in the same session."""


@router.get("/approvals")
async def list_approvals(
    caller: Calling,
    page: Paging,
    state: Literal["pending", "approved", "denied", "expired", "void"] | None = None,
) -> Listing[Approval]:
    """A page of long arguments ends early. Needs `approval.read`."""
    rows, after = await caller.run(approvals.listing, page, asks.State(state) if state else None)
    redact = caller.context.redact
    return Listing[Approval](items=[Approval.of(row, redact) for row in rows], next=after)


@router.get("/approvals/{approval_id}")
async def get_approval(caller: Calling, approval_id: str) -> Approval:
    """Needs `approval.read`."""
    return Approval.of(await caller.run(approvals.get, approval_id), caller.context.redact)


@router.post("/approvals/{approval_id}/approve")
async def approve(caller: Calling, approval_id: str, body: Consent | None = None) -> Decision:
    """The first answer wins. Needs `approval.resolve`."""
    for_session = body is not None and body.for_session
    decided = await caller.run_with_settings(
        approvals.decide, approval_id, approve=True, for_session=for_session
    )
    return Decision.of(decided)


@router.post("/approvals/{approval_id}/deny")
async def deny(caller: Calling, approval_id: str) -> Decision:
    """The first answer wins. Needs `approval.resolve`."""
    return Decision.of(await caller.run_with_settings(approvals.decide, approval_id, approve=False))
