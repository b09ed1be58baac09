import time
from collections import Counter

import pytest

from doorstep import clock


async def dispositions(door, updates):
    return Counter([(await door.receipt_of(update)).disposition for update in updates])


@pytest.mark.surface
async def test_a_flood_is_cut_off_but_commands_and_others_get_through(door):
    await door.start()
    chat, other = await door.pair(1), await door.member(2)
    await door.stop()
    door.move_clock(clock.MINUTE)
    now = int(clock.now())
    flood = [chat.say(f"Message {number}", date=now) for number in range(25)]
    command = chat.say("/status", date=now)
    other.say("Hello")

    await door.serve()

    assert await dispositions(door, flood) == {"SUBMITTED": 20, "REJECTED_RATE": 5}
    assert (await door.receipt_of(command)).disposition == "COMMAND_HANDLED"
    assert await other.hear() == "Re: Hello"
    await door.settled()
    assert sum("too fast" in text for text in chat.unheard) == 1
    assert "Message 20" not in await door.everything()

    door.move_clock(10)
    assert (await chat.receipt("Calmer", date=now + 10)).disposition == "SUBMITTED"


async def test_a_nights_backlog_is_no_flood_and_makes_one_turn_in_order(door):
    await door.start()
    chat = await door.pair(1)
    await door.stop()
    evening = int(time.time()) + 60
    texts = [f"Thought {number}" for number in range(130)]  # more than one batch
    for minute, text in enumerate(texts):
        chat.say(text, date=evening + minute * 60)
    door.move_clock(8 * clock.HOUR)

    await door.serve()

    assert (await chat.hear()).split("\n\n") == [f"Re: {texts[0]}", *texts[1:]]
    assert door.model.calls == 1


async def test_commands_have_a_limit_of_their_own(door):
    await door.start("limits.surfaces.commands_per_minute = 3")
    chat = await door.pair(1)
    now = int(time.time())

    commands = [chat.say("/help", date=now) for _ in range(5)]

    assert await dispositions(door, commands) == {"COMMAND_HANDLED": 3, "REJECTED_RATE": 2}
    assert (await chat.receipt("Hello")).disposition == "SUBMITTED"


async def test_an_older_command_after_a_newer_one_is_no_flood(door):
    await door.start()
    chat = await door.pair(1)
    door.telegram.user_presses(1, "/help")  # a press has no time of its own

    receipt = await chat.receipt("/stop", date=int(time.time()) - 90)

    assert receipt.disposition == "COMMAND_HANDLED"
