"""The one source of time. Call it as `clock.now()`, so that a test can move it."""

import time
from datetime import UTC, datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def now() -> float:
    """Seconds since 1970, the form in which every time is stored."""
    return time.time()


def utc(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)
