"""The `web` surface: a chat page whose visitor is a stranger until paired."""
