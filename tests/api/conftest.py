import pytest

from doorstep.agents.echo import Echo
from tests.api import support


@pytest.fixture
def door(door, monkeypatch):
    """With a `web` surface, and the agent of `support.obey`."""
    monkeypatch.setattr(Echo, "run", support.obey)
    door.config["agents"] = {"assistant": {"kind": "echo"}}
    door.configure('surfaces.web.kind = "web"')
    return door


@pytest.fixture
async def admin(door):
    """The first admin's client, on a server that has started."""
    await door.start()
    return await support.client(door)
