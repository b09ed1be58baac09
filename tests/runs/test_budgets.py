import asyncio
import json
import sys
from decimal import Decimal

import pytest

from doorstep import clock
from doorstep.app.serving import Role
from doorstep.errors import LimitReached
from doorstep.ingress.gate import Gate
from doorstep.runs import sessions
from tests.harness import until

DOLLAR = 1_000_000

SUBMITTER = """
import asyncio, json, sys
from pathlib import Path
from doorstep import clock
from doorstep.app.installation import open_installation
from doorstep.channels.contract import Inbound, Sender
from doorstep.ingress.gate import Gate

async def main(home, *users):
    async with open_installation(Path(home)) as opened:
        gate = Gate(opened.settings, "telegram", "bot")
        print(flush=True)
        sys.stdin.readline()
        verdicts = await asyncio.gather(*(
            opened.store.run(gate.receive, Inbound(
                update_id=user, sender=Sender(user), chat=user, address=user,
                sent_at=clock.now(), text="Hello",
            ))
            for user in users
        ))
        print(json.dumps([verdict.reason for verdict in verdicts]))

asyncio.run(main(*sys.argv[1:]))
"""


def spending(dollars, seen=None):
    async def agent(turn):
        if seen is not None:
            seen.append((turn.budget.limit, turn.budget.reserve))
        await turn.hold(turn.budget.limit or 0)
        turn.settle(int(dollars * DOLLAR))
        return "Done"

    return agent


async def reserved(door):
    return sum(run.reserved for run in await door.rows("runs"))


@pytest.mark.surface
async def test_with_the_shipped_limits_two_runs_fly_and_a_third_is_refused(door):
    release = door.hold_answers()
    await door.start()
    first, second, third = [await door.member(user) for user in (1, 2, 3)]
    first.say("One")
    second.say("Two")
    await until(lambda: door.model.calls == 2)

    receipt = await third.receipt("A third text")

    assert (receipt.disposition, receipt.reason) == ("REJECTED_ADMISSION", "budget.daily")
    assert "daily ceiling of $25.00" in await third.hear()
    assert await reserved(door) == 20 * DOLLAR
    assert "A third text" not in await door.everything()
    assert len(await door.rows("sessions")) == 2

    release.set()
    await door.settled()
    assert await reserved(door) == 0
    assert await third.ask("Three") == "Re: Three"


async def test_fifty_submissions_from_several_processes_never_reserve_past_a_ceiling(door):
    await door.start("agents.assistant.max_cost = 1", roles=[Role.SURFACE])
    for user in range(1, 51):
        await door.member(user)
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    processes = [
        await asyncio.create_subprocess_exec(
            sys.executable, "-c", SUBMITTER, door.home, *map(str, range(first, 51, 3)), **pipes
        )
        for first in (1, 2, 3)
    ]
    for process in processes:
        await process.stdout.readline()

    outputs = await asyncio.gather(*(process.communicate(b"go\n") for process in processes))

    reasons = [reason for printed, _ in outputs for reason in json.loads(printed)]
    assert sorted(reasons) == ["budget.daily"] * 25 + ["run.started"] * 25
    assert await reserved(door) == 25 * DOLLAR


@pytest.mark.parametrize(("own", "limit"), [("", 10), ("max_cost = 1", 1), ("max_cost = 50", 10)])
async def test_the_lower_limit_wins_and_the_reserve_shrinks_with_it(door, own, limit):
    seen = []
    door.use_agent(spending(0, seen))
    await door.start(f"[agents.scripted]\n{own}")

    await (await door.pair(1)).ask("Hello")

    assert seen == [(limit * DOLLAR, limit * DOLLAR // 5)]


async def test_ceilings_count_what_was_spent_overshoot_too_and_then_reset(door):
    door.use_agent(spending(16))
    await door.start("limits.surfaces.monthly_cost = 40")
    door.move_clock(next_month() - clock.now() + 60)
    chat = await door.pair(1)

    async def outcome():
        receipt = await chat.receipt("Hello")
        await door.settled()
        return receipt.reason

    assert [await outcome(), await outcome()] == ["run.started", "budget.daily"]
    door.move_clock(clock.DAY)
    assert await outcome() == "run.started"
    door.move_clock(clock.DAY)
    assert await outcome() == "budget.monthly"
    door.move_clock(31 * clock.DAY)
    assert await outcome() == "run.started"


def next_month():
    later = clock.utc(clock.now() + 32 * clock.DAY)
    return later.replace(day=1, hour=0, minute=0).timestamp()


@pytest.mark.parametrize("span", ["daily", "monthly"])
async def test_a_persons_cap_spans_all_their_clients(door, span):
    seen = []
    door.use_agent(spending(2, seen))
    await door.start()
    chat = await door.member(1, "Sam", **{f"{span}_cost": Decimal(4)})
    sam = await door.actor("Sam")
    session = await door.store.run(sessions.create, door.settings, sam)

    await chat.ask("From the phone")
    await door.submit(sam, session.id, "From the desk")
    await door.settled()

    assert [limit for limit, _ in seen] == [4 * DOLLAR, 2 * DOLLAR]
    assert f"Your {span} cap of $4.00" in await chat.ask("Once more")
    with pytest.raises(LimitReached):
        await door.submit(sam, session.id, "Once more")
    assert await (await door.member(2)).ask("Hello") == "Done"


async def test_other_clients_have_no_limit_and_leave_the_surfaces_ceiling_alone(door):
    seen = []
    door.use_agent(spending(100, seen))
    await door.start()
    admin = await door.actor()

    await door.submit(admin, (await door.store.run(sessions.create, door.settings, admin)).id, "Hi")
    await door.settled()

    assert seen == [(None, 0)]
    assert await (await door.pair(1)).ask("Hello") == "Done"


async def test_a_free_agent_reserves_nothing_and_an_unmetered_one_its_stated_cost(door):
    await door.start(
        'agents.free.kind = "echo"\nagents.flat = { kind = "echo", cost_per_run = 3 }\n'
        'default_agent = "flat"\nlimits.surfaces.daily_cost = 5'
    )
    chat = await door.pair(1)

    assert await chat.ask("One") == "You said: One"
    assert "$3.00" in await chat.ask("Two")
    await chat.ask("/agent free")
    assert await chat.ask("Three") == "You said: Three"
    assert [run.spent for run in await door.rows("runs")] == [3 * DOLLAR, 0]


@pytest.mark.parametrize(
    ("limit", "reason"), [("surfaces", "limit.active_runs"), ("people", "limit.person_active_runs")]
)
async def test_active_runs_are_capped(door, limit, reason):
    door.hold_answers()
    await door.start(f"limits.{limit}.max_active_runs = 1")
    first, second = await door.pair(1), await door.pair(2)

    await first.receipt("One")

    assert (await second.receipt("Two")).reason == reason


async def test_a_parked_run_frees_its_money_and_gets_back_no_more_than_there_is(door):
    limits = []

    async def agent(turn):
        if turn.text == "Hold":
            await asyncio.Future()
        if not limits:
            await turn.hold(DOLLAR)
        limits.append(turn.budget.limit)
        return await turn.ask("Go on?", key="1")

    door.use_agent(agent)
    await door.start()
    parked, *others = [await door.member(user) for user in (1, 2, 3)]
    await parked.ask("Ask me")
    for chat in others:
        assert (await chat.receipt("Hold")).disposition == "SUBMITTED"

    assert await parked.ask("Yes") == "Yes"

    assert limits == [10 * DOLLAR, (1 + 4) * DOLLAR]  # 25, less 20 reserved, less 1 spent
    assert {row.amount for row in await door.rows("spend")} == {DOLLAR}


def test_the_gate_cannot_be_built_without_its_limits():
    with pytest.raises(TypeError, match="settings"):
        Gate(surface_id="telegram", account="bot")


async def test_an_answered_run_waits_for_money_that_other_runs_hold(door):
    release, limits = asyncio.Event(), []

    async def agent(turn):
        limits.append((turn.text, turn.budget.limit))
        if turn.text == "Hold":
            await release.wait()
        return await turn.ask("Go on?", key="1") if turn.text == "Ask me" else "Done"

    door.use_agent(agent)
    await door.start('limits.surfaces.busy = "queue"')
    chat = await door.member(1, "Sam", daily_cost=Decimal(5))
    sam = await door.actor("Sam")
    await chat.ask("Ask me")
    await door.submit(sam, (await door.store.run(sessions.create, door.settings, sam)).id, "Hold")
    await chat.receipt("Yes")
    await chat.receipt("Behind it")
    assert await reserved(door) == 5 * DOLLAR

    release.set()

    assert [await chat.hear(), await chat.hear()] == ["Yes", "Done"]
    assert limits[2:] == [("Ask me", 5 * DOLLAR), ("Behind it", 5 * DOLLAR)]
