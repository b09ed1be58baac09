"""Slack as a `Channel`: Socket Mode in, the Web API out."""

import re

from doorstep.channels.contract import (
    Account,
    Batch,
    ChannelError,
    ChannelLimits,
    Chunk,
    Fault,
    Lane,
    Outcome,
    Sent,
    Wait,
)
from doorstep.channels.json_api import CallFailed
from doorstep.channels.slack import SlackSettings, history, rendering
from doorstep.channels.slack.api import Json, WebApi, part
from doorstep.channels.slack.directory import Directory, Workspace
from doorstep.channels.slack.events import ID, Translator, matching
from doorstep.channels.slack.inbox import Inbox
from doorstep.channels.slack.manifest import CHANNEL_SCOPES, DIRECT_SCOPES

_EVENT_TYPE = "doorstep_chunk"
_BOT_NAME = re.compile(r"[\w.-]{1,80}")
_ABOUT_BLOCKS = re.compile("block|invalid_arguments|too_long")
_ORG_WIDE_ADVICE = (
    "The app is installed for a whole organisation, which Doorstep does not support. "
    "Install it in one workspace, and use that bot token."
)


class SlackChannel:
    # Slack cuts a longer text into several messages by itself.
    limits = ChannelLimits(chunk_size=4000, sends_per_second=5)

    def __init__(self, api: WebApi, settings: SlackSettings) -> None:
        self._api = api
        self._settings = settings
        self._workspace = Workspace("", "", None)
        self._inbox = self._new_inbox()

    async def connect(self) -> Account:
        await self._inbox.disconnect()
        self._api.token_refused = None
        me = await self._api.bot.auth_test()
        if me.get("is_enterprise_install"):
            raise ChannelError(Fault.UNAUTHORIZED, _ORG_WIDE_ADVICE)
        bot_user, team = matching(ID, me.get("user_id")), matching(ID, me.get("team_id"))
        if not (bot_user and team):
            raise self._api.failure(Fault.BAD_RESPONSE)
        self._require_scopes(me.headers.get("X-OAuth-Scopes", ""))
        workspace = Workspace(bot_user, team, matching(ID, me.get("enterprise_id")))
        if workspace != self._workspace:
            await self._inbox.close()
            self._workspace = workspace
            self._inbox = self._new_inbox()
        await self._inbox.prepare()
        name = matching(_BOT_NAME, me.get("user"))
        return Account(f"{team}:{bot_user}", name and f"@{name}")

    async def read(self, cursor: str | None) -> Batch:
        return await self._inbox.read(cursor)

    async def committed(self, batch: Batch) -> None:
        await self._inbox.committed()

    def measure(self, markdown: str) -> int:
        return rendering.size(markdown)

    def lane(self, address: str) -> Lane:
        return Lane(address.partition(":")[0], 1)

    async def send(self, address: str, chunk: Chunk) -> Outcome:
        blocks = [rendering.rich_text(chunk.markdown), *rendering.actions(chunk.buttons)]
        failure = await self._post(address, chunk, blocks)
        # After a refusal, so it can't repeat the message.
        if failure and failure.fault is Fault.REJECTED and _ABOUT_BLOCKS.search(failure.detail):
            failure = await self._post(address, chunk, None)
        return failure.outcome if failure else Sent()

    async def was_sent(self, address: str, chunk: Chunk) -> bool | Wait | None:
        def is_it(message: Json) -> bool:
            marked = part(part(message, "metadata"), "event_payload").get("key") == chunk.key
            return marked and message.get("user") == self._workspace.bot_user

        try:
            return await history.find_post(self._api, address, chunk.queued_at, is_it)
        except CallFailed as failure:
            return None if failure.is_final else Wait(failure.fault, failure.retry_after or None)

    async def close(self) -> None:
        await self._inbox.close()
        await self._api.close()

    def _new_inbox(self) -> Inbox:
        return Inbox(self._api, Translator(Directory(self._api, self._workspace), self._settings))

    def _require_scopes(self, granted: str) -> None:
        needed = {*DIRECT_SCOPES, *(CHANNEL_SCOPES if self._settings.channels else ())}
        if missing := needed - {scope.strip() for scope in granted.split(",")}:
            raise ChannelError(
                Fault.UNAUTHORIZED,
                f"The bot token lacks these scopes: {', '.join(sorted(missing))}. Add them on the"
                " app's OAuth & Permissions page, and reinstall the app.",
            )

    async def _post(
        self, address: str, chunk: Chunk, blocks: list[Json] | None
    ) -> CallFailed | None:
        channel, _, thread = address.partition(":")
        try:
            await self._api.bot.chat_postMessage(
                channel=channel,
                thread_ts=thread or None,
                text=rendering.plain_text(chunk.markdown),
                blocks=blocks,
                metadata={"event_type": _EVENT_TYPE, "event_payload": {"key": chunk.key}},
                mrkdwn=False,
                parse="none",
                unfurl_links=False,
                unfurl_media=False,
            )
        except CallFailed as failure:
            return failure
        return None
