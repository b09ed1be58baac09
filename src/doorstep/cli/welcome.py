"""What a newcomer is shown once the server is up: where to chat, and how to be let in."""

from doorstep.access import links, pairing, people, surfaces
from doorstep.app.installation import Installation
from doorstep.cli.host import Host
from doorstep.cli.output import say, when
from doorstep.errors import DoorstepError


async def print_welcome(installation: Installation) -> None:
    store, settings = installation.store, installation.settings
    page = next((name for name, table in settings.surfaces.items() if table.kind == "web"), None)
    if page is None:
        say("\nThere is no chat page. `doorstep init` adds one.\n")
        return
    actor = await store.run(people.on_host, settings)
    host = Host(store, settings, actor, installation.secrets.redactor)
    surface = await store.run(surfaces.find, settings, page)
    lines = [f"Chat page:     {surface.handle}"]
    paired = await host.everything(lambda tx, part: links.listing(tx, settings, actor, page, part))
    if any(link.revoked_at is None for link in paired):
        lines.append(f"To pair another browser: doorstep surface pair {page}")
    else:
        try:
            minted = await store.run(pairing.mint, settings, actor, page)
        except DoorstepError as refusal:  # no reason to stop serving
            lines.append(f"No pairing code. {refusal.message}")
        else:
            lines += [
                f"Pairing code:  {minted.code}",
                f"Both in one:   {minted.url}",
                "",
                f"Whoever presents the code acts as {actor.person.name}."
                f" It works once, until {when(minted.expires_at)}.",
                f"For a new one: doorstep surface pair {page}",
            ]
    say("\n".join(["", *lines, ""]))
