"""A mailbox, from its address, its receiver and its password."""

import typer

from doorstep.channels.contract import ChannelError
from doorstep.channels.email.receivers import PROFILES
from doorstep.cli.options import read_text
from doorstep.cli.output import note
from doorstep.cli.setup.draft import Draft
from doorstep.errors import ConfigError

NAME = "email"
PASSWORD_FILE = "email.password"
MAX_PASSWORD_CHARACTERS = 1000


def set_up(draft: Draft, given: dict[str, object], password_file: str | None, *, ask: bool) -> None:
    """`given` are keys of the surface's table. What is missing is asked for."""
    keys = {key: str(value) for key, value in given.items() if value}
    if password_file and "receiver" in keys:
        _add(draft, keys, read_text(password_file, MAX_PASSWORD_CHARACTERS).strip())
        return
    if password_file or not ask:
        raise typer.BadParameter("--email needs both --receiver and --email-password-file")

    if "receiver" not in keys:
        question = f"Who receives its mail: {', '.join(PROFILES)}, or your own server's id"
        keys["receiver"] = typer.prompt(question).strip().lower()
    for protocol in () if keys["receiver"] in PROFILES else ("imap", "smtp"):
        if (key := f"{protocol}_url") not in keys:
            keys[key] = typer.prompt(f"Its {protocol.upper()} server, as {protocol}s://HOST")
    question = "Paste its app password (hidden), or press Enter to skip"
    while password := typer.prompt(question, "", hide_input=True, show_default=False).strip():
        try:
            with draft.attempt():
                _add(draft, keys, password)
            return
        except ConfigError as error:
            note(error.message)


def _add(draft: Draft, keys: dict[str, str], password: str) -> None:
    added = draft.add(f"surfaces.{NAME}", kind="email", **keys, password_file=PASSWORD_FILE)
    draft.add_secret(PASSWORD_FILE, password)
    try:
        account = draft.connect(NAME)
    except ChannelError as error:
        raise ConfigError(error.advice) from None
    if added:
        draft.news.append(f"Added the surface `{NAME}`: {account.handle}.")
