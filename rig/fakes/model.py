"""A fake model provider, at the wire: Chat Completions, Responses, Anthropic and Gemini."""

import asyncio
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from aiohttp import web

from .model_dialects import (
    Answer,
    Anthropic,
    Body,
    Call,
    ChatCompletions,
    Dialect,
    Google,
    Responses,
)

__all__ = ["MODEL", "Body", "Call", "Fail", "FakeModel", "last_user_text"]

MODEL = "rig-model"
BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "The fake model was told to fail."
    headers: Mapping[str, str] = field(default_factory=dict)


Outcome = str | Call | list[Call] | Fail
Script = Callable[[Body], Outcome | Awaitable[Outcome]]


def last_user_text(body: Body) -> str:
    content = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class FakeModel:
    """Whichever API is called, `script` sees the request in the shape of Chat Completions."""

    def __init__(self, keep_requests: int | None = None) -> None:
        self.script: Script = lambda body: f"Re: {last_user_text(body)}"
        self.delay_s = 0.0
        self.context_tokens: int | None = None
        """The window that the input and the output limit must fit in together."""
        self.reports_usage = True
        self.requests: deque[Body] = deque(maxlen=keep_requests)
        """The latest bodies, as they were sent."""
        self.last_headers: Mapping[str, str] = {}
        self.calls = 0
        self.peak_in_flight = 0
        self.input_tokens = 0
        self.output_tokens = 0
        """With `input_tokens`, what a provider would bill for all the answers so far."""
        self._in_flight = 0
        self.app = web.Application(client_max_size=50 << 20)
        self.app.router.add_get("/v1/models", self._models)
        dialects: dict[str, Dialect] = {
            "/v1/chat/completions": ChatCompletions(),
            "/v1/responses": Responses(),
            "/v1/messages": Anthropic(),
            "/v1beta/models/{model}:generateContent": Google(),
        }
        for path, dialect in dialects.items():
            self.app.router.add_post(path, partial(self._complete, dialect))

    async def _models(self, _: web.Request) -> web.Response:
        model = {"id": MODEL, "object": "model", "created": 0, "owned_by": "rig"}
        return web.json_response({"object": "list", "data": [model]})

    async def _complete(self, dialect: Dialect, request: web.Request) -> web.Response:
        try:
            raw = await request.read()
            sent = json.loads(raw)
            body = dialect.read(sent)
        except (KeyError, TypeError, ValueError, ConnectionError) as error:
            return web.json_response(dialect.error(400, repr(error)), status=400)
        self.requests.append(sent)
        self.last_headers = request.headers
        self.calls += 1
        number = self.calls
        input_tokens = _tokens(raw)
        limit = body.get("max_completion_tokens") or body.get("max_tokens")
        asked = input_tokens + (limit or 0)
        if self.context_tokens and asked > self.context_tokens:
            message = dialect.overflow.format(asked=asked, window=self.context_tokens)
            return web.json_response(dialect.error(400, message), status=400)
        outcome = await self._think(body)
        if isinstance(outcome, Fail):
            refusal = dialect.error(outcome.status, outcome.message)
            return web.json_response(refusal, status=outcome.status, headers=outcome.headers)
        answer = _answer(outcome, number, body.get("model", MODEL), input_tokens, limit)
        self.input_tokens += answer.input_tokens
        self.output_tokens += answer.output_tokens
        written = dialect.write(answer)
        if not self.reports_usage:
            del written[dialect.usage_key]
        return _as_stream(written, body) if body.get("stream") else web.json_response(written)

    async def _think(self, body: Body) -> Outcome:
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            outcome = self.script(body)
            await asyncio.sleep(self.delay_s)
            return await outcome if inspect.isawaitable(outcome) else outcome
        finally:
            self._in_flight -= 1


def _tokens(content: bytes) -> int:
    return max(1, -(-len(content) // BYTES_PER_TOKEN))


def _answer(
    outcome: str | Call | list[Call], number: int, model: str, input_tokens: int, limit: int | None
) -> Answer:
    text = outcome if isinstance(outcome, str) else ""
    asked = [] if isinstance(outcome, str) else [outcome] if isinstance(outcome, Call) else outcome
    calls = [replace(call, id=call.id or f"call_{number}_{n}") for n, call in enumerate(asked)]
    written = (text + "".join(call.name + call.json for call in calls)).encode(errors="replace")
    tokens = min(_tokens(written), limit or len(written) + 1)
    cut_off = tokens < _tokens(written)
    if cut_off and text:
        text = written[: tokens * BYTES_PER_TOKEN].decode(errors="ignore")
    return Answer(f"answer_{number}", model, text, calls, cut_off, input_tokens, tokens)


def _as_stream(completion: Body, body: Body) -> web.Response:
    """Chat Completions as server-sent events, for the clients that ask for them."""
    usage = completion.pop("usage", None)
    (choice,) = completion.pop("choices")
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        call["index"] = index
    chunks: list[Body] = [
        {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    if usage and (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [json.dumps({**completion, "object": "chat.completion.chunk", **c}) for c in chunks]
    stream = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return web.Response(text=stream, content_type="text/event-stream")
