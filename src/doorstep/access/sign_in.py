"""Signing in to the console: by a one-time link, an invitation, or an identity provider."""

from collections.abc import Collection
from dataclasses import dataclass

from doorstep import clock
from doorstep.access import ADMISSION, people, tokens
from doorstep.access.actors import HOST, Actor, act_as, confirm
from doorstep.access.tokens import Kind
from doorstep.errors import Conflict, Unauthenticated
from doorstep.scopes import ADMIN, EVERYTHING
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, tables

LOGIN_SECONDS = 10 * clock.MINUTE
INVITATION_SECONDS = 7 * clock.DAY
SIGN_IN_SECONDS = 30 * clock.DAY
_FROM_HOST, _FROM_CONSOLE = "invitation from the host", "invitation from the console"


@dataclass(frozen=True, slots=True)
class Identity:
    """Who an identity provider says has signed in."""

    issuer: str
    subject: str
    verified_email: str | None
    name: str | None


def login_link(tx: Transaction, actor: Actor) -> tuple[Row, str]:
    """For a command on the host: a token that signs the actor in, once."""
    return tokens.issue(tx, actor, actor.id, Kind.LOGIN, actor.grant, LOGIN_SECONDS)


def invite(tx: Transaction, actor: Actor, who: str) -> tuple[Row, str]:
    """Only for someone who has never signed in, or an admin could walk into any account."""
    actor.scopes.require(ADMIN)
    confirm(tx, actor)
    person = people.find(tx, who)
    if person.signed_in_at is not None:
        remedy = "On the host, run `doorstep login --as PERSON`."
        raise Conflict("invitation.signed_in", f"That person has signed in before. {remedy}")
    if actor.via != HOST and people.in_use(tx, person):
        raise Conflict(
            "invitation.in_use",
            "That person has conversations or links, which an invitation would open to you."
            f" On the host, run `doorstep people invite {person.id}`.",
        )
    tx.delete(tables.tokens, person_id=person.id, kind=Kind.INVITATION.value)
    name = _FROM_HOST if actor.via == HOST else _FROM_CONSOLE
    return tokens.issue(tx, actor, person.id, Kind.INVITATION, EVERYTHING, INVITATION_SECONDS, name)


def by_link(tx: Transaction, settings: Settings, secret: str) -> tuple[Row, str]:
    """Use up a login link or an invitation, and return the browser's own token."""
    tx.lock(ADMISSION)
    actor = tokens.holder_of(tx, settings, secret, (Kind.LOGIN, Kind.INVITATION))
    by_admin = actor and tx.get(tables.tokens, id=actor.via, name=_FROM_CONSOLE)
    if actor is None or (by_admin and people.in_use(tx, actor.person)):
        remedy = "Get a new one with `doorstep login`, or from an admin."
        raise Unauthenticated("sign_in.link_invalid", f"That link is used or expired. {remedy}")
    tx.delete(tables.tokens, id=actor.via)
    return _begin(tx, actor)


def by_provider(
    tx: Transaction, settings: Settings, identity: Identity, joining_domains: Collection[str]
) -> tuple[Row, str]:
    """The first time, a verified email finds the person. From then on only that subject does."""
    tx.lock(ADMISSION)
    subject = f"{identity.issuer} {identity.subject}"
    person = tx.get(tables.people, provider_subject=subject, removed_at=None)
    if person is None:
        person = _by_email(tx, settings, identity, joining_domains)
        tx.update(tables.people, {"id": person.id}, provider_subject=subject)
    actor = act_as(tx, settings, person.id, "provider")
    assert actor is not None  # found above, under the lock that removal takes
    return _begin(tx, actor)


def _by_email(
    tx: Transaction, settings: Settings, identity: Identity, joining_domains: Collection[str]
) -> Row:
    email = people.fold(identity.verified_email or "")
    if "@" not in email:
        message = "Your provider has not verified your email. Verify it there, or ask for a link."
        raise Unauthenticated("sign_in.email_unverified", message)
    person = people.lookup(tx, email)
    joins = email.rpartition("@")[2] in joining_domains and not people.lookup_removed(tx, email)
    if person is None and joins:
        return people.join(tx, settings, identity.name, email)
    if person is None or (person.provider_subject or "").startswith(f"{identity.issuer} "):
        message = "No account here goes with that sign-in. Ask an admin to add you."
        raise Unauthenticated("sign_in.unknown", message)
    return person


def _begin(tx: Transaction, actor: Actor) -> tuple[Row, str]:
    tx.update(tables.people, {"id": actor.id}, signed_in_at=tx.now)
    tx.delete(tables.tokens, person_id=actor.id, kind=Kind.INVITATION.value)
    return tokens.issue(tx, actor, actor.id, Kind.BROWSER, actor.grant, SIGN_IN_SECONDS)
