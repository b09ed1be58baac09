"""What the core relies on in every channel.

A new channel joins with a fixture that returns a `Service`, and that fixture's name in `SERVICES`.
"""

import asyncio
import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pytest

from doorstep.channels.contract import (
    Channel,
    ChannelError,
    Chunk,
    Fault,
    Inbound,
    Never,
    Sent,
    ShowsTyping,
    Skip,
    Unknown,
    Wait,
)
from doorstep.delivery.splitting import split
from doorstep.text import literal
from rig.fakes.slack import APP_TOKEN
from rig.fakes.telegram import TOKEN
from tests.channels.reading import Reading
from tests.mail.fake import PASSWORD, fake_mail, open_fake_mail  # noqa: F401

pytestmark = pytest.mark.surface

SERVICES = ["telegram_service", "slack_service", "email_service"]

Trouble = Literal["down", "silent", "cut", "unauthorized", "throttled", "refused"]


@dataclass
class Service:
    """A fake service as these tests drive it. Deadlines are short."""

    open: Callable[[], Channel]
    secret: str
    say: Callable[[int, str], object]
    """Someone, known by a number, writes in their direct chat."""
    say_nonsense: Callable[[], object]
    shown: Callable[[], list[str]]
    """The text of each message that has reached anyone."""
    trouble: Callable[[Trouble], None]
    """The next call of each kind meets this. `throttled` asks for 120 seconds."""


@pytest.fixture
def telegram_service(bot_api, bot_api_url, open_bot, short_deadlines):
    def trouble(kind):
        for method in ("getUpdates", "sendMessage", "sendChatAction"):
            if kind == "silent":
                bot_api.hang_next(method)
            elif kind == "cut":
                bot_api.drop_next_response(method)
            elif kind == "throttled":
                bot_api.fail_next(method, 429, retry_after=120)
            else:
                status = {"down": 500, "unauthorized": 401, "refused": 403}[kind]
                bot_api.fail_next(method, status, description=f"No answer at /bot{TOKEN}/{method}")

    return Service(
        open=lambda: open_bot(bot_api_url),
        secret=TOKEN.partition(":")[2],
        say=bot_api.user_says,
        say_nonsense=lambda: bot_api.put({"message": {"from": None}}),
        shown=lambda: [message.text for message in bot_api.sent],
        trouble=trouble,
    )


@pytest.fixture
def slack_service(slack, open_slack, short_slack_deadlines):
    def trouble(kind):
        slack.sockets.disconnect(grace_seconds=0)  # an open socket makes no call
        for method in ("apps.connections.open", "chat.postMessage"):
            if kind == "silent":
                slack.hang_next(method)
            elif kind == "cut":
                slack.drop_next_response(method)
            elif kind == "throttled":
                slack.fail_next(method, "ratelimited", 429, retry_after=120)
            elif kind == "down":
                slack.fail_next(method, f"No answer for {APP_TOKEN}", 503)
            else:
                slack.fail_next(method, "is_archived" if kind == "refused" else "token_revoked")

    return Service(
        open=open_slack,
        secret="rig-fake",  # of both tokens
        say=lambda number, text: slack.user_says(f"U{number}", text),
        say_nonsense=lambda: slack.put({"type": "message", "user": None}),
        shown=lambda: [post.text for post in slack.posts],
        trouble=trouble,
    )


@pytest.fixture
def email_service(fake_mail, open_fake_mail):  # noqa: F811
    return Service(
        open=open_fake_mail,
        secret=PASSWORD,
        say=fake_mail.say,
        say_nonsense=fake_mail.put_nonsense,
        shown=fake_mail.shown,
        trouble=fake_mail.trouble,
    )


@pytest.fixture(params=SERVICES)
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def channel(service):
    channel = service.open()
    await channel.connect()
    return channel


@pytest.fixture
async def reading(channel):
    """Past its first read, since a channel need not go back before that."""
    reading = Reading(channel)
    await reading.batch()
    return reading


@pytest.fixture
async def address(service, reading):
    service.say(1, "hello")
    return (await reading.one()).address


async def test_the_account_is_the_same_on_every_connection(service, channel):
    account = await channel.connect()
    assert account.id
    assert account == await service.open().connect()


async def test_messages_arrive_in_order_with_their_senders(service, reading):
    for person, text in [(1, "one"), (2, "two"), (1, "three")]:
        service.say(person, text)
    one, two, three = await reading.take(3)
    assert [one.text, two.text, three.text] == ["one", "two", "three"]
    assert one.sender == three.sender != two.sender
    assert one.chat == three.chat != two.chat
    assert two.address not in (one.address, three.address)
    assert len({one.update_id, two.update_id, three.update_id}) == 3
    assert one.direct


async def test_what_was_not_committed_comes_again_after_a_restart(service, channel, reading):
    service.say(1, "kept")
    await reading.one()
    service.say(1, "in flight")
    lost = await channel.read(reading.cursor)
    await channel.close()
    reading.channel = service.open()
    await reading.channel.connect()
    assert await reading.take(1) == lost.items
    assert [item.text for item in lost.items] == ["in flight"]


async def test_an_empty_read_does_not_lose_the_place(service, channel, reading):
    service.say(1, "once")
    await reading.one()
    cursor = reading.cursor
    for _ in range(2):
        batch = await channel.read(cursor)
        await channel.committed(batch)
        cursor = batch.cursor
        assert not batch.items


async def test_nonsense_does_not_hold_up_the_next_message(service, reading):
    service.say_nonsense()
    service.say(1, "sense")
    skipped, message = await reading.take(2)
    assert skipped.why is Skip.UNREADABLE
    assert isinstance(message, Inbound)


@pytest.mark.parametrize(
    ("trouble", "fault"),
    [
        ("down", Fault.SERVER_ERROR),
        ("silent", Fault.TIMEOUT),
        ("cut", Fault.UNREACHABLE),
        ("unauthorized", Fault.UNAUTHORIZED),
        ("throttled", Fault.RATE_LIMITED),
    ],
)
async def test_a_failed_read_is_named_and_loses_nothing(service, channel, reading, trouble, fault):
    service.trouble(trouble)
    service.say(1, "waiting")
    with pytest.raises(ChannelError) as raised:
        await reading.one()
    assert raised.value.fault is fault
    assert raised.value.retry_after == (120 if trouble == "throttled" else 0)
    await channel.connect()
    assert (await reading.one()).text == "waiting"


@pytest.mark.parametrize(
    ("trouble", "outcome", "arrivals"),
    [
        ("down", Wait(Fault.SERVER_ERROR), 0),
        ("unauthorized", Wait(Fault.UNAUTHORIZED), 0),
        ("throttled", Wait(Fault.RATE_LIMITED, 120), 0),
        ("refused", Never(Fault.BLOCKED), 0),
        ("silent", Unknown(Fault.TIMEOUT), 0),
        ("cut", Unknown(Fault.UNREACHABLE), 1),
    ],
)
async def test_a_failed_send_is_an_outcome_and_is_not_repeated(
    service, channel, address, trouble, outcome, arrivals
):
    service.trouble(trouble)
    assert await channel.send(address, Chunk("**first**")) == outcome
    assert await channel.send(address, Chunk("second")) == Sent()
    assert service.shown() == ["first"] * arrivals + ["second"]


async def test_sends_run_beside_each_other_and_beside_a_read(service, channel, reading, address):
    texts = [f"message {n}" for n in range(20)]
    sends = (channel.send(address, Chunk(text)) for text in texts)
    _, *outcomes = await asyncio.gather(reading.batch(), *sends)
    assert set(outcomes) == {Sent()}
    assert sorted(service.shown()) == sorted(texts)


async def test_every_chunk_of_a_long_answer_is_accepted(service, channel, address):
    size = channel.limits.chunk_size
    table = "|a|b|\n|-|-|\n" + f"|{'wide ' * 30}|1|\n" + "|x|y|\n" * 200
    answer = f"{'😀' * size}\n\n{table}\n{'**word** ' * size}"
    for markdown in split(answer, size, channel.measure):
        assert await channel.send(address, Chunk(markdown)) == Sent()
    shown = "".join(service.shown())
    assert (shown.count("😀"), shown.count("y"), shown.count("word")) == (size, 200, size)


async def test_a_name_is_shown_as_it_is(service, channel, address):
    name = r"*a* _b_ [c](d) <e> `f` ~~g~~ ||h|| $i$ \ &amp;"
    await channel.send(address, Chunk(f"From {literal(name)}"))
    assert service.shown() == [f"From {name}"]


@pytest.mark.parametrize("trouble", ["down", "silent", "cut", "unauthorized", "refused"])
async def test_the_secret_is_in_no_error_or_log(
    service, channel, reading, address, trouble, caplog
):
    caplog.set_level(logging.DEBUG)
    service.trouble(trouble)
    with pytest.raises(ChannelError) as raised:
        await reading.one()
    outcome = await channel.send(address, Chunk("hello"))
    if isinstance(channel, ShowsTyping):
        await channel.show_typing(address)
    error = raised.value
    said = [*traceback.format_exception(error), repr(error), repr(outcome), caplog.text]
    assert service.secret not in "".join(said)
    assert "://" not in error.advice
    assert error.__context__ is None
