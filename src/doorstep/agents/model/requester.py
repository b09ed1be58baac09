"""One answer from the model: paid for before it is asked for, in a bounded number of tries."""

import asyncio
import random

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from doorstep.agents.contract import Turn
from doorstep.agents.model import faults
from doorstep.agents.model.prices import Tariff
from doorstep.agents.model.prompt import Prompt
from doorstep.agents.model.settings import SMALLEST_OUTPUT_TOKENS
from doorstep.failures import Failure, RunFailed

TRIES = 3
FIRST_BACKOFF_S = 0.5
LONGEST_WAIT_S = 20
USEFUL_OUTPUT_TOKENS = 512
"""The output limit goes below this only when nothing else is left to cut."""


class Requester:
    def __init__(self, model: Model, tariff: Tariff, timeout_s: float) -> None:
        self._model = model
        self._tariff = tariff
        self._timeout_s = timeout_s

    async def request(self, turn: Turn, prompt: Prompt) -> ModelResponse | None:
        """None if the budget can't pay. Only a request without tools may use the reserve."""
        tries = 0
        failure = None
        while plan := self._fit_budget(prompt, _funds(turn, prompt)):
            output_tokens, most = plan
            await turn.hold(most)
            try:
                response = await self._send(prompt, output_tokens)
            except (AgentRunError, TimeoutError) as error:
                fault = faults.judge(error)
                turn.settle(most if fault.may_be_billed else 0)
                failure = RunFailed(fault.reason, f"{type(error).__name__}: {str(error)[:500]}")
                if fault.reason is Failure.MODEL_INPUT_TOO_LARGE and _fit_window(prompt):
                    failure = None
                    continue
                tries += 1
                if not fault.passing or tries == TRIES or fault.wait_s > LONGEST_WAIT_S:
                    raise failure from None
                backoff_s = FIRST_BACKOFF_S * 2 ** (tries - 1) * random.uniform(1, 1.5)
                await asyncio.sleep(max(fault.wait_s, backoff_s))
            else:
                # A server that reports no usage is not free.
                turn.settle(self._tariff.cost(response.usage) if _metered(response) else most)
                return response
        if failure and not prompt.tools:
            raise failure
        return None

    async def _send(self, prompt: Prompt, output_tokens: int) -> ModelResponse:
        async with asyncio.timeout(self._timeout_s):
            return await model_request(
                self._model,
                prompt.messages(),
                model_settings={"max_tokens": output_tokens},
                model_request_parameters=prompt.parameters(),
                instrument=False,
            )

    def _fit_budget(self, prompt: Prompt, funds: int | None) -> tuple[int, int] | None:
        """Cut the request until the funds cover it. Gives its output limit and its highest cost."""
        last_word, history = not prompt.tools, prompt.history
        while True:
            input_tokens = prompt.most_input_tokens()
            rates = self._tariff.highest(input_tokens)
            output_tokens = rates.affordable_output(input_tokens, prompt.output_tokens, funds)
            if output_tokens >= min(USEFUL_OUTPUT_TOKENS, prompt.output_tokens):
                break
            if prompt.drop_history() or (last_word and prompt.shorten_results()):
                continue
            if last_word and output_tokens >= SMALLEST_OUTPUT_TOKENS:
                break
            prompt.history = history  # the closing request may be able to afford it
            return None
        return output_tokens, rates.most(input_tokens, output_tokens)


def _funds(turn: Turn, prompt: Prompt) -> int | None:
    budget = turn.budget
    if budget.limit is None:
        return None
    return budget.limit - budget.spent - (budget.reserve if prompt.tools else 0)


def _metered(response: ModelResponse) -> bool:
    return response.usage.input_tokens > 0 and response.usage.output_tokens > 0


def _fit_window(prompt: Prompt) -> bool:
    """Make one cut, if any is left. Many servers count the output limit against their window."""
    likely_input_tokens = prompt.most_input_tokens() // 3
    if prompt.output_tokens <= max(likely_input_tokens, USEFUL_OUTPUT_TOKENS):
        if prompt.drop_history() or prompt.shorten_results():
            return True
        if prompt.output_tokens <= USEFUL_OUTPUT_TOKENS:
            return False
    prompt.output_tokens //= 2
    return True
