"""Surfaces and their pairings. These routes exist only while surfaces are switched on."""

from typing import Annotated

from pydantic import Field

from doorstep import offboarding
from doorstep.access import links, pairing, surfaces
from doorstep.api.caller import Calling, token_router
from doorstep.api.inputs import IDEMPOTENCY_KEY, Body, Names, Paging
from doorstep.views import Listing, MintedCode, Pairing, Surface

router = token_router("Surfaces")


class CodeRequest(Body):
    granted_scopes: Names | None = None
    """No wider than your own. By default, chatting and approving."""
    delegate: str | None = Field(None, max_length=80)
    """Names a third party who is to act as you. It needs `granted_scopes`."""


@router.get("/surfaces")
async def list_surfaces(caller: Calling) -> Listing[Surface]:
    """Needs `surface.read`."""
    found = await caller.run_with_settings(surfaces.listing)
    return Listing[Surface](items=[Surface.of(surface) for surface in found])


@router.get("/surfaces/{surface_id}")
async def get_surface(caller: Calling, surface_id: str) -> Surface:
    """Needs `surface.read`."""
    return Surface.of(await caller.run_with_settings(surfaces.get, surface_id))


@router.get("/surfaces/{surface_id}/pairings")
async def list_pairings(caller: Calling, surface_id: str, page: Paging) -> Listing[Pairing]:
    """Your own, or for an admin everyone's. Needs `surface.read`."""
    rows, after = await caller.run_with_settings(links.listing, surface_id, page)
    return Listing[Pairing](items=[Pairing.of(row) for row in rows], next=after)


@router.post("/surfaces/{surface_id}/pairing-codes", status_code=201)
async def mint_pairing_code(
    caller: Calling, surface_id: str, key: Annotated[str, IDEMPOTENCY_KEY], body: CodeRequest
) -> MintedCode:
    """A code is shown once, so a repeated key is a 409. Needs `surface.write`."""
    minted = await caller.run_with_settings(
        pairing.mint,
        surface_id,
        scopes=body.granted_scopes,
        delegate=body.delegate,
        idempotency_key=key,
    )
    return MintedCode.of(minted)


@router.post("/surfaces/pairings/{pairing_id}/revoke")
async def revoke_pairing(caller: Calling, pairing_id: str) -> Pairing:
    """Stops its runs and drops what was still to be sent there. Needs `surface.write`."""
    return Pairing.of(await caller.run(offboarding.revoke_link, pairing_id))


@router.delete("/surfaces/pairings/{pairing_id}", status_code=204)
async def delete_pairing(caller: Calling, pairing_id: str) -> None:
    """Only once it is revoked. Needs `surface.write`."""
    await caller.run(links.delete, pairing_id)
