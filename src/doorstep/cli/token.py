"""`doorstep token`: credentials for the HTTP API."""

import json
from typing import Annotated

import typer

from doorstep.cli.host import acting_as, on_loop
from doorstep.cli.options import As, Json
from doorstep.cli.output import note, say

app = typer.Typer(name="token", help="Create, list and revoke API tokens.")


@app.command()
@on_loop
async def create(
    name: Annotated[str, typer.Option(help="What it is for.")] = "cli",
    who: As = None,
    as_json: Json = False,
) -> None:
    """Create a token. It is shown once."""
    from doorstep.access import tokens

    async with acting_as(who) as host:
        token, secret = await host.store.run(tokens.create, host.actor, name)
    say(json.dumps({"id": token.id, "token": secret}) if as_json else secret)
    if not as_json:
        note("Keep it now: it is not shown again.")
