"""The other tests are only as good as the fake, so it is held to the Bot API's rules here."""

import aiohttp
import pytest
from aiogram.types import Message, Update, User

from rig.fakes.telegram import TOKEN
from tests.channels.bot_api_types import check


@pytest.fixture
async def call(bot_api_url):
    async with aiohttp.ClientSession(bot_api_url) as session:

        async def call(method, token=TOKEN, **params):
            async with session.post(f"/bot{token}/{method}", json=params) as response:
                answer = await response.json()
            return answer["result"] if answer["ok"] else answer["error_code"]

        yield call


def ids(updates):
    return [update["update_id"] for update in updates]


async def test_what_it_says_fits_the_api_types(bot_api, call):
    bot_api.user_says(42, "/start CODE")
    bot_api.user_says(42, "hello", chat=-5)
    bot_api.user_presses(42, "/stop")
    updates = await call("getUpdates")
    assert len(updates) == 3
    for update in updates:
        check(Update, update)
    check(User, await call("getMe"))
    check(Message, await call("sendMessage", chat_id=42, text="hi"))


async def test_only_a_near_offset_confirms(bot_api, call):
    for _ in range(3):
        bot_api.user_says(42, "hi")
    assert ids(await call("getUpdates", offset=5000)) == [1001, 1002, 1003]
    assert ids(await call("getUpdates", offset=1002)) == [1002, 1003]
    assert ids(await call("getUpdates")) == [1002, 1003]
    assert ids(await call("getUpdates", offset=-1)) == [1003]


async def test_a_quickly_repeated_offset_gets_one_update(bot_api, call):
    bot_api.updates.throttle_repeats = True
    bot_api.user_says(42, "one")
    bot_api.user_says(42, "two")
    assert [len(await call("getUpdates", offset=1001)) for _ in range(2)] == [2, 1]


async def test_a_confirmed_update_can_be_offered_once_more(bot_api, call):
    update = bot_api.user_says(42, "hi")
    assert await call("getUpdates", offset=1002) == []
    bot_api.redeliver(update)
    assert [await call("getUpdates", offset=1002) for _ in range(2)] == [[update], []]


async def test_allowed_updates_persist_when_left_out(bot_api, call):
    await call("getUpdates", allowed_updates=["callback_query"])
    await call("getUpdates")
    bot_api.user_says(42, "never queued")
    assert not bot_api.updates.pending


async def test_a_webhook_stops_polling_until_it_is_deleted(call):
    await call("setWebhook", url="https://example.com/hook")
    assert await call("getUpdates") == 409
    await call("deleteWebhook")
    assert await call("getUpdates") == []


async def test_another_bot_has_its_own_token_and_ids(bot_api, call):
    bot_api.become("8:other", first_update_id=12)
    bot_api.user_says(42, "hi")
    assert await call("getMe") == 401
    assert (await call("getMe", token="8:other"))["id"] == 8
    assert ids(await call("getUpdates", token="8:other", offset=880001)) == [12]


@pytest.mark.parametrize(
    "params",
    [
        {"text": " "},
        {"text": "x" * 4097},
        {"text": "hi", "entities": [{"type": "bold", "offset": 1, "length": 2}]},
        {"text": "😀", "entities": [{"type": "bold", "offset": 0, "length": 1}]},
        {"text": "a", "entities": [{"type": "text_link", "offset": 0, "length": 1, "url": "a.py"}]},
        {
            "text": "hi",
            "reply_markup": {"inline_keyboard": [[{"text": "a", "callback_data": "é" * 33}]]},
        },
    ],
)
async def test_it_refuses_what_telegram_refuses(bot_api, call, params):
    assert await call("sendMessage", chat_id=42, **params) == 400
    assert not bot_api.sent
