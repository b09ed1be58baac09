import pytest


@pytest.fixture
def door(door):
    """Its Telegram raises link requests, and its agent echoes."""
    door.config["agents"] = {"assistant": {"kind": "echo"}}
    door.configure("surfaces.telegram.link_requests = true")
    return door


@pytest.fixture
async def sam(door):
    """A member with an email, on a server that has started."""
    await door.start()
    return await door.add_person("Sam", email="sam@example.com")
