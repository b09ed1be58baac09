"""One person, linked on Telegram, Slack and email."""

import pytest

from doorstep import offboarding
from doorstep.runs import budgets
from tests.harness import until
from tests.mail.fake import fake_mail  # noqa: F401
from tests.mail.letters import AGENT
from tests.slack.office import Office

SURFACES = ("telegram", "slack", "email")


async def work(turn):
    return "Done"


@pytest.fixture
async def write(door, slack, slack_url, fake_mail, tmp_path, monkeypatch):  # noqa: F811
    """Sam writes on a surface, and this gives the receipt once all is quiet."""
    monkeypatch.setattr("doorstep.channels.email.channel.IDLE_SECONDS", 0.01)
    files = {key: str(tmp_path / fake_mail.settings[key]) for key in ("ca_file", "password_file")}
    table = {"kind": "email", "address": AGENT, "receiver": "gmail", "pace": False}
    door.config["surfaces"]["email"] = table | fake_mail.settings | files
    door.use_agent(work)
    office = Office(door, slack, slack_url)
    await office.start("agents.scripted.cost_per_run = 1\nlimits.people.daily_cost = 3")

    async def is_reading():
        return all(device.cursor for device in await door.rows("devices", id="email"))

    await until(is_reading)
    says = {
        "telegram": door.chat(1).say,
        "slack": lambda text: slack.user_says("U1", text),
        "email": lambda text: fake_mail.say(1, text),
    }

    async def write(surface, text):
        async def receipts():
            return {row for row in await door.rows("receipts", surface_id=surface) if row.identity}

        async def new():
            return await receipts() - before

        before = await receipts()
        says[surface](text)
        (receipt,) = await until(new)
        await door.settled()
        return receipt

    sam = await door.add_person("Sam")
    for surface in SURFACES:
        code = (await door.mint(sam, surface)).code
        assert (await write(surface, f"/pair {code}")).reason == "pairing.linked"
    yield write
    await door.close()  # while the fakes are still there


async def test_every_channel_spends_from_one_budget(write, door):
    for surface in SURFACES:
        assert (await write(surface, "Work")).disposition == "SUBMITTED"
    assert await door.store.run(budgets.spent_today, (await door.actor("Sam")).id) == 3_000_000

    for surface in SURFACES:
        receipt = await write(surface, "More")
        assert receipt.disposition == "REJECTED_ADMISSION" and "person" in receipt.reason


async def test_removing_the_person_shuts_every_channel(write, door, fake_mail):  # noqa: F811
    await door.store.run(offboarding.remove_person, await door.actor(), "Sam")
    mailed = len(fake_mail.sent)
    for surface in SURFACES:
        assert (await write(surface, "Work")).disposition == "REJECTED_UNPAIRED"
    assert (await door.rows("runs"), len(fake_mail.sent)) == ([], mailed)
