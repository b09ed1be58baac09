import os
import socket

import pytest

from doorstep.channels.telegram import TelegramSettings
from doorstep.config.secrets import Secrets
from rig.fakes import serving
from rig.fakes.telegram import TOKEN, FakeTelegram
from tests.channels.bot_api_types import check_request
from tests.slack.fixtures import open_slack, short_slack_deadlines, slack, slack_url  # noqa: F401


@pytest.fixture(autouse=True)
def no_proxy_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def short_deadlines(monkeypatch):
    monkeypatch.setattr("doorstep.channels.telegram.channel.POLL_SECONDS", 0)
    for name in ("READ", "CALL", "SIGNAL"):
        monkeypatch.setattr(f"doorstep.channels.telegram.channel.{name}_DEADLINE_SECONDS", 0.6)


@pytest.fixture
def refusing_port():
    """Held for the test but not listened on, so nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def bot_api():
    """Afterwards, whatever it was asked is checked against aiogram's types."""
    fake = FakeTelegram()
    yield fake
    for method, params in fake.requests:
        check_request(method, params)


@pytest.fixture
async def bot_api_url(bot_api):
    async with serving(bot_api.app) as url:
        yield url


@pytest.fixture
async def open_bot(tmp_path):
    opened = []

    def open_bot(url, token=TOKEN):
        (tmp_path / "bot.token").touch(mode=0o600)
        (tmp_path / "bot.token").write_text(f"{token}\n")
        settings = TelegramSettings(kind="telegram", token_file="bot.token", api_url=url)
        opened.append(settings.open(Secrets(tmp_path)))
        return opened[-1]

    yield open_bot
    for channel in opened:
        await channel.close()


@pytest.fixture
async def bot(bot_api_url, open_bot):
    channel = open_bot(bot_api_url)
    await channel.connect()
    return channel
