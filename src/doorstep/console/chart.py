"""The geometry of the spend chart: across in percent and down in pixels, so text never scales."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count

from doorstep.runs.usage import Summary

LEADERS = 5
"""People with a colour of their own. Everyone else shares the next one."""
HEIGHT = 200
GRID_LINES = 4
DAY_LABELS = 4
BAR_SHARE = 0.72


@dataclass(frozen=True, slots=True)
class Segment:
    series: int
    amount: int
    y: float
    height: float


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    amount: int
    x: float
    labelled: bool
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Chart:
    series: list[str]
    bars: list[Bar]
    bar_width: float
    grid: list[tuple[float, int]]
    """Each line's height, and the amount that it stands for."""


def draw(summary: Summary, first: date, days: int) -> Chart:
    leaders = summary.people[:LEADERS]
    totals = {row.day: row.amount for row in summary.days}
    amounts = defaultdict(int, {(row.day, row.id): row.amount for row in summary.leaders_by_day})
    step = _round_step(max(totals.values(), default=0))
    scale, slot = HEIGHT / (step * GRID_LINES), 100 / days
    label_gap = -(-days // DAY_LABELS)
    bars = []
    for index in range(days):
        day = first + timedelta(index)
        total = totals.get(day.isoformat(), 0)
        parts = [amounts[day.isoformat(), person.id] for person in leaders]
        segments = _stack([*parts, total - sum(parts)], scale)
        labelled = index % label_gap == label_gap // 2
        bars.append(Bar(day, total, slot * (index + (1 - BAR_SHARE) / 2), labelled, segments))
    others = ["Everyone else"] if len(summary.people) > LEADERS else []
    grid = [(HEIGHT - line * step * scale, line * step) for line in range(GRID_LINES + 1)]
    return Chart([person.name for person in leaders] + others, bars, slot * BAR_SHARE, grid)


def _round_step(highest: int) -> int:
    steps = (digit * 10**power for power in count() for digit in (1, 2, 3, 5))
    return int(next(step for step in steps if step * GRID_LINES >= highest))


def _stack(parts: list[int], scale: float) -> list[Segment]:
    segments, top = [], float(HEIGHT)
    for series, amount in enumerate(parts):
        if amount > 0:
            top -= amount * scale
            segments.append(Segment(series, amount, top, amount * scale))
    return segments
