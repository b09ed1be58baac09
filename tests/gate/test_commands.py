from decimal import Decimal

import pytest

from tests.harness import until

FORWARDED = {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}}
ECHO = 'agents.echo.kind = "echo"\n'


async def test_commands_get_through_a_busy_session_and_never_reach_the_model(door):
    door.hold_answers()
    await door.start()
    chat = await door.pair(1)
    chat.say("Take your time")
    await until(lambda: door.model.calls)

    assert "/stop" in await chat.ask("/help")
    assert "running" in await chat.ask("/Status")
    assert "no such approval" in await chat.ask("/approve ABC123")
    assert "Add the approval's id" in await chat.ask("/deny")
    assert await chat.ask("/stop.") == "Stopped."
    assert await chat.ask("/stop") == "Nothing is running."
    assert door.model.calls == 1


@pytest.mark.parametrize(
    ("text", "fields"),
    [("/new", FORWARDED), ("/usr/bin is full", {}), ("/new.txt is missing", {}), ("stop", {})],
)
async def test_what_only_looks_like_a_command_is_text(door, text, fields):
    await door.start()

    assert await (await door.pair(1)).ask(text, **fields) == f"Re: {text}"


async def test_status_shows_todays_spend_against_the_cap(door):
    await door.start("agents.assistant.price = { input = 1000, output = 0 }")
    chat = await door.member(1, "Sam", daily_cost=Decimal(5))
    await chat.ask("Hello")

    status = await chat.ask("/status")

    assert "Sam" in status
    assert f"${door.model.input_tokens / 1000:.2f} of $5.00" in status


async def test_agent_switches_among_those_that_one_may_use(door):
    await door.start(
        ECHO + 'agents.secret.kind = "echo"\nsurfaces.telegram.agent = "echo"\n'
        'roles.some = ["run.write", "surface.write", "agent:echo", "agent:assistant"]'
    )
    chat = await door.member(1, roles=["some"])
    assert await chat.ask("Hello") == "You said: Hello"

    listing = await chat.ask("/agent")
    assert "echo (in use)" in listing and "assistant" in listing and "secret" not in listing
    assert "agent:secret" in await chat.ask("/agent secret")
    assert "Did you mean assistant?" in await chat.ask("/agent asistant")

    await chat.ask("/agent Assistant")
    await chat.ask("/new")
    assert await chat.ask("Hello") == "Re: Hello"
