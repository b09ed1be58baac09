"""`doorstep outbox`: replies on their way out. Their text is never shown."""

from typing import Annotated, Literal

import typer

from doorstep.cli.host import acting_as, on_loop
from doorstep.cli.options import After, As, Json, Limit
from doorstep.cli.output import print_cut, print_json, print_listing, print_table, say, when

app = typer.Typer(name="outbox", help="List replies, and send failed ones again.")

LARGEST_ID = 2**63 - 1


@app.callback(invoke_without_command=True)
@app.command("list")
@on_loop
async def list_replies(
    context: typer.Context,
    state: Annotated[
        Literal["pending", "sending", "sent", "failed", "dropped"] | None,
        typer.Option(help="Only those in this state."),
    ] = None,
    limit: Limit = 20,
    after: After = None,
    who: As = None,
    as_json: Json = False,
) -> None:
    """List the latest replies, as plain `outbox` does."""
    if command := context.invoked_subcommand:
        if who or as_json or state or after:
            raise typer.BadParameter(f"options go after `{command}`")
        return

    from doorstep.outbox import replies
    from doorstep.outbox.queue import State
    from doorstep.views import Reply

    wanted = State(state) if state else None
    async with acting_as(who) as host:
        found, after = await host.page(
            lambda tx, page: replies.listing(tx, host.actor, page, wanted), limit, after
        )
        name = await host.names(reply.person_id for reply in found)
    if as_json:
        print_listing(map(Reply.of, found), after)
        return
    rows = [
        (
            reply.id,
            when(reply.created_at),
            reply.device_id,
            name.get(reply.person_id),
            reply.state,
            reply.attempts,
            reply.run_id or reply.receipt_id,
            reply.reason,
        )
        for reply in found
    ]
    headings = "Reply", "Time", "Surface", "Person", "State", "Tries", "Trace", "Reason"
    print_table(headings, rows, f"There are no {state or ''} replies.")
    print_cut(after)


@app.command()
@on_loop
async def retry(
    reply: Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="Its id, from `outbox`.")],
    who: As = None,
    as_json: Json = False,
) -> None:
    """Send a failed reply again."""
    from doorstep.outbox import replies
    from doorstep.views import Reply

    async with acting_as(who) as host:
        pending = await host.store.run(replies.retry, host.actor, reply)
    if as_json:
        print_json(Reply.of(pending))
    else:
        say(f"Reply {pending.id} is pending again.")
