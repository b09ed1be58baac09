"""The loop of a run: ask the model, make the calls that it asks for, and ask again."""

from collections.abc import Mapping

from pydantic_ai.messages import ModelResponse

from doorstep.agents.contract import Turn
from doorstep.agents.model import providers
from doorstep.agents.model.prices import find_tariff
from doorstep.agents.model.prompt import Prompt
from doorstep.agents.model.requester import Requester
from doorstep.agents.model.settings import ModelSettings
from doorstep.agents.tools.settings import ToolServerSettings
from doorstep.config.secrets import Secrets
from doorstep.failures import Failure, RunFailed

CUT_OFF = "_The answer was cut off at the output limit._"


class ModelAgent:
    def __init__(
        self, settings: ModelSettings, secrets: Secrets, servers: Mapping[str, ToolServerSettings]
    ) -> None:
        self._settings = settings
        provider, endpoint = providers.find_endpoint(settings, secrets)
        tariff = find_tariff(settings)
        model, self._http = providers.connect(provider, endpoint)
        self._requester = Requester(model, tariff, settings.request_timeout_seconds)

    async def run(self, turn: Turn) -> str:
        settings = self._settings
        prompt = Prompt(settings.instructions, turn.history, turn.text, settings.max_output_tokens)
        response = await self._requester.request(turn, prompt)
        if response is None:
            raise RunFailed(Failure.BUDGET_SPENT)
        return _answer(response)

    async def close(self) -> None:
        await self._http.aclose()


def _answer(response: ModelResponse) -> str:
    text = (response.text or "").strip()
    if response.finish_reason == "length":
        return f"{text}\n\n{CUT_OFF}".strip()
    if not text:
        refused = response.finish_reason == "content_filter"
        raise RunFailed(Failure.MODEL_REFUSED if refused else Failure.ANSWER_EMPTY)
    return text
