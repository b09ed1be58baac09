"""A Telegram bot, from its token."""

import typer

from doorstep.channels.contract import ChannelError, Fault
from doorstep.cli.output import note
from doorstep.cli.setup.draft import Draft
from doorstep.errors import ConfigError

NAME = "telegram"
TOKEN_FILE = "telegram.token"
_REMEDY = "Copy the whole token from @BotFather: digits, a colon, a key."


def offer(draft: Draft, api_url: str | None) -> None:
    if draft.has_surface(NAME):
        return
    question = "Telegram bot token from @BotFather (hidden), or Enter to skip"
    while token := typer.prompt(question, "", hide_input=True, show_default=False).strip():
        try:
            with draft.attempt():
                add(draft, token, api_url)
            return
        except ConfigError as error:
            note(error.message)


def add(draft: Draft, token: str, api_url: str | None) -> None:
    address = {"api_url": api_url} if api_url else {}
    added = draft.add(f"surfaces.{NAME}", kind="telegram", token_file=TOKEN_FILE, **address)
    draft.add_secret(TOKEN_FILE, token)
    draft.checked()
    try:
        account = draft.connect(NAME)
    except ConfigError:  # the channel's own words are about a file that does not exist yet
        raise ConfigError(f"That is not a bot token. {_REMEDY}") from None
    except ChannelError as error:
        refused = error.fault is Fault.UNAUTHORIZED
        advice = f"Telegram does not accept that token. {_REMEDY}" if refused else error.advice
        raise ConfigError(advice) from None
    if added:
        draft.news.append(f"Added the surface `{NAME}`: {account.handle}.")
