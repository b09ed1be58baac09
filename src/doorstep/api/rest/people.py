"""People. In a path, `who` is a person's id, email or name."""

from decimal import Decimal
from typing import cast

from pydantic import Field

from doorstep import offboarding
from doorstep.access import people
from doorstep.api.caller import Calling, token_router
from doorstep.api.inputs import Body, Id, Names, Paging
from doorstep.runs import direct
from doorstep.views import DirectMessage, Listing, Me, Person

router = token_router("People")


class PersonChanges(Body):
    """A key that is left out stays as it is. Null clears an email or a cap."""

    name: str = Field(default_factory=str, max_length=people.MAX_NAME)
    email: str | None = Field(None, max_length=320)
    roles: Names = Field(default_factory=list)
    scopes: Names = Field(default_factory=list)
    daily_cost: Decimal | None = None
    """In US dollars."""
    monthly_cost: Decimal | None = None

    def details(self) -> people.Details:
        return cast(people.Details, self.model_dump(exclude_unset=True))


class NewPerson(PersonChanges):
    """Without `roles`, a member."""

    name: str = Field(max_length=people.MAX_NAME)


class NewDirectMessage(Body):
    text: str
    """Markdown."""
    pairing_id: Id | None = None
    """By default, the chat that you linked first."""


@router.get("/me")
async def get_me(caller: Calling) -> Me:
    """Whose token this is, and what it may do now."""
    return Me.of(await caller.actor())


@router.post("/me/messages", status_code=202)
async def send_to_own_chat(caller: Calling, body: NewDirectMessage) -> DirectMessage:
    """Sends a text to a chat that is linked to you. No agent runs. Needs `run.write`."""
    return DirectMessage.of(*await caller.run(direct.send_to_own_chat, body.text, body.pairing_id))


@router.get("/people")
async def list_people(caller: Calling, page: Paging) -> Listing[Person]:
    """Needs `admin`."""
    rows, after = await caller.run(people.listing, page)
    return Listing[Person](items=[Person.of(row) for row in rows], next=after)


@router.post("/people", status_code=201)
async def add_person(caller: Calling, body: NewPerson) -> Person:
    """Needs `admin`."""
    return Person.of(await caller.run_with_settings(people.add, body.details()))


@router.get("/people/{who}")
async def get_person(caller: Calling, who: str) -> Person:
    """By id, email or name. Anyone but yourself needs `admin`."""
    return Person.of(await caller.run(people.get, who))


@router.patch("/people/{who}")
async def change_person(caller: Calling, who: str, body: PersonChanges) -> Person:
    """Needs `admin`."""
    return Person.of(await caller.run_with_settings(people.change, who, body.details()))


@router.delete("/people/{who}", status_code=204)
async def remove_person(caller: Calling, who: str) -> None:
    """Their links, codes, tokens and runs end with them. Needs `admin`."""
    await caller.run(offboarding.remove_person, who)


@router.post("/people/{who}/erase", status_code=204)
async def erase_person(caller: Calling, who: str) -> None:
    """Removes them if need be, and deletes their content for good. Needs `admin`."""
    await caller.run(offboarding.erase_person, who)
