from datetime import UTC, datetime, timedelta

from tests.api.support import client, member

MINT = "/surfaces/telegram/pairing-codes"


async def test_surfaces_are_listed_with_their_health(door, admin):
    assert [one["id"] for one in await admin.items("/surfaces")] == ["telegram", "web"]
    web = await admin.get("/surfaces/web")
    assert (web["health"], web["handle"]) == ("healthy", f"{door.url}/chat/web")
    assert "Did you mean `telegram`?" in (await admin.get("/surfaces/telegramm", 404))["message"]


async def test_a_minted_code_pairs_and_the_pairing_is_revoked_then_deleted(door, admin):
    minted = await admin.post(MINT, {}, 201, key="1")
    lasts = datetime.fromisoformat(minted["expires_at"]) - datetime.now(UTC)
    assert timedelta(minutes=9) < lasts <= timedelta(minutes=10)
    chat = door.chat(7)
    assert (await chat.ask(f"/pair {minted['code']}")).startswith("Paired")

    (pairing,) = await admin.items("/surfaces/telegram/pairings")
    assert (pairing["channel"], pairing["identity"]) == ("telegram", "7")
    assert "run.write" in pairing["granted_scopes"] and "admin" not in pairing["granted_scopes"]
    path = f"/surfaces/pairings/{pairing['id']}"
    assert (await admin.call("DELETE", path, expect=409))["code"] == "pairing.live"
    assert (await admin.post(f"{path}/revoke"))["revoked_at"]
    assert (await chat.receipt("hello")).disposition == "REJECTED_UNPAIRED"
    await admin.call("DELETE", path, expect=204)
    assert await admin.items("/surfaces/telegram/pairings") == []


async def test_minting_needs_a_key_and_a_repeat_never_shows_the_code(admin):
    assert "Idempotency-Key" in (await admin.post(MINT, {}, 422))["message"]
    minted = await admin.post(MINT, {}, 201, key="once")
    repeat = await admin.post(MINT, {}, 409, key="once")
    assert repeat["retryable"] is False
    assert repeat["details"] == {"id": minted["id"], "expires_at": minted["expires_at"]}
    assert minted["code"] not in str(repeat)


async def test_a_grant_is_spelt_out_and_no_wider_than_the_minters(door, admin):
    sam = await member(door, "Sam")
    await sam.post(MINT, {"granted_scopes": ["admin"]}, 403, key="1")
    await sam.post(MINT, {"granted_scope": ["run.read"]}, 422, key="1")
    await sam.post(MINT, {"delegate": "Kim"}, 422, key="1")
    minted = await sam.post(MINT, {"delegate": "Kim", "granted_scopes": ["run.read"]}, 201, key="1")
    assert (minted["delegate"], minted["granted_scopes"]) == ("Kim", ["run.read"])


async def test_a_surface_that_left_the_config_mints_nothing(door, admin):
    del door.config["surfaces"]["telegram"]
    await door.start()
    refusal = await (await client(door)).post(MINT, {}, 409, key="1")
    assert refusal["code"] == "surface.unavailable"
