"""Surfaces, pairings, people and tokens."""

from typing import Self

from doorstep.access.actors import Actor
from doorstep.access.surfaces import Health
from doorstep.store import Row
from doorstep.views.base import Plain, Time, Usd, View, Words


class Surface(Plain):
    id: str
    platform: str
    health: Health
    handle: str | None
    """What people call it, such as `@example_bot`, or where they find it."""
    read_at: Time | None
    fault: str | None
    advice: str | None


class Pairing(Plain):
    id: str
    channel: str
    """The surface's id."""
    identity: str
    name: str | None
    """What the sender called themselves. Nobody has checked it."""
    person_id: str
    person_name: str
    granted_scopes: Words
    delegate: str | None
    """Who holds this link, if not the person."""
    approved_by: str
    approved_at: Time
    revoked_at: Time | None


class MintedCode(Plain):
    id: str
    code: str
    """Shown this once."""
    expires_at: Time
    surface_id: str
    url: str | None
    """A link that presents the code, where the service has such links."""
    granted_scopes: Words
    delegate: str | None


class Person(Plain):
    id: str
    name: str
    email: str | None
    roles: Words
    scopes: Words
    """Beside those of the roles."""
    daily_cost: Usd | None
    """Their own cap. Without one, the default in the config holds."""
    monthly_cost: Usd | None
    created_at: Time


class Me(View):
    person: Person
    scopes: Words
    """What this credential may do now."""
    via: str
    """The credential's id."""

    @classmethod
    def of(cls, actor: Actor) -> Self:
        return cls._from(actor, person=Person.of(actor.person))


class Token(Plain):
    id: str
    name: str
    person_id: str
    granted_scopes: Words
    created_at: Time
    expires_at: Time | None


class NewToken(View):
    id: str
    token: str
    """Shown this once."""
    name: str
    person_id: str
    granted_scopes: Words
    created_at: Time
    expires_at: Time | None

    @classmethod
    def of(cls, row: Row, secret: str) -> Self:
        return cls._from(row, token=secret)
