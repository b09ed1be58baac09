"""Web Push: tells a person's browsers that a card is waiting, and nothing of what is on it."""

from doorstep.push.keys import public_key
from doorstep.push.subscriptions import checked_subscription

__all__ = ["checked_subscription", "public_key"]
