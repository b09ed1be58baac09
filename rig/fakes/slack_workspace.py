"""The people and conversations of a fake Slack, and the events that they raise."""

import itertools
import time
from collections import defaultdict
from dataclasses import dataclass

from .slack_checks import Json, Post
from .slack_sockets import Delivery, SocketHub

TEAM = "T0HOME"
BOT_USER = "U0BOT"
MENTION = f"<@{BOT_USER}>"


@dataclass(frozen=True, slots=True)
class Said:
    channel: str
    ts: str
    deliveries: list[Delivery]


def direct_chat(user: str) -> str:
    return f"D{user[1:]}"


class Workspace:
    def __init__(self) -> None:
        self.sockets = SocketHub()
        self.users: dict[str, Json] = {}
        self.conversations: dict[str, Json] = {}
        self.messages: dict[str, list[Json]] = defaultdict(list)
        self.mention_first = False
        """Which of a mention's two events is raised first."""
        self._ids = itertools.count(1)
        self._last_ts = 0

    def add_user(self, user: str, email: str | None = None, **fields: object) -> None:
        """`fields` replace or extend the user's. Another `team_id` makes an outsider."""
        profile = {"display_name": user.lower(), "email": email or f"{user.lower()}@example.com"}
        self.users[user] = {"id": user, "team_id": TEAM, "is_email_confirmed": True}
        self.users[user] |= {"name": user.lower(), "profile": profile, **fields}

    def add_conversation(self, channel: str, *, external: bool = False) -> Json:
        kind = {"is_im": True} if channel.startswith("D") else {"is_ext_shared": external}
        return self.conversations.setdefault(channel, {"id": channel, **kind})

    def user_says(self, user: str, text: str, channel: str | None = None, **fields: object) -> Said:
        """In their direct chat, unless a channel is given. `fields` extend the message."""
        if user not in self.users:
            self.add_user(user)
        team = self.users[user].get("team_id")
        message = {"type": "message", "user": user, "text": text, "team": team, "ts": self.new_ts()}
        return self.publish(channel or direct_chat(user), message | fields)

    def user_presses(self, user: str, post: Post, label: str) -> Delivery:
        if user not in self.users:
            self.add_user(user)
        message = {"ts": post.ts} | ({"thread_ts": post.thread} if post.thread else {})
        action = {"type": "button", "value": dict(post.buttons)[label], "action_ts": self.new_ts()}
        press = {
            "type": "block_actions",
            "user": {"id": user, "team_id": self.users[user].get("team_id")},
            "channel": {"id": post.channel},
            "container": {"type": "message", "message_ts": post.ts, "channel_id": post.channel},
            "message": message,
            "actions": [action],
        }
        return self.sockets.raise_event("interactive", press)

    def publish(self, channel: str, message: Json) -> Said:
        direct = self.add_conversation(channel).get("is_im")
        self.messages[channel].append(message)
        event = message | {"channel": channel, "event_ts": message["ts"]}
        events = [event | {"channel_type": "im" if direct else "channel"}]
        if not direct and MENTION in message["text"]:
            events.insert(0 if self.mention_first else 1, event | {"type": "app_mention"})
        if root := message.get("thread_ts"):
            for parent in [one for one in self.messages[channel] if one["ts"] == root]:
                parent |= {"thread_ts": root, "latest_reply": message["ts"]}
        return Said(channel, message["ts"], [self.put(event) for event in events])

    def put(self, event: Json) -> Delivery:
        """Raise any event at all, without a trace in history."""
        conversation = self.conversations.get(str(event.get("channel")), {})
        callback = {
            "type": "event_callback",
            "team_id": TEAM,  # whatever the author's is
            "event_id": f"Ev{next(self._ids)}",
            "is_ext_shared_channel": conversation.get("is_ext_shared", False),
            "event": event,
        }
        return self.sockets.raise_event("events_api", callback)

    def new_ts(self) -> str:
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        return f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"
