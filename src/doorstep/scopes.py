"""Scopes: the closed vocabulary of what somebody may do."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from doorstep.errors import Forbidden, Invalid, suggest

RUN_READ = "run.read"
RUN_WRITE = "run.write"
APPROVAL_READ = "approval.read"
APPROVAL_RESOLVE = "approval.resolve"
SURFACE_READ = "surface.read"
SURFACE_WRITE = "surface.write"
ADMIN = "admin"

_FIXED = {RUN_READ, RUN_WRITE, APPROVAL_READ, APPROVAL_RESOLVE, SURFACE_READ, SURFACE_WRITE, ADMIN}
_ANY_NAMED = {"agent:*", "tool:*", "workflow:*"}
# A star may only end a pattern, which is what makes the intersection of two grants exact.
_NAMED = re.compile(r"(agent|tool|workflow):([\w./-]{1,200}\*?|\*)", re.ASCII)
MAX_SCOPES = 200


def covers(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


@dataclass(frozen=True, slots=True)
class Scopes:
    names: frozenset[str]

    @classmethod
    def parse(cls, names: Iterable[str]) -> "Scopes":
        """Scopes as a person gave them."""
        given = frozenset(names)
        if len(given) > MAX_SCOPES:
            raise Invalid("scope.too_many", f"Give at most {MAX_SCOPES} scopes; use patterns.")
        for name in given - _FIXED:
            if not _NAMED.fullmatch(name):
                remedy = suggest(name, _FIXED | _ANY_NAMED)
                raise Invalid("scope.unknown", f"{name[:80]!r} is not a scope. {remedy}")
        return cls(given)

    @classmethod
    def load(cls, stored: str) -> "Scopes":
        """The reverse of `str`."""
        return cls(frozenset(stored.split()))

    def require(self, scope: str) -> None:
        if scope not in self:
            message = f"This needs the scope `{scope}`. Ask an admin for it."
            raise Forbidden("scope.missing", message, scope=scope)

    def narrowed_to(self, wanted: "Scopes") -> "Scopes":
        """Nobody can hand on a scope that they lack."""
        for scope in wanted:
            self.require(scope)
        return wanted

    def __contains__(self, scope: str) -> bool:
        return scope in self.names or any(covers(held, scope) for held in self.names)

    def __and__(self, other: "Scopes") -> "Scopes":
        mine = [name for name in self.names if name in other]
        theirs = [name for name in other.names if name in self]
        return Scopes(frozenset(mine + theirs))

    def __or__(self, other: "Scopes") -> "Scopes":
        return Scopes(self.names | other.names)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.names))

    def __str__(self) -> str:
        return " ".join(self)


EVERYTHING = Scopes(frozenset(_FIXED | _ANY_NAMED))
ANY_NAMED = Scopes(frozenset(_ANY_NAMED))
CHATTING = Scopes(frozenset({RUN_READ, RUN_WRITE, APPROVAL_READ, APPROVAL_RESOLVE}))
BUILT_IN_ROLES = {
    "admin": EVERYTHING,
    "member": CHATTING | Scopes(frozenset({SURFACE_READ, SURFACE_WRITE, "agent:*"})),
}
