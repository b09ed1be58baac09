"""The `model` agent: a language model, with tools from MCP servers, within a budget."""

from doorstep.agents.model.settings import ModelSettings

__all__ = ["ModelSettings"]
