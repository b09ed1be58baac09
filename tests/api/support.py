"""Short ways to call the API, and an agent that does as it is told."""

import asyncio
import json
from dataclasses import dataclass

import pytest

from doorstep.agents.contract import Action, Denied
from doorstep.money import MICROS_PER_DOLLAR
from tests.harness import until

on_one_database = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
"""For what never gets as far as the database."""

SECRET = "sk-ant-" + "a1" * 20


async def obey(_, turn):
    """Stands in for the echo agent's `run`."""
    verb, _, rest = turn.text.partition(" ")
    match verb:
        case "act":
            arguments = json.dumps({"item": rest})
            action = Action(key="1", tool="shop.order", arguments=arguments, needs_approval=True)
            try:
                await turn.act(action)
            except Denied as denial:
                return str(denial)
            return "Ordered."
        case "ask":
            return f"So: {await turn.ask(rest, key='1')}"
        case "spend":
            await turn.hold(MICROS_PER_DOLLAR // 80)
        case "hang":
            await asyncio.Event().wait()
    return turn.text


@dataclass
class Client:
    http: object
    actor: object

    async def call(self, method, path, body=None, *, expect, **options):
        async with self.http.request(method, f"/v1{path}", json=body, **options) as response:
            assert response.status == expect, await response.text()
            answer = None if expect == 204 else await response.json()
        if expect >= 400:
            assert set(answer) == {"code", "message", "retryable", "details"}
        return answer

    async def get(self, path, expect=200, **query):
        return await self.call("GET", path, expect=expect, params=query)

    async def post(self, path, body=None, expect=200, key=None):
        headers = {} if key is None else {"Idempotency-Key": key}
        return await self.call("POST", path, body, expect=expect, headers=headers)

    async def items(self, path, **query):
        return (await self.get(path, **query))["items"]

    async def session(self, **body):
        return (await self.post("/sessions", body, 201))["id"]

    async def say(self, session, text, expect=202, key=None):
        return await self.post(f"/sessions/{session}/messages", {"text": text}, expect, key)

    async def reach(self, run_id, state):
        async def there():
            run = await self.get(f"/runs/{run_id}")
            return run["state"] == state and run

        return await until(there)

    async def run(self, text, state="completed", session=None):
        """Say something, by default in a new session, and give its run once in that state."""
        submitted = await self.say(session or await self.session(), text)
        return await self.reach(submitted["run_id"], state)


async def client(door, actor=None, scopes=None):
    actor = actor or await door.actor()
    return Client(await door.http(actor, scopes), actor)


async def member(door, name):
    return await client(door, await door.add_person(name, scopes=["tool:*"]))
