"""From a channel to a queued run: the reader, and the gate that every update goes through."""
