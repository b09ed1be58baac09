"""Chat Completions on any server, without the work that a plain request doesn't need."""

import re
from typing import Any

from genai_prices.data_snapshot import DataSnapshot, set_custom_snapshot
from openai import AsyncOpenAI, NotGiven, Omit
from openai.resources.chat import AsyncCompletions
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.usage import RequestUsage
from pydantic_core import to_json

_OPENAI_OWN_MODELS = re.compile(r"gpt-\d|o\d")
_SAMPLE = {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": []}


class _Completions(AsyncCompletions):
    """The SDK's `create` walks every message twice, to change nothing. Its `post` doesn't."""

    async def create(
        self, *, extra_headers: Any = None, extra_body: Any = None, **fields: Any
    ) -> Any:
        body = {k: v for k, v in fields.items() if not isinstance(v, Omit | NotGiven)}
        return await self._client.post(
            "/chat/completions",
            cast_to=ChatCompletion,
            content=to_json(body | (extra_body or {})),
            options={"headers": extra_headers or {}},
        )


class CompatibleModel(OpenAIChatModel):
    """Never loads the price list, in which the base class looks up windows and usage formats."""

    def __init__(self, name: str, client: AsyncOpenAI) -> None:
        client.chat.completions = _Completions(client)  # type: ignore[misc]
        profile = OpenAIModelProfile(
            context_window=None,
            # OpenAI's models refuse `max_tokens`; many servers ignore the key that replaced it.
            openai_chat_supports_max_completion_tokens=bool(_OPENAI_OWN_MODELS.match(name)),
        )
        provider = OpenAICompatibleProvider("compatible", openai_client=client)
        set_custom_snapshot(DataSnapshot(providers=[], from_auto_update=False))
        try:
            super().__init__(name, provider=provider, profile=profile)
        finally:
            set_custom_snapshot(None)
        # The response types are compiled on first use, which would hold up the first answer.
        self.validate_completion(ChatCompletion.model_validate(_SAMPLE))

    def _map_usage(self, response: ChatCompletion) -> RequestUsage:
        if not (usage := response.usage):
            return RequestUsage()
        read, details = usage.prompt_tokens or 0, usage.prompt_tokens_details
        return RequestUsage(
            input_tokens=read,
            cache_read_tokens=(details and details.cached_tokens) or 0,
            cache_write_tokens=(details and details.cache_write_tokens) or 0,
            # Some servers count reasoning in the total alone.
            output_tokens=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read),
        )
