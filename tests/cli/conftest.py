import pytest

from rig.fakes import serving
from rig.fakes.telegram import FakeTelegram
from tests.cli.command import Command


@pytest.fixture
def doorstep(tmp_path):
    """The command, on the home that `door` also uses."""
    return Command(tmp_path / "home")


@pytest.fixture
async def bot_api():
    """The address of a fake Telegram, for a home that does not exist yet."""
    async with serving(FakeTelegram().app) as url:
        yield url
