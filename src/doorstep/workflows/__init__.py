"""Workflows: prompt files that a message, an event, a schedule or a person starts."""
