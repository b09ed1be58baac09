"""The `[limits]` tables: how much money, how many runs, how fast, and for how long."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from doorstep.config.section import Dollars, Section


class SurfaceLimits(Section):
    max_cost_per_run: Dollars = Field(Decimal(10), gt=0)
    """USD that a run from a surface reserves and may spend, unless its agent's limit is lower."""
    synthesis_reserve_cost: Dollars = Decimal(2)
    """USD of that which are kept for a last, tool-free answer."""
    daily_cost: Dollars = Decimal(25)
    """USD for all surfaces together in one UTC day."""
    monthly_cost: Dollars = Decimal(250)
    """USD for all surfaces together in one UTC month."""
    max_active_runs: PositiveInt = 256
    """Runs from surfaces that may be queued or working at once."""
    messages_per_minute: PositiveInt = 20
    """Per sender."""
    commands_per_minute: PositiveInt = 60
    """Per linked sender, apart from their messages."""
    reply_max_attempts: PositiveInt = 8
    """Tries before a reply settles as failed."""
    busy: Literal["reject", "queue"] = "reject"
    """What becomes of a message while its session is working."""
    self_approval: bool = True
    """Whether people may approve the actions of their own runs, from any client."""
    session_idle_hours: PositiveFloat = 24
    """Silence after which a chat starts a new session."""
    notice_window_minutes: PositiveFloat = 60
    """A stranger is told of each reason for refusal at most once in this time."""

    @model_validator(mode="after")
    def _reserve_fits(self) -> Self:
        if self.synthesis_reserve_cost >= self.max_cost_per_run:
            raise ValueError("synthesis_reserve_cost must be less than max_cost_per_run")
        return self


class PeopleLimits(Section):
    daily_cost: Dollars | None = None
    """USD a day for each person who has no cap of their own."""
    monthly_cost: Dollars | None = None
    """USD a month for each person who has no cap of their own."""
    max_active_runs: PositiveInt = 256
    """Runs that one person may have queued or working at once."""


class PairingLimits(Section):
    code_minutes: PositiveFloat = 10
    """How long a code is good for."""
    code_attempts: PositiveInt = 5
    """Wrong guesses that use up a code."""
    lockout_failures: PositiveInt = 5
    """Wrong codes that lock a sender out."""
    lockout_minutes: PositiveFloat = 60
    """How long the lockout lasts."""


class LinkRequestLimits(Section):
    hours: PositiveFloat = 24
    """How long a request waits, and how long until its identity may ask again."""
    waiting: PositiveInt = 50
    """Requests that may wait at once."""


class RunLimits(Section):
    per_worker: PositiveInt = 512
    """Runs that one worker process carries at once."""
    lease_seconds: PositiveFloat = 30
    """How long a silent worker keeps its runs."""
    max_starts: PositiveInt = 3
    """Starts that end in a crash before a run fails."""
    answer_hours: PositiveFloat = 24
    """How long an approval or a question waits."""


class WorkflowLimits(Section):
    queued: PositiveInt = 20_000
    """Starts that may wait for one workflow."""
    chain: PositiveInt = 3
    """Workflows in a row, each started by the one before."""


class Limits(Section):
    surfaces: SurfaceLimits = Field(default_factory=SurfaceLimits)
    people: PeopleLimits = Field(default_factory=PeopleLimits)
    pairing: PairingLimits = Field(default_factory=PairingLimits)
    link_requests: LinkRequestLimits = Field(default_factory=LinkRequestLimits)
    runs: RunLimits = Field(default_factory=RunLimits)
    workflows: WorkflowLimits = Field(default_factory=WorkflowLimits)
