"""What a request says, how many tokens that can be at most, and how to make it less."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from doorstep.agents.contract import Message
from doorstep.agents.model.checkpoint import Checkpoint, Step
from doorstep.agents.tools.call import Tool, shorten

# No token is shorter than a byte. These allow for what a provider wraps around the text.
_REQUEST_TOKENS = 256
_MESSAGE_TOKENS = 16
_CALL_TOKENS = 96
_TOOL_PREAMBLE_TOKENS = 1024

_SHORTEST_RESULT_CHARS = 100
_UNFINISHED = "This call did not finish."
_CLOSING = (
    "No more tools can be used. Answer now from what you have, and say what is still left to do."
)


@dataclass(slots=True)
class Prompt:
    """Whatever is cut to fit one request stays cut for the next."""

    instructions: str
    history: Sequence[Message]
    text: str
    output_tokens: int
    steps: list[Step] = field(default_factory=list)
    tools: Sequence[Tool] = ()
    unreachable: Sequence[str] = ()
    """Tool servers that are down, so that the model can say why it lacks their tools."""
    closing: bool = False
    result_chars: int | None = None
    steps_left_out: int = 0

    def messages(self) -> list[ModelMessage]:
        messages: list[ModelMessage] = []
        for message in self.history:
            if message.role == "user":
                messages.append(ModelRequest([UserPromptPart(message.text)]))
            else:
                if message.steps:
                    messages += self._step_messages(_recall(message.steps))
                messages.append(ModelResponse([TextPart(message.text)]))
        messages.append(ModelRequest([UserPromptPart(self.text)]))
        messages += self._step_messages(self.steps[self.steps_left_out :])
        return messages

    def parameters(self) -> ModelRequestParameters:
        instructions = self._all_instructions()
        return ModelRequestParameters(
            instruction_parts=[InstructionPart(instructions)] if instructions else [],
            function_tools=[
                # Strict mode would refuse most of the schemas that tool servers write.
                ToolDefinition(
                    name=tool.name,
                    description=tool.description,
                    parameters_json_schema=tool.schema,
                    strict=False,
                )
                for tool in self.tools
            ],
        )

    def most_input_tokens(self) -> int:
        most = _REQUEST_TOKENS + _size(self._all_instructions(), self.text)
        most += self._step_tokens(self.steps[self.steps_left_out :])
        for message in self.history:
            most += _MESSAGE_TOKENS + len(message.text.encode())
            if message.steps:
                most += self._step_tokens(_recall(message.steps))
        if self.tools:
            most += _TOOL_PREAMBLE_TOKENS
        for tool in self.tools:
            most += _CALL_TOKENS + _size(tool.name, tool.description, json.dumps(tool.schema))
        return most

    def drop_history(self) -> bool:
        """Leave out the older half. Like the other cuts, it says whether anything was left."""
        if not self.history:
            return False
        later = range((len(self.history) + 1) // 2, len(self.history))
        start = next((n for n in later if self.history[n].role == "user"), len(self.history))
        self.history = self.history[start:]
        return True

    def shorten_results(self) -> bool:
        """Halve the longest tool results; when all are short, leave out the oldest step."""
        steps = self.steps[self.steps_left_out :]
        longest = max((len(call.result or "") for s in steps for call in s.calls), default=0)
        longest = min(longest, self.result_chars or longest)
        if longest > _SHORTEST_RESULT_CHARS:
            self.result_chars = max(longest // 2, _SHORTEST_RESULT_CHARS)
            return True
        # A model that is shown none of its calls would make them again, unless it has no tools.
        if len(steps) > (0 if self.closing else 1):
            self.steps_left_out += 1
            return True
        return False

    def _all_instructions(self) -> str:
        notes = [f"The tool server `{name}` can't be reached now." for name in self.unreachable]
        return "\n\n".join([self.instructions, *([_CLOSING] if self.closing else notes)]).strip()

    def _result(self, result: str | None) -> str:
        if result is None:
            return _UNFINISHED
        return shorten(result, self.result_chars or len(result))

    def _step_messages(self, steps: Iterable[Step]) -> Iterator[ModelMessage]:
        for step in steps:
            if step.verbatim:
                yield from ModelMessagesTypeAdapter.validate_json(step.verbatim)
            else:
                calls = [ToolCallPart(call.name, call.arguments, call.id) for call in step.calls]
                yield ModelResponse([TextPart(step.text), *calls] if step.text else calls)
            yield ModelRequest(
                [ToolReturnPart(c.name, self._result(c.result), c.id) for c in step.calls]
            )

    def _step_tokens(self, steps: Iterable[Step]) -> int:
        most = 0
        for step in steps:
            written = _size(step.text, *(call.arguments for call in step.calls))
            most += max(written, _size(step.verbatim or ""))
            for call in step.calls:
                most += _CALL_TOKENS + 2 * _size(call.id, call.name)
                # Some providers show the model a result as a JSON string, escapes and all.
                most += _size(json.dumps(self._result(call.result), ensure_ascii=False))
        return most


def _size(*texts: str) -> int:
    return sum(len(text.encode()) for text in texts)


def _recall(steps: str) -> list[Step]:
    try:
        return Checkpoint.load(steps).steps
    except ValidationError:
        return []  # another kind of agent gave that answer
