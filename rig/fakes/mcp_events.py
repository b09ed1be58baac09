"""An MCP event server on the official SDK, with the messaging contract's tools.

All its state is in a folder, so it can be killed at any moment. A test writes there through
`FakeEvents`, and starts the server with `command()`, over stdio or, given a port, over HTTP.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

SLACK, EMAIL, PLAIN = "message.received", "email.received", "issue.opened"
CODES = {
    "sketch": {"not_found": -32011, "forbidden": -32012, "exhausted": -32013},
    "sep": {"not_found": -32023, "forbidden": -32024, "exhausted": -32025},
}
DEFAULTS = {
    "events": [{"name": name} for name in (SLACK, EMAIL, PLAIN)],
    "tools": ["list_conversations", "read_messages", "reply"],
    "next_poll_ms": 100,
    "trouble": {},  # by event or tool: hang, exit, error, refuse, or a key of CODES
    "lost_before": 0,  # a cursor before this offset is told of a gap
}


def verbatim(text):
    """A value that leaves as this very text, for JSON that the SDK would refuse to write."""
    return f"verbatim:{text.encode().hex()}"


def _spelled_out(sent):
    return re.sub(rb'"verbatim:(\w+)"', lambda found: bytes.fromhex(found[1].decode()), sent)


class FakeEvents:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.events = self.folder / "events.jsonl"
        self.events.touch()

    def command(self, dialect="sep", port=None):
        """Over HTTP it listens at /mcp, and wants the bearer token in $TOKEN if that is set."""
        http = ["--port", str(port)] if port else []
        return [sys.executable, __file__, str(self.folder), "--dialect", dialect, *http]

    def configure(self, **changes):
        """Changes any of `DEFAULTS`, from the next request on."""
        draft = self.folder / "settings.draft"
        draft.write_text(json.dumps(self.settings | changes))
        draft.replace(self.folder / "settings.json")

    @property
    def settings(self):
        file = self.folder / "settings.json"
        return json.loads(file.read_text()) if file.exists() else DEFAULTS

    def put(self, name=PLAIN, data=None, **fields):
        """Raise an event, and return it. Fields such as `sender` go beside its data."""
        now = datetime.now(UTC).isoformat()
        event = {"eventId": uuid.uuid4().hex, "name": name, "timestamp": now, "data": data or {}}
        return self.put_raw(name, event | fields)

    def put_raw(self, name, event):
        self.append("events", {"name": name, "event": event})
        return event

    def slack(self, user, text, channel=None, thread=None, mentioned=False, **sender):
        """A Slack message, by default in the user's direct chat. Its event holds no text."""
        ts, conversation = f"{datetime.now(UTC).timestamp():.6f}", channel or f"D{user}"
        self.append("messages", _message(ts, conversation, user, text, thread))
        data = {"channel": conversation, "channelType": "channel" if channel else "im"}
        data |= {"user": user, "team": "T1", "ts": ts, "threadTs": thread or ""}
        sender = {"channel": "slack", "identity": f"T1/{user}"} | sender
        return self.put(SLACK, data | {"mentioned": mentioned}, sender=sender)

    def mail(self, address, text, subject="Hello", **sender):
        """A mail, by default with a DKIM pass of its own domain. Its event holds no text."""
        mail_id, dkim = uuid.uuid4().hex, {"result": "pass", "domain": address.partition("@")[2]}
        self.append("messages", _message(mail_id, "INBOX", address, text, None))
        data = {"id": mail_id, "folder": "INBOX", "from": [address], "to": ["door@example.org"]}
        sender = {"channel": "email", "identity": address, "email": address, "dkim": dkim} | sender
        return self.put(EMAIL, data | {"subject": subject, "authenticated": True}, sender=sender)

    @property
    def replies(self):
        """The arguments of each call of a reply tool."""
        return self.lines("replies")

    @property
    def starts(self):
        """The process id and the environment of each start."""
        return self.lines("starts")

    def append(self, name, record):
        with (self.folder / f"{name}.jsonl").open("ab", buffering=0) as file:
            file.write(f"{json.dumps(record)}\n".encode())

    def lines(self, name):
        file = self.folder / f"{name}.jsonl"
        whole_lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [json.loads(line) for line in whole_lines]

    def page(self, name, arguments, cursor, most):
        """The cursor is an offset in the file. Arguments must equal fields of the data."""
        if cursor is None:
            return {"events": [], "cursor": str(self.events.stat().st_size), "hasMore": False}
        events, offset = [], max(int(cursor), self.settings["lost_before"])
        truncated = offset > int(cursor)
        with self.events.open("rb") as file:
            file.seek(offset)
            while len(events) < most and (line := file.readline()).endswith(b"\n"):
                offset, record = offset + len(line), json.loads(line)
                event = record["event"]
                if record["name"] == name and all(
                    event["data"].get(key) == value for key, value in arguments.items()
                ):
                    events.append(event)
        more = len(events) == most
        return {"events": events, "cursor": str(offset), "hasMore": more, "truncated": truncated}

    def use(self, tool, arguments):
        messages = self.lines("messages")
        if tool == "list_conversations":
            names = sorted({message["conversation"] for message in messages})
            return {"conversations": [{"id": name} for name in names]}
        if tool != "read_messages":
            self.append("replies", arguments)
            return {"id": uuid.uuid4().hex}
        self.append("fetches", arguments)
        place = arguments["conversation"], arguments.get("thread")
        newest = [m for m in reversed(messages) if (m["conversation"], m["thread"]) == place]
        start = int(arguments.get("cursor", 0))
        end = start + arguments.get("limit", 20)
        page = {"conversation": place[0], "messages": newest[start:end], "untrusted": True}
        return page | ({"cursor": str(end)} if end < len(newest) else {})


def _message(message_id, conversation, sender, text, thread):
    return {
        "id": message_id,
        "conversation": conversation,
        "sender": sender,
        "time": datetime.now(UTC).isoformat(),
        "text": text,
        "thread": thread,
    }


def build_server(fake, dialect):
    from mcp import MCPError, types
    from mcp.server import Server

    complete = {"resultType": "complete"} if dialect == "sep" else {}

    class Poll(types.RequestParams):
        name: str
        arguments: dict
        cursor: str | None
        max_events: int = 50

    class EventServer(Server):
        def get_capabilities(self, *arguments, **options):
            sep = {"extensions": {"io.modelcontextprotocol/events": {}}}
            announced = sep if dialect == "sep" else {"events": {}}
            return super().get_capabilities(*arguments, **options).model_copy(update=announced)

    async def meet_trouble(name):
        trouble = fake.settings["trouble"].get(name)
        if trouble == "hang":
            await asyncio.Event().wait()
        elif trouble == "exit":
            os._exit(1)
        elif trouble not in (None, "refuse"):
            code = CODES[dialect].get(trouble, types.INTERNAL_ERROR)
            raise MCPError(code, f"{trouble} with {os.environ.get('TOKEN')}")
        return trouble

    async def list_events(context, params):
        """One to a page, so that a client has to follow the cursor."""
        kinds, at = fake.settings["events"], int(params.cursor or 0)
        usual = {"delivery": ["poll"], "inputSchema": {"type": "object"}}
        rest = {"nextCursor": str(at + 1)} if at + 1 < len(kinds) else {}
        return {"events": [usual | kind for kind in kinds[at : at + 1]]} | rest | complete

    async def poll(context, params):
        if complete and context.request and context.request.headers.get("mcp-name") != params.name:
            raise MCPError(types.INVALID_REQUEST, "Mcp-Name must be the event's name")
        if params.name not in [kind["name"] for kind in fake.settings["events"]]:
            raise MCPError(CODES[dialect]["not_found"], "No such event")
        await meet_trouble(params.name)
        page = fake.page(params.name, params.arguments, params.cursor, params.max_events)
        return page | {"nextPollMs": fake.settings["next_poll_ms"]} | complete

    async def list_tools(context, params):
        described = {"input_schema": {"type": "object"}, "_meta": {"agents/messaging": 1}}
        tools = [types.Tool(name=name, **described) for name in fake.settings["tools"]]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        refused = bool(await meet_trouble(params.name))
        text = "It failed." if refused else json.dumps(fake.use(params.name, params.arguments))
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=refused)

    server = EventServer("fake-events", on_list_tools=list_tools, on_call_tool=call_tool)
    server.add_request_handler("events/list", types.PaginatedRequestParams, list_events)
    server.add_request_handler("events/poll", Poll, poll)
    return server


def http_app(fake, dialect, token=None):
    from starlette.datastructures import Headers
    from starlette.responses import Response

    app = build_server(fake, dialect).streamable_http_app(json_response=dialect == "sep")

    async def guarded(scope, receive, send):
        async def send_verbatim(part):
            if "headers" in part:
                part["headers"] = [one for one in part["headers"] if one[0] != b"content-length"]
            await send(part | {"body": _spelled_out(part["body"])} if "body" in part else part)

        headers = Headers(raw=scope.get("headers", []))
        if scope["type"] == "http" and token and headers.get("authorization") != f"Bearer {token}":
            await Response(status_code=401)(scope, receive, send)
        elif dialect == "sketch" and headers.get("mcp-protocol-version", "") >= "2026":
            await Response(status_code=400)(scope, receive, send)  # it knows only the handshake
        else:
            await app(scope, receive, send_verbatim)

    return guarded


class _Stdout:
    async def write(self, line):
        sys.stdout.buffer.write(_spelled_out(line.encode()))

    async def flush(self):
        sys.stdout.buffer.flush()


async def _serve_stdio(fake, dialect):
    from mcp.server.runner import serve_loop
    from mcp.server.stdio import stdio_server

    server = build_server(fake, dialect)
    options = server.create_initialization_options()
    async with stdio_server(stdout=_Stdout()) as streams:
        if dialect == "sep":
            await server.run(*streams, options)
        else:
            await serve_loop(server, *streams, lifespan_state={}, init_options=options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--dialect", choices=list(CODES), default="sep")
    parser.add_argument("--port", type=int)
    given = parser.parse_args()
    fake = FakeEvents(given.folder)
    fake.append("starts", {"pid": os.getpid(), "env": dict(os.environ)})
    if given.port:
        import uvicorn

        app = http_app(fake, given.dialect, os.environ.get("TOKEN"))
        uvicorn.run(app, port=given.port, log_level="warning", timeout_graceful_shutdown=1)
    else:
        asyncio.run(_serve_stdio(fake, given.dialect))


if __name__ == "__main__":
    main()
