from tests.api.support import client, member


async def asked(caller, session=None):
    run = await caller.run("act tea", "parked", session)
    return run, f"/approvals/{run['waiting_on']['id']}"


async def test_an_approval_shows_the_call_and_is_given_once(admin):
    run, path = await asked(admin)
    approval = await admin.get(path)
    assert (approval["tool"], approval["arguments"]) == ("shop.order", '{"item": "tea"}')
    assert await admin.items("/approvals", state="pending") == [approval]

    decision = await admin.post(f"{path}/approve")
    assert decision["state"] == "approved" and decision["for_session"] is False
    assert (await admin.reach(run["id"], "completed"))["answer"] == "Ordered."
    assert (await admin.post(f"{path}/deny", expect=409))["code"] == "approval.decided"
    assert await admin.items("/approvals", state="pending") == []
    _, next_path = await asked(admin, run["session_id"])
    assert next_path != path


async def test_an_approval_for_the_session_covers_the_next_call(admin):
    run, path = await asked(admin)
    assert (await admin.post(f"{path}/approve", {"for_session": True}))["for_session"] is True
    await admin.reach(run["id"], "completed")
    assert (await admin.run("act cake", session=run["session_id"]))["answer"] == "Ordered."


async def test_deciding_shows_nothing_that_needs_the_reading_scope(door, admin):
    run, path = await asked(admin)
    decider = await client(door, scopes=["approval.resolve"])
    assert "tea" not in str(await decider.post(f"{path}/deny")) + str(run)
    assert "denied" in (await admin.reach(run["id"], "completed"))["answer"]


async def test_an_approver_sees_the_action_but_not_the_session(door):
    await door.start("limits.surfaces.self_approval = false")
    admin, sam = await client(door), await member(door, "Sam")
    run, path = await asked(sam)
    assert (await sam.post(f"{path}/approve", expect=403))["code"] == "approval.not_approver"
    assert (await admin.get(path))["person_id"] == sam.actor.id
    await admin.get(f"/runs/{run['id']}", 404)
    assert (await admin.post(f"{path}/approve"))["decided_by"] == admin.actor.id
    assert (await sam.reach(run["id"], "completed"))["answer"] == "Ordered."
