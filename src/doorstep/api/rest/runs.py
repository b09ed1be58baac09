"""Runs."""

from doorstep.api.caller import Calling, token_router
from doorstep.api.inputs import Paging
from doorstep.runs import lifecycle, reading
from doorstep.views import Listing, Run, RunDetail

router = token_router("Runs")


@router.get("/sessions/{session_id}/runs")
async def list_runs(caller: Calling, session_id: str, page: Paging) -> Listing[Run]:
    """Needs `run.read`."""
    rows, after = await caller.run(reading.runs, session_id, page)
    return Listing[Run](items=[Run.of(row) for row in rows], next=after)


@router.get("/runs/{run_id}")
async def get_run(caller: Calling, run_id: str) -> RunDetail:
    """With its answer, or what it waits on. Needs `run.read`."""
    return RunDetail.of(*await caller.run(reading.standing, run_id), caller.context.redact)


@router.post("/runs/{run_id}/stop")
async def stop_run(caller: Calling, run_id: str) -> Run:
    """A run that has ended stays as it is. Needs `run.write`."""
    return Run.of(await caller.run(lifecycle.stop_own, run_id))
