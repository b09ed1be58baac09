"""Where a message goes when its session already has a run."""

import pytest

from doorstep import clock
from doorstep.access import tokens
from doorstep.errors import Forbidden
from doorstep.runs.submit import MAX_WAITING_RUNS
from tests.harness import until


async def asking_agent(turn):
    return f"{turn.text}: {await turn.ask('Which order?', key='1')}"


@pytest.mark.surface
async def test_a_busy_session_rejects_and_stores_nothing(door):
    release = door.hold_answers()
    await door.start()
    chat = await door.pair(1)
    chat.say("First")
    await until(lambda: door.model.calls)

    receipt = await chat.receipt("Second thought")

    assert receipt.disposition == "REJECTED_ACTIVE_RUN"
    assert "Send it again after the answer, or /stop" in await chat.hear()
    release.set()
    assert await chat.hear() == "Re: First"
    assert "Second thought" not in await door.everything()


@pytest.mark.surface
async def test_the_next_plain_message_answers_a_question(door):
    door.use_agent(asking_agent)
    await door.start()
    chat = await door.pair(1)
    assert "Which order?" in await chat.ask("Refund")
    assert "waiting for question" in await chat.ask("/status")
    (run,) = await door.rows("runs")
    assert (run.state, run.worker, run.reserved) == ("parked", None, 0)

    await door.start()
    receipt = await chat.receipt("42")

    assert (receipt.disposition, receipt.run_id) == ("INPUT_DELIVERED", run.id)
    assert await chat.hear() == "Refund: 42"


async def test_a_question_that_goes_unanswered_ends_its_run(door):
    door.use_agent(asking_agent)
    await door.start()
    chat = await door.pair(1)
    await chat.ask("Refund")

    door.move_clock(24 * clock.HOUR + 1)

    assert "run.unanswered" in await chat.hear()


async def test_a_chat_without_the_scope_gets_a_question_s_id_but_not_its_text(door):
    door.use_agent(asking_agent)
    await door.start()
    chat = await door.pair(1, scopes=["run.write", "agent:*"])

    notice = await chat.ask("Refund")

    assert (await door.rows("asks"))[0].id in notice and "Which order" not in notice


async def test_a_queue_keeps_messages_in_order_with_a_clean_history(door):
    release = door.hold_answers()
    await door.start('limits.surfaces.busy = "queue"')
    chat = await door.pair(1)
    chat.say("One")
    await until(lambda: door.model.calls)
    await chat.receipt("Two")
    await chat.receipt("Three")

    release.set()

    assert [await chat.hear(), await chat.hear()] == ["Re: One", "Re: Two\n\nThree"]
    sent = [message["content"] for message in door.model.requests[-1]["messages"][1:]]
    assert sent == ["One", "Re: One", "Two\n\nThree"]


async def test_a_queue_is_bounded_and_stop_clears_it(door):
    door.hold_answers()
    await door.start('limits.surfaces.busy = "queue"\nagents.assistant.max_cost = 0.5')
    chat, admin = await door.pair(1), await door.actor()
    chat.say("First")
    await until(lambda: door.model.calls)
    (session,) = await door.rows("sessions")
    for _ in range(MAX_WAITING_RUNS // 2):  # two clients in turn, so that nothing joins
        await chat.receipt("From the phone")
        await door.submit(admin, session.id, "From the desk")

    assert (await chat.receipt("Too many")).reason == "session.queue_full"
    await chat.receipt("/stop")

    assert {run.state for run in await door.rows("runs")} == {"stopped"}
    assert door.model.calls == 1


async def test_a_paste_that_the_client_split_is_one_turn(door):
    await door.start()
    chat = await door.pair(1)

    await chat.receipt("a" * 4096)
    await chat.receipt("the rest")
    await door.settled()

    assert [body["messages"][-1]["content"] for body in door.model.requests] == [
        "a" * 4096 + "\n\nthe rest"
    ]


async def test_a_split_paste_is_one_answer(door):
    async def agent(turn):
        return (await turn.ask("Paste it", key="1"))[-12:]

    door.use_agent(agent)
    await door.start()
    chat = await door.pair(1)
    await chat.ask("Review")

    await chat.receipt("a" * 4096)
    await chat.receipt("the rest")

    assert await chat.hear() == "aa\n\nthe rest"


async def test_a_token_that_lacks_a_runs_tools_cannot_answer_its_question(door):
    door.use_agent(asking_agent)
    await door.start()
    await (await door.pair(1)).ask("Refund")
    (session,) = await door.rows("sessions")
    token = await door.token(scopes=["run.write", "agent:*"])
    narrow = await door.store.run(tokens.authenticate, door.settings, token)

    with pytest.raises(Forbidden, match="tool:"):
        await door.submit(narrow, session.id, "42")

    assert (await door.submit(await door.actor(), session.id, "42")).outcome == "answered"
