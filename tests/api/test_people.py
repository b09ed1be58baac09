from datetime import UTC, datetime

from tests.api.support import client, member


async def test_me_shows_what_the_token_may_do(door, admin):
    me = await (await client(door, scopes=["run.read"])).get("/me")
    assert (me["person"]["roles"], me["scopes"]) == (["admin"], ["run.read"])


async def test_a_change_touches_only_the_keys_that_it_names(admin):
    details = {"name": "Sam", "email": "sam@example.com", "daily_cost": "0.1", "monthly_cost": 100}
    sam = await admin.post("/people", details, 201)
    assert (sam["roles"], sam["daily_cost"], sam["monthly_cost"]) == (["member"], "0.1", "100")
    changes = {"daily_cost": None, "scopes": ["tool:git.*"]}
    assert await admin.call("PATCH", "/people/sam", changes, expect=200) == sam | changes
    assert await admin.get("/people/sam@example.com") == sam | changes
    assert [one["name"] for one in await admin.items("/people")] == ["Sam", "admin"]
    assert (await admin.post("/people", {"name": "SAM"}, 409))["code"] == "person.name_taken"
    for wrong in ({"name": None}, {"daily_cost": -1}, {"daily_cost": "NaN"}, {"roles": ["boss"]}):
        await admin.call("PATCH", "/people/sam", wrong, expect=422)


async def test_removing_ends_access_and_erasing_deletes_content(door, admin):
    sam = await member(door, "Sam")
    await sam.run("private")
    await admin.call("DELETE", "/people/Sam", expect=204)
    await sam.get("/me", 401)
    assert await door.rows("messages")
    await admin.post(f"/people/{sam.actor.id}/erase", expect=204)
    assert await door.rows("messages") == []
    assert (await admin.call("DELETE", "/people/admin", expect=409))["code"] == "person.last_admin"


async def test_a_script_writes_to_its_persons_own_chat(door, admin):
    await admin.post("/me/messages", {"text": "Built."}, 404)
    chat = await door.pair(1)
    sent = await admin.post("/me/messages", {"text": "Built."}, 202)
    assert (sent["surface_id"], sent["pairing_id"]) == ("telegram", chat.link.id)
    assert await chat.hear() == "Built."
    assert await door.rows("runs") == []


async def test_usage_and_traces_count_in_exact_dollars(door, admin):
    sam = await member(door, "Sam")
    run = await sam.run("spend")
    today = datetime.now(UTC).date().isoformat()
    spent = {"day": today, "person_id": sam.actor.id, "person_name": "Sam", "cost": "0.0125"}
    assert await admin.items("/usage") == [spent]
    assert await admin.items("/usage", last="2020-01-31") == []
    await admin.get("/usage", 422, first="2020-01-01")
    assert (await sam.items(f"/traces/{run['id']}"))[-1]["detail"]["cost"] == "0.0125"


async def test_a_trace_follows_a_message_without_its_text(door, admin):
    receipt = await (await door.pair(1)).receipt("private words")
    await door.settled()
    steps = await admin.items(f"/traces/telegram:{receipt.update_id}")
    assert (steps[0]["what"], steps[-1]["what"]) == ("received", "reply.sent")
    assert "private" not in str(steps)
    refused = await door.chat(2).receipt("let me in")
    steps = await admin.items(f"/traces/{refused.id}")
    assert steps[0]["detail"]["disposition"] == "REJECTED_UNPAIRED"
