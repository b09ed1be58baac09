"""Tells a command from a message, as people really type them."""

import re
from dataclasses import dataclass

from doorstep.access import codes, link_requests, pairing
from doorstep.ingress.arrival import Arrival
from doorstep.store.tables import asks
from doorstep.text import COMMANDS, storable

MAX_ARGUMENT = 200

# In any case, after a stray invisible mark, with a full stop at the end.
_OPENING = re.compile(r"[\s\u200b-\u200f\ufeff]*([/\uff0f]?)([A-Za-z]+)[:.,!]*(?:\s+|\Z)")


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str


def parse(arrival: Arrival) -> Command | None:
    """Other words after a slash, such as a path, are ordinary text. So is all that is forwarded."""
    text = arrival.message.text
    if arrival.message.quoted:
        return None
    found = _OPENING.match(text)
    if found and (name := found[2].lower()) in COMMANDS:
        rest = storable(text[found.end() : found.end() + MAX_ARGUMENT])
        command = Command(name, rest.partition("\n")[0].strip())
        if found[1] or (arrival.manners.plain_word_commands and _is_meant(arrival, command)):
            return command
    return Command("pair", text) if pairing.is_code(arrival.tx, text) else None


def _is_meant(arrival: Arrival, command: Command) -> bool:
    """Without a slash, "stop using tabs" and "show tables" are for the agent."""
    if not command.argument:
        return True
    first = command.argument.split()[0]
    match command.name:
        case "pair":
            return pairing.is_code(arrival.tx, command.argument) or bool(
                re.fullmatch(r"\w{4}(-\w{4}){3}", first)
            )
        case "agent":
            return command.argument.lower() in arrival.settings.agents
        case "approve" | "deny" | "show":
            approval = arrival.tx.get(asks, id=codes.normalise(first))
            return bool(approval or link_requests.find(arrival.tx, first.lower()))
    return False
