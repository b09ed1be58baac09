"""OpenAI by its Responses API, and any other server by Chat Completions."""

import re
from typing import Any

import httpx2
from openai import AsyncOpenAI, DefaultAioHttpClient
from openai.resources.chat import AsyncCompletions
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from doorstep.agents.model.providers import Endpoint

_OPENAI_OWN_MODELS = re.compile(r"gpt-\d|o\d")


class _Completions(AsyncCompletions):
    async def create(self, *, messages: Any, extra_body: Any = None, **options: Any) -> Any:
        # The SDK walks the types of every message to change nothing; `extra_body` goes as it is.
        extra_body = {**(extra_body or {}), "messages": messages}
        return await super().create(messages=[], extra_body=extra_body, **options)


def connect(endpoint: Endpoint) -> tuple[Model, httpx2.AsyncClient]:
    http = DefaultAioHttpClient(**endpoint.http_options)
    key = endpoint.key.get_secret_value()
    client = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    if endpoint.hosted:
        # Its reasoning models take tools only here. An account's own default tier may cost more.
        settings = OpenAIResponsesModelSettings(openai_store=False, openai_service_tier="default")
        provider = OpenAIProvider(openai_client=client)
        return OpenAIResponsesModel(endpoint.model, provider=provider, settings=settings), http
    client.chat.completions = _Completions(client)  # type: ignore[misc]
    # OpenAI's models refuse `max_tokens`; many servers silently ignore the key that replaced it.
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(_OPENAI_OWN_MODELS.match(endpoint.model))
    )
    server = OpenAICompatibleProvider("compatible", openai_client=client)
    return OpenAIChatModel(endpoint.model, provider=server, profile=profile), http
