"""From the outbox to a chat: wording, redacting, splitting, pacing, sending and retrying."""
