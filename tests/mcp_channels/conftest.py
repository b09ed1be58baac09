import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from doorstep.channels.mcp import McpSettings, subscription
from doorstep.config.home import write_private
from doorstep.config.secrets import Secrets
from doorstep.ingress import reader
from rig.fakes.mcp_events import FakeEvents, http_app
from rig.fakes.telegram import TOKEN
from tests.channels.conftest import bot_api, bot_api_url  # noqa: F401
from tests.channels.reading import Reading
from tests.mail.fake import fake_mail  # noqa: F401
from tests.mcp_channels.support import BEARER, Front, relaying, serving_mcp
from tests.slack.fixtures import slack, slack_url  # noqa: F401


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(subscription, "FIRST_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr(reader, "FIRST_PAUSE_SECONDS", 0.02)


@pytest.fixture
def fake(tmp_path):
    return FakeEvents(tmp_path / "server")


@pytest.fixture
async def url(fake):
    async with serving_mcp(http_app(fake, "sep")) as url:
        yield url


@pytest.fixture
async def front(door):
    write_private(door.home / "bearer.token", BEARER)
    return Front(door)


@pytest.fixture
def listen(url, open_mcp):
    """A channel on the fake, with a first cursor for each subscription."""

    async def listen(subscriptions=3, **table):
        reading = Reading(open_mcp(**table if "command" in table else {"url": url} | table))
        await reading.channel.connect()
        while len(json.loads(reading.cursor or "{}")) < subscriptions:
            await reading.batch()
        return reading

    return listen


@pytest.fixture
async def open_mcp(tmp_path):
    write_private(tmp_path / "bearer.token", BEARER)
    opened = []

    def open_mcp(**table):
        token = {"token_file": "bearer.token"} if "url" in table else {}
        table = {"kind": "mcp", "channels": ["slack", "email"]} | token | table
        opened.append(McpSettings(**table).open(Secrets(tmp_path)))
        return opened[-1]

    yield open_mcp
    await asyncio.gather(*(channel.close() for channel in opened))


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def telegram_table(tmp_path, bot_api_url):  # noqa: F811
    write_private(tmp_path / "relayed.token", TOKEN)
    return {"kind": "telegram", "token_file": "relayed.token", "api_url": bot_api_url}


@pytest.fixture
async def telegram_relay(tmp_path, telegram_table):
    async with relaying(tmp_path, telegram_table) as url:
        yield url
