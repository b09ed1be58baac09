import re

import pytest

from doorstep.access import people, tokens
from doorstep.errors import Unauthenticated
from doorstep.store.transaction import MAX_PAGE
from tests.cli.command import on_postgres, on_sqlite


@on_postgres
async def test_a_token_acts_as_its_person_until_it_is_revoked(door, doorstep):
    await door.open()
    sam = await door.add_person("Sam")
    made = (await doorstep("token", "create", "--as", "sam", "--scope", "run.read", "--json")).json
    holder = await door.store.run(tokens.authenticate, door.settings, made["token"])
    assert (holder.id, list(holder.scopes)) == (sam.id, ["run.read"])
    listed = (await doorstep("token", "list")).text
    assert made["id"] in listed and made["token"] not in listed
    assert (await doorstep("token", "revoke", made["id"])).status == 0
    with pytest.raises(Unauthenticated):
        await door.store.run(tokens.authenticate, door.settings, made["token"])


@on_sqlite
async def test_a_chat_is_paired_listed_and_revoked(door, doorstep):
    await door.start()
    await door.chat(1).ask("is the bot up?")
    delegated = "--delegate", "Kim", "--scope", "run.write", "--scope", "agent:*"
    async with doorstep.on_terminal("surface", "pair", "telegram", *delegated) as terminal:
        command = (await terminal.expect(r"/pair \S+(?=\n)"))[0]
        await terminal.expect(r"(?s)t\.me/rig_bot.*agent:\* run.write.*acts as you.*Kim")
        assert "█" in terminal.screen
    sender = {"id": 2, "is_bot": False, "first_name": "[red]Kim\x1b[2J"}
    assert (await door.chat(2).ask(command, **{"from": sender})).startswith("Paired")

    (link,) = await door.rows("links")
    async with doorstep.on_terminal("surface", "pairings", "telegram", COLUMNS="40") as terminal:
        await terminal.expect(f"(?s){link.id}\n.*" + re.escape(r"[red]Kim\u001b[2J"))
    assert (await doorstep("surface", "revoke", link.id, "--json")).json["revoked_at"]


@on_sqlite
async def test_a_person_is_added_changed_removed_and_erased(door, doorstep):
    await door.open()
    added = await doorstep("people", "add", "Sam", "--email", "sam@example.com", "--json")
    assert added.json["roles"] == ["member"]
    changes = "--daily-cost", "2.50", "--email", "none", "--scope", "tool:git.*", "--json"
    sam = (await doorstep("people", "set", "sam", *changes)).json
    assert (sam["daily_cost"], sam["email"], sam["scopes"]) == ("2.5", None, ["tool:git.*"])
    assert "scope `admin`" in (await doorstep("people", "list", "--as", "sam")).refusal

    assert "--yes" in (await doorstep("people", "remove", "sam")).refusal
    async with doorstep.on_terminal("people", "remove", "sam") as terminal:
        await terminal.expect(r"\[y/N\]: ")
        assert await door.rows("people", id=sam["id"], removed_at=None)
        terminal.type("y")
        await terminal.expect("Removed Sam")
    assert (await doorstep("people", "erase", "sam", "--yes")).status == 0
    assert not await door.rows("people", name="Sam")


@on_sqlite
async def test_a_list_goes_past_its_first_page(door, doorstep):
    await door.open()
    admin = await door.actor()
    await door.store.run(
        lambda tx: [
            people.add(tx, door.settings, admin, {"name": f"P{n}"}) for n in range(MAX_PAGE)
        ]
    )
    assert len((await doorstep("people", "list", "--json")).json["items"]) == MAX_PAGE + 1
