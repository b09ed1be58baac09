"""Where a model is and which key it gets. Only the SDK of the provider in use is imported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from pydantic import SecretStr
from pydantic_ai.models import Model

from doorstep.agents.model.settings import ModelSettings
from doorstep.config.secrets import Secrets
from doorstep.config.section import is_loopback
from doorstep.errors import ConfigError, suggest

HOSTED_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
}
_KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}
_SDK_VARIABLES = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_")
_NO_KEY = SecretStr("none")  # the SDKs insist on one
_MAX_CONNECTIONS = 4096


@dataclass(frozen=True, slots=True)
class Endpoint:
    model: str
    url: str
    key: SecretStr
    hosted: bool
    timeout_s: float

    @property
    def http_options(self) -> dict[str, Any]:
        return {
            "follow_redirects": False,  # a redirect could carry the key elsewhere
            "trust_env": not is_loopback(urlsplit(self.url).hostname or ""),  # for proxies
            "timeout": httpx2.Timeout(self.timeout_s, connect=10),
            "limits": httpx2.Limits(max_connections=_MAX_CONNECTIONS, keepalive_expiry=30),
        }


def find_endpoint(settings: ModelSettings, secrets: Secrets) -> tuple[str, Endpoint]:
    provider, _, name = settings.model.partition(":")
    if provider not in HOSTED_URLS or not name:
        remedy = suggest(provider, HOSTED_URLS) if name else "Write it as PROVIDER:NAME."
        raise ConfigError(f"The model `{settings.model}` names no known provider. {remedy}")
    url = settings.base_url or HOSTED_URLS[provider]
    key = _find_key(provider, settings, secrets)
    hosted = settings.base_url is None
    return provider, Endpoint(name, url, key, hosted, settings.request_timeout_seconds)


def connect(provider: str, endpoint: Endpoint) -> tuple[Model, httpx2.AsyncClient]:
    """The model, and the HTTP client to close when done with it. Nothing is sent yet."""
    adapter = import_module(f"{__name__}.{provider}")
    anyio.get_available_backends()  # imports now what the first request would
    with _sdk_variables_hidden():
        connected: tuple[Model, httpx2.AsyncClient] = adapter.connect(endpoint)
    return connected


def _find_key(provider: str, settings: ModelSettings, secrets: Secrets) -> SecretStr:
    if settings.api_key_file:
        return secrets.read(settings.api_key_file)
    if settings.base_url:
        return _NO_KEY  # a key in the environment is meant for the provider alone
    variables = _KEY_VARIABLES[provider]
    for variable in variables:
        if key := secrets.from_environment(variable):
            return key
    raise ConfigError(f"`{settings.model}` needs a key. Set `api_key_file`, or {variables[0]}.")


@contextmanager
def _sdk_variables_hidden() -> Iterator[None]:
    """The SDKs would take addresses, keys and extra headers from the environment."""
    names = [name for name in os.environ if name.startswith(_SDK_VARIABLES)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
