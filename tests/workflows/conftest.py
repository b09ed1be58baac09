import pytest

from tests.workflows.support import SCOPES, Agent


@pytest.fixture
def agent(door):
    agent = Agent()
    door.use_agent(agent)
    door.config["agents"] = {"scripted": {"kind": "scripted", "max_cost": 0.01}}
    return agent


@pytest.fixture
def begin(door, agent):
    """Starts the server, and returns the chat of Sam, who may use every workflow."""

    async def begin(toml=""):
        await door.start(toml)
        return await door.member(1, "Sam", scopes=SCOPES)

    return begin
