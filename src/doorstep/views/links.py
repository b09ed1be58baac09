"""Links and link requests as the control plane names them: in camel case, and without nulls."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from doorstep.store import Row
from doorstep.views.base import Time, View

IfKnown = Annotated[str | SkipJsonSchema[None], Field(exclude_if=lambda value: value is None)]


class ControlView(View):
    model_config = ConfigDict(
        alias_generator=lambda name: to_camel(name.removesuffix("_")),
        validate_by_name=True,
        serialize_by_alias=True,
    )


class Link(ControlView):
    channel: str
    identity: str
    name: IfKnown
    """What the sender called themselves. Nobody has checked it."""
    user: str
    """The id of the person that it acts as."""
    user_name: str
    approved_by: str
    approved_at: Time

    @classmethod
    def of(cls, link: Row) -> Self:
        return cls._from(link, user=link.person_id, user_name=link.person_name)


class LinkRequest(ControlView):
    request: str
    channel: str
    identity: str
    name: IfKnown
    """What the sender called themselves. Nobody has checked it."""
    email: IfKnown
    for_: IfKnown
    """The id of the person who is asked. Without one, it is for an admin to send on."""
    for_name: IfKnown
    expires: Time

    @classmethod
    def of(cls, request: Row) -> Self:
        return cls._from(
            request, request=request.id, for_=request.for_id, expires=request.expires_at
        )


class LinkDecision(ControlView):
    request: str
    result: Literal["approved", "denied", "sent"]
    """`sent` means that an admin sent it on to a person."""

    @classmethod
    def of(cls, request: Row) -> Self:
        """From a request that has just been approved, denied or sent on."""
        return cls(request=request.id, result=request.result or "sent")


class Empty(ControlView):
    """Nothing to tell."""


class Transfer(View):
    """How many records an export wrote, or an import added."""

    links: int
    requests: int
