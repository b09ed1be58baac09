"""A Slack app: its manifest, and then its two tokens."""

import json

import typer

from doorstep.channels.contract import ChannelError
from doorstep.channels.slack.manifest import MANIFEST
from doorstep.cli.options import read_text
from doorstep.cli.output import note, say
from doorstep.cli.setup.draft import Draft
from doorstep.errors import ConfigError

NAME = "slack"
MAX_TOKENS_CHARACTERS = 1000
_FILES = {"xoxb-": "slack-bot.token", "xapp-": "slack-app.token"}
_STEPS = """\
1. At https://api.slack.com/apps, create an app from the manifest above.
2. Install it in your workspace, and copy its Bot User OAuth Token (xoxb-…).
3. Under Basic Information, make an app-level token (xapp-…) with the scope connections:write."""


def set_up(draft: Draft, tokens_file: str | None, api_url: str | None, *, ask: bool) -> None:
    if tokens_file is not None:
        _add(draft, read_text(tokens_file, MAX_TOKENS_CHARACTERS).split(), api_url)
        return
    say(f"{json.dumps(MANIFEST, indent=2)}\n\n{_STEPS}")
    if not ask:
        say("4. Run `doorstep init --slack-tokens-file FILE`, with a line for each token.\n")
    while ask and (bot_token := _paste("the bot token (hidden), or press Enter to skip")):
        try:
            with draft.attempt():
                _add(draft, [bot_token, _paste("the app-level token (hidden)")], api_url)
            return
        except ConfigError as error:
            note(error.message)


def _paste(what: str) -> str:
    return str(typer.prompt(f"Paste {what}", "", hide_input=True, show_default=False)).strip()


def _add(draft: Draft, tokens: list[str], api_url: str | None) -> None:
    if sorted(token[:5] for token in tokens) != sorted(_FILES):
        raise ConfigError("Give two Slack tokens: the bot's (xoxb-…) and the app's (xapp-…).")
    files = {"bot_token_file": _FILES["xoxb-"], "app_token_file": _FILES["xapp-"]}
    address = {"api_url": api_url} if api_url else {}
    added = draft.add(f"surfaces.{NAME}", kind="slack", **files, **address)
    for token in tokens:
        draft.add_secret(_FILES[token[:5]], token)
    try:
        account = draft.connect(NAME)
    except ChannelError as error:
        raise ConfigError(error.advice) from None
    if added:
        draft.news.append(f"Added the surface `{NAME}`: {account.handle or account.id}.")
