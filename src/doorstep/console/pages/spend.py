"""What was spent, by day and person."""

from datetime import timedelta

from starlette.responses import Response

from doorstep import clock
from doorstep.console import chart
from doorstep.console.routing import Routes
from doorstep.console.visit import Visit
from doorstep.errors import Invalid
from doorstep.runs import usage

SPANS = ("7", "30", "90")
PEOPLE_PER_PAGE = 25

routes = Routes()


@routes.get("/spend")
async def spend(visit: Visit) -> Response:
    span, after = visit.query("days") or "30", visit.query("after") or "0"
    if span not in SPANS or not after.isdecimal():
        raise Invalid("usage.range", "There is no such view of spend. Choose Spend in the menu.")
    days, start = int(span), int(after)
    last = clock.utc(clock.now()).date()
    first = last - timedelta(days - 1)
    summary = await visit.run(usage.summary, first, last, chart.LEADERS)
    end = start + PEOPLE_PER_PAGE
    return await visit.show(
        "spend.html",
        span=span,
        spans=SPANS,
        chart=chart.draw(summary, first, days),
        people=summary.people[start:end],
        after=str(end) if end < len(summary.people) else None,
    )
