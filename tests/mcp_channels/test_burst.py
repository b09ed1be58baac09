"""A burst of events before the installed command, which is killed on the way.

BURST_EVENTS sets how many, and adds PostgreSQL, which takes too long for every run of the suite.
With `-s`, the test prints its time and the server's peak memory.
"""

import asyncio
import os
import time

import psutil
import pytest
from sqlalchemy import func, select

from doorstep.store import tables
from rig.fakes.mcp_events import PLAIN

EVENTS = int(os.environ.get("BURST_EVENTS", "1000"))
DATABASES = ["sqlite", "postgres"] if "BURST_EVENTS" in os.environ else ["sqlite"]
MOST_GROWTH = 64 * 2**20


def count(tx, table, *conditions):
    return tx.scalar(select(func.count()).select_from(table).where(*conditions))


@pytest.mark.parametrize("database", DATABASES, indirect=True)
@pytest.mark.timeout(120 + EVENTS // 10)
async def test_a_burst_with_kills_starts_each_workflow_once_in_bounded_memory(door, front, fake):
    front.add_workflow("note", f"on: {{event: {PLAIN}}}\nruns-as: Sam\nconcurrency: 32")
    front.configure(command=fake.command(), events=[PLAIN])
    await door.open("limits.runs.lease_seconds = 2")  # a killed worker's runs wait this long
    await door.add_person("Sam", roles=["admin"])
    server = await door.spawn()
    await front.subscribed(1)
    at_rest = peak = psutil.Process(server.pid).memory_info().rss

    async def reach(number, table, *conditions):
        nonlocal peak
        while await door.store.run(count, table, *conditions) < number:
            peak = max(peak, psutil.Process(server.pid).memory_info().rss)
            await asyncio.sleep(0.05)

    async def restart():
        nonlocal server
        await door.kill(server)
        server = await door.spawn()

    began = time.monotonic()
    for number in range(EVENTS):
        fake.put(data={"number": number})
    await reach(EVENTS // 4, tables.receipts)
    psutil.Process(fake.starts[-1]["pid"]).kill()
    await restart()
    await reach(EVENTS * 3 // 4, tables.runs)
    await restart()
    await reach(EVENTS, tables.runs, tables.runs.c.ended_at.is_not(None))

    print(f"{time.monotonic() - began:.0f} s, {at_rest >> 20} to {peak >> 20} MiB")  # noqa: T201
    receipts, firings, runs = [await door.rows(name) for name in ("receipts", "firings", "runs")]
    assert len(receipts) == len(firings) == len(runs) == EVENTS
    assert {firing.cause for firing in firings} == {receipt.id for receipt in receipts}
    assert {firing.run_id for firing in firings} == {run.id for run in runs}
    assert {run.state for run in runs} == {"completed"}
    assert peak - at_rest < MOST_GROWTH
