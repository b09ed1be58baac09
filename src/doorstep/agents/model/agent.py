"""The loop of a run: ask the model, make the calls that it asks for, and ask again."""

from collections.abc import Mapping

from pydantic_ai.messages import ModelResponse

from doorstep.agents.contract import Turn
from doorstep.agents.model import providers
from doorstep.agents.model.checkpoint import Checkpoint, Step
from doorstep.agents.model.prices import find_tariff
from doorstep.agents.model.prompt import Prompt
from doorstep.agents.model.requester import Requester
from doorstep.agents.model.settings import ModelSettings
from doorstep.agents.tools.settings import ToolServerSettings
from doorstep.agents.tools.toolbox import Toolbox
from doorstep.config.secrets import Secrets
from doorstep.failures import Failure, RunFailed

CUT_OFF = "_The answer was cut off at the output limit._"
OUT_OF_BUDGET = "_Stopped early: this run's budget allows no more tool calls._"
OUT_OF_STEPS = "_Stopped early: this run reached its limit on tool calls._"


class ModelAgent:
    def __init__(
        self, settings: ModelSettings, secrets: Secrets, servers: Mapping[str, ToolServerSettings]
    ) -> None:
        self._settings = settings
        provider, endpoint = providers.find_endpoint(settings, secrets)
        tariff = find_tariff(settings)
        questions = bool(settings.tools) if settings.questions is None else settings.questions
        self._toolbox = Toolbox(settings.tools, servers, secrets, questions=questions)
        model, self._http = providers.connect(provider, endpoint)
        self._requester = Requester(model, tariff, settings.request_timeout_seconds)

    async def run(self, turn: Turn) -> str:
        checkpoint = Checkpoint.load(turn.checkpoint)
        answer = await self._work(turn, checkpoint)
        if checkpoint.steps:
            checkpoint.compact()
            await turn.save(checkpoint.dump())
        return answer

    async def close(self) -> None:
        await self._toolbox.close()
        await self._http.aclose()

    async def _work(self, turn: Turn, checkpoint: Checkpoint) -> str:
        settings, steps = self._settings, checkpoint.steps
        prompt = Prompt(
            settings.instructions, turn.history, turn.text, settings.max_output_tokens, steps
        )

        async def save() -> None:
            checkpoint.bound()
            await turn.save(checkpoint.dump())

        while True:
            for number, call in enumerate(steps[-1].calls if steps else (), 1):
                if call.result is None:
                    # A key is the call's place in the run, since models reuse their ids.
                    call.result = await self._toolbox.use(
                        turn, call, f"{len(steps)}.{number}", save
                    )
                    call.pause = None
                    await save()
            if len(steps) >= settings.max_steps:
                return await self._close_early(turn, prompt, OUT_OF_STEPS)
            prompt.tools, prompt.unreachable = await self._toolbox.offer(turn)
            response = await self._requester.request(turn, prompt)
            if response is None:
                return await self._close_early(turn, prompt, OUT_OF_BUDGET)
            if not response.tool_calls:
                return _answer(response)
            steps.append(Step.of(response))
            await save()

    async def _close_early(self, turn: Turn, prompt: Prompt, why: str) -> str:
        prompt.tools, prompt.closing = (), True
        response = await self._requester.request(turn, prompt)
        if response is None:
            raise RunFailed(Failure.BUDGET_SPENT)
        return f"{_text(response)}\n\n{why}".lstrip()


def _text(response: ModelResponse) -> str:
    text = (response.text or "").strip()
    return f"{text}\n\n{CUT_OFF}".lstrip() if response.finish_reason == "length" else text


def _answer(response: ModelResponse) -> str:
    if text := _text(response):
        return text
    refused = response.finish_reason == "content_filter"
    raise RunFailed(Failure.MODEL_REFUSED if refused else Failure.ANSWER_EMPTY)
