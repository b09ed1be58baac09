from doorstep.runs.submit import MAX_MESSAGE_CHARACTERS
from tests.api.support import SECRET, client


async def test_a_message_is_answered_and_attributed_to_its_token(admin):
    run = await admin.run("hello")
    assert (run["answer"], run["waiting_on"], run["spent"]) == ("hello", None, "0")
    session = f"/sessions/{run['session_id']}"
    answer, asked = await admin.items(f"{session}/messages")
    assert (answer["role"], answer["origin"], asked["role"]) == ("assistant", None, "user")
    assert asked["origin"] == run["origin"]
    assert (run["origin"]["client"], run["origin"]["via"]) == (
        "api",
        (await admin.get("/me"))["via"],
    )
    assert [one["id"] for one in await admin.items(f"{session}/runs")] == [run["id"]]
    assert await admin.items("/sessions") == [await admin.get(session)]


async def test_a_repeated_key_submits_once(admin):
    session = await admin.session()
    first = await admin.say(session, "hello", key="k")
    assert await admin.say(session, "hello", key="k") == first | {"outcome": "repeated"}
    assert (await admin.say(session, "other", 409, key="k"))["code"] == "message.key_reused"
    assert len(await admin.items(f"/sessions/{session}/runs")) == 1


async def test_a_busy_session_refuses_until_its_run_is_stopped(admin):
    run = await admin.run("hang", "running")
    refusal = await admin.say(run["session_id"], "more", 409)
    assert (refusal["code"], refusal["retryable"]) == ("session.busy", True)
    assert (await admin.post(f"/runs/{run['id']}/stop"))["state"] == "stopped"
    assert (await admin.run("more", session=run["session_id"]))["answer"] == "more"


async def test_closing_a_session_stops_its_run_and_takes_no_more(admin):
    run = await admin.run("hang", "running")
    assert (await admin.post(f"/sessions/{run['session_id']}/close"))["closed_at"]
    assert (await admin.get(f"/runs/{run['id']}"))["answer"] == "Stopped."
    refusal = await admin.say(run["session_id"], "more", 409)
    assert (refusal["code"], refusal["retryable"]) == ("session.closed", False)


async def test_the_next_message_answers_a_question(admin):
    run = await admin.run("ask Which one?", "parked")
    assert (run["waiting_on"]["kind"], run["waiting_on"]["question"]) == ("question", "Which one?")
    assert (await admin.say(run["session_id"], "Blue"))["outcome"] == "answered"
    assert (await admin.reach(run["id"], "completed"))["answer"] == "So: Blue"


async def test_a_conversation_from_a_chat_goes_on_over_the_api(door, admin):
    chat = await door.pair(1)
    await chat.ask("one")
    (session,) = await admin.items("/sessions")
    assert session["metadata"] == {"surface": "telegram"}
    await admin.run("two", session=session["id"])
    await door.settled()
    assert chat.unheard == []


async def test_only_granted_agents_are_listed_and_usable(door):
    await door.start('agents.other.kind = "echo"')
    narrow = await client(door, scopes=["run.write", "agent:other"])
    assert await narrow.items("/agents") == [{"name": "other", "kind": "echo", "default": False}]
    assert (await narrow.post("/sessions", {"agent": "other"}, 201))["agent"] == "other"
    await narrow.post("/sessions", None, 403)
    assert (await narrow.post("/sessions", {"agent": "nobody"}, 422))["code"] == "agent.unknown"


async def pages(caller, path, **query):
    found = [await caller.get(path, **query)]
    while found[-1]["next"]:
        found.append(await caller.get(path, after=found[-1]["next"], **query))
    return [page["items"] for page in found]


async def test_pages_run_from_the_newest_to_the_oldest(admin):
    made = [await admin.session() for _ in range(5)]
    found = await pages(admin, "/sessions", limit=2)
    assert [[one["id"] for one in page] for page in found] == [made[:2:-1], made[2:0:-1], made[:1]]
    await admin.get("/sessions", 422, limit=501)
    await admin.get(f"/sessions/{made[0]}/messages", 422, after="9" * 30)


async def test_a_page_of_long_messages_ends_early(admin):
    session = await admin.session()
    for _ in range(3):
        await admin.run("x " * (MAX_MESSAGE_CHARACTERS // 2), session=session)
    assert [len(page) for page in await pages(admin, f"/sessions/{session}/messages")] == [5, 1]


async def test_text_that_leaves_is_redacted(admin):
    run = await admin.run(f"my key is {SECRET}")
    texts = [one["text"] for one in await admin.items(f"/sessions/{run['session_id']}/messages")]
    assert [*texts, run["answer"]] == ["my key is [redacted api_key]"] * 3
    assert SECRET not in str(await admin.post("/people", {"name": "a", "roles": [SECRET]}, 422))
    assert SECRET not in str(await admin.post("/sessions", {SECRET: SECRET}, 422))
