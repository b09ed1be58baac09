"""Keeps sends within a service's limits. One process sends for a surface, so memory will do."""

import time

from doorstep.channels.contract import Channel


class Pacer:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._next_send = 0.0
        self._next_in_lane: dict[str, float] = {}

    def take_turn(self, address: str) -> float:
        """0 if a send may go now, which then counts. Otherwise, how long to wait and ask again."""
        now, lane = time.monotonic(), self._channel.lane(address)
        wait = max(self._next_send, self._next_in_lane.get(lane.key, 0)) - now
        if wait > 0:
            return wait
        self._next_send = now + 1 / self._channel.limits.sends_per_second
        self._next_in_lane = {key: at for key, at in self._next_in_lane.items() if at > now}
        self._next_in_lane[lane.key] = now + lane.gap_seconds
        return 0
