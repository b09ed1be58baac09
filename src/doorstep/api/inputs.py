"""The kinds of input that several routes take."""

from typing import Annotated

from fastapi import Depends, Header, Query
from pydantic import BaseModel, ConfigDict, Field

from doorstep.store import Page
from doorstep.store.transaction import MAX_PAGE

MAX_KEY_CHARACTERS = 200

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Names = Annotated[list[Annotated[str, Field(max_length=250)]], Field(max_length=200)]
IDEMPOTENCY_KEY = Header(alias="Idempotency-Key", min_length=1, max_length=MAX_KEY_CHARACTERS)


class Body(BaseModel):
    # A misspelt key is refused: ignoring `granted_scope` would grant more than was meant.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


async def _page(
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = Page().limit,
    after: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Page:
    return Page(limit, after)


Paging = Annotated[Page, Depends(_page)]
