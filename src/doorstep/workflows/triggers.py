"""What starts a workflow: the entries under `on`, and whether an occurrence matches one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from doorstep import clock
from doorstep.access.people import fold
from doorstep.channels.contract import Event, Inbound
from doorstep.config.section import Name, Section


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _not_blank(choices: list[str]) -> list[str]:
    """A blank filter would let everything through, or nothing."""
    if not choices or not all(choice.strip() for choice in choices):
        raise ValueError("give a value, in quotes if it starts with `#`")
    return choices


OneOrMore = BeforeValidator(_listed)
Choices = Annotated[list[str], OneOrMore, AfterValidator(_not_blank)]


@dataclass(frozen=True)
class Occurrence:
    """A message, an event, or an event that is a message."""

    surface_id: str
    message: Inbound | None
    event: Event | None

    @cached_property
    def data(self) -> Any:
        return json.loads(self.event.data) if self.event else None


class OnEvent(Section):
    """Every filter that is given must hold. One with several values holds if any of them does."""

    name: Choices = []
    surface: Annotated[list[Name], OneOrMore, AfterValidator(_not_blank)] = []
    where: dict[str, Choices] = {}
    """Values in the event's data, by dotted path."""

    def matches(self, seen: Occurrence) -> bool:
        if self.surface and seen.surface_id not in self.surface:
            return False
        if self.name and not (seen.event and seen.event.name in self.name):
            return False
        return all(_holds(seen.data, path, wanted) for path, wanted in self.where.items())


class OnMessage(OnEvent):
    """There are no regular expressions: a sender's text could make one take for ever."""

    sender: Choices = []
    """Identities, in which `*` stands for anything."""
    chat: Choices = []
    starts_with: Choices = []
    contains: Choices = []
    subject_contains: Choices = []

    def matches(self, seen: Occurrence) -> bool:
        message = seen.message
        if message is None or not super().matches(seen):
            return False
        identity = message.sender.identity.lower()
        if self.sender and not any(_is_like(identity, one) for one in self.sender):
            return False
        if self.chat and message.chat not in self.chat:
            return False
        if self.starts_with and not fold(message.text).startswith(
            tuple(map(fold, self.starts_with))
        ):
            return False
        return _has(message.text, self.contains) and _has(message.subject, self.subject_contains)


class OnSchedule(Section):
    cron: str
    zone: str

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        try:
            if len(cron.split()) == 5 and next(CronSim(cron, clock.utc(clock.now())), None):
                return cron
        except CronSimError:
            pass
        raise ValueError('give minute, hour, day, month and weekday, as in "0 8 * * mon-fri"')

    @field_validator("zone")
    @classmethod
    def _is_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise ValueError("give a time zone's name, such as Europe/London or UTC") from None
        return zone

    def next_after(self, moment: float) -> float:
        times = CronSim(self.cron, clock.utc(moment).astimezone(ZoneInfo(self.zone)))
        # In the hour that comes twice when clocks go back, the first may be in the past.
        return next(time.timestamp() for time in times if time.timestamp() > moment)


class Trigger(Section):
    message: OnMessage | None = None
    event: OnEvent | None = None
    schedule: OnSchedule | None = None
    after: Name | None = None
    """Another workflow, whose answer this one is given."""
    manual: Section | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        """`message` and `message:` are short for `message: {}`, and `event: X` for its name."""
        given = {given: ""} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        given = {key: value or {} for key, value in given.items()}
        if isinstance(given.get("event"), str):
            given["event"] = {"name": given["event"]}
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("give one trigger here. For several, make `on` a list")
        if self.event and not self.event.name:
            raise ValueError("give the event's name, as in `event: issue.opened`")
        return self

    @property
    def kind(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def summary(self) -> str:
        if self.schedule:
            return f"schedule {self.schedule.cron} {self.schedule.zone}"
        if wanted := self.message or self.event:
            on = f"on {' or '.join(wanted.surface)}" if wanted.surface else ""
            filtered = "(filtered)" if wanted.model_fields_set - {"name", "surface"} else ""
            return " ".join(filter(None, [self.kind, " or ".join(wanted.name), on, filtered]))
        return f"after {self.after}" if self.after else self.kind

    def matches(self, seen: Occurrence) -> bool:
        wanted = self.message or self.event
        return wanted is not None and wanted.matches(seen)


def _is_like(identity: str, pattern: str) -> bool:
    """Only `*` is special, since an identity such as `dependabot[bot]` may hold the others."""
    return fnmatchcase(identity, pattern.lower().replace("[", "[[]").replace("?", "[?]"))


def _has(text: str | None, words: list[str]) -> bool:
    if not words:
        return True
    folded = fold(text or "")
    return any(fold(word) in folded for word in words)


def _holds(data: Any, path: str, wanted: list[str]) -> bool:
    """A list holds if any item does. Other values are compared as JSON writes them."""
    for step in path.split("."):
        if not isinstance(data, Mapping) or step not in data:
            return False
        data = data[step]
    return any(
        (one if isinstance(one, str) else json.dumps(one)) in wanted for one in _listed(data)
    )
