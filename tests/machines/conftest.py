import pytest

from doorstep.machine import connection
from tests.machines.support import Machine, enrol


@pytest.fixture
async def plane(door):
    """A control plane, serving. It leaves the fake Telegram to the machine."""
    door.config["agents"] = {"assistant": {"kind": "echo"}}
    door.bot = door.config["surfaces"].pop("telegram")
    await door.start()
    return door


@pytest.fixture
async def sam(plane):
    return await plane.add_person("Sam", email="sam@example.com", scopes=["workflow:*"])


@pytest.fixture
async def machine(plane, tmp_path, monkeypatch):
    """Enrolled for `telegram` and `email`, and not started."""
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(connection, "LONGEST_PAUSE_SECONDS", 0.2)
    machine = Machine(tmp_path / "machine", plane, await enrol(plane, "telegram", "email"))
    yield machine
    await machine.close()
