"""A fake Slack, and channels on it. The contract suite uses these too."""

import pytest

from doorstep.channels.slack import SlackSettings
from doorstep.config.home import write_private
from doorstep.config.secrets import Secrets
from rig.fakes import serving
from rig.fakes.slack import APP_TOKEN, BOT_TOKEN, FakeSlack

TOKEN_FILES = {"bot_token_file": "slack-bot.token", "app_token_file": "slack-app.token"}


def write_tokens(home, bot=BOT_TOKEN, app=APP_TOKEN):
    for file, token in zip(TOKEN_FILES.values(), (bot, app), strict=True):
        (home / file).unlink(missing_ok=True)
        write_private(home / file, token)


@pytest.fixture
def slack():
    """Afterwards, no post may have pinged or unfurled."""
    fake = FakeSlack()
    yield fake
    assert not any(post.pings or post.unfurls for post in fake.posts)


@pytest.fixture
async def slack_url(slack):
    async with serving(slack.app) as url:
        yield f"{url}/api"


@pytest.fixture
def short_slack_deadlines(monkeypatch):
    monkeypatch.setattr("doorstep.channels.slack.api.CALL_DEADLINE_SECONDS", 0.6)
    monkeypatch.setattr("doorstep.channels.slack.inbox.IDLE_SECONDS", 0)
    monkeypatch.setattr("doorstep.channels.slack.socket_mode.PING_SECONDS", 0.8)


@pytest.fixture
async def open_slack(tmp_path, slack_url):
    opened = []

    def open_slack(bot=BOT_TOKEN, app=APP_TOKEN, **settings):
        write_tokens(tmp_path, bot, app)
        table = {"kind": "slack", "api_url": slack_url, **TOKEN_FILES, **settings}
        opened.append(SlackSettings(**table).open(Secrets(tmp_path)))
        return opened[-1]

    yield open_slack
    for channel in opened:
        await channel.close()
