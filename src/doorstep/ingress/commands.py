"""Chat commands of linked senders. They never reach an agent, and work while a session is busy."""

import re
from collections.abc import Callable

from doorstep import audit, money
from doorstep.access import link_requests
from doorstep.access.actors import Actor
from doorstep.errors import DoorstepError, Invalid, Unavailable
from doorstep.ingress import triggering
from doorstep.ingress.arrival import Arrival, Disposition, Verdict
from doorstep.ingress.parsing import Command
from doorstep.runs import approvals, asks, budgets, lifecycle, session_keys, sessions
from doorstep.runs.origins import Origin
from doorstep.runs.submit import Busy
from doorstep.scopes import RUN_READ
from doorstep.store import Row
from doorstep.store.tables import links
from doorstep.text import fenced, literal

HELP = """\
Write to me, and the agent answers. These commands go to Doorstep itself:

/new starts a new conversation
/stop stops what the agent is doing
/status shows the run and today's spend
/agent lists the agents, or switches to one
/approve ID allows an action once; add `session` to allow its tool for this conversation
/deny ID refuses an action
/show ID shows an action in full
/help shows this"""


_PRIVATE = {"agent", "status"}
_LINK_REQUEST = re.compile(r"([0-9a-f]{32})(?:\s+for\s+(.+))?", re.IGNORECASE)


def obey(arrival: Arrival, actor: Actor, command: Command) -> Verdict:
    try:
        with arrival.tx.savepoint():
            answer = _HANDLERS[command.name](arrival, actor, command.argument)
        reason = f"command.{command.name}"
    except Unavailable:
        raise
    except DoorstepError as refusal:
        answer, reason = refusal.message, refusal.code
    if answer is not None:
        arrival.reply(arrival.advise(answer), privately=command.name in _PRIVATE)
    return arrival.verdict(Disposition.COMMAND_HANDLED, reason)


def _help(arrival: Arrival, actor: Actor, argument: str) -> str:
    return HELP


def _pair(arrival: Arrival, actor: Actor, argument: str) -> str:
    return f"This chat is linked to {literal(actor.person.name)} already. Just write, or see /help."


def _stop(arrival: Arrival, actor: Actor, argument: str) -> str:
    dequeued = triggering.cancel_queued(arrival)
    runs = arrival.open_runs() + triggering.runs_begun_here(arrival)
    return _stop_runs(arrival, actor, runs) or ("Stopped." if dequeued else "Nothing is running.")


def _new(arrival: Arrival, actor: Actor, argument: str) -> str:
    unsent = "The words after /new were not passed on." if argument else None
    return _sentences(_leave(arrival, actor), "A new conversation starts here.", unsent)


def _agent(arrival: Arrival, actor: Actor, argument: str) -> str:
    settings, name = arrival.settings, argument.lower()
    current = session_keys.agent_of(settings, arrival.link, arrival.surface_id)
    if not name:
        usable = sessions.usable_agents(settings, actor)
        lines = [f"- `{one}`{' (in use)' if one == current else ''}" for one in usable]
        return "\n".join(["Switch with `/agent NAME`:", *lines]) if lines else "You have no agents."
    sessions.require_agent(settings, actor, name)
    if name == current:
        return f"You are talking to `{name}` already."
    arrival.tx.update(links, {"id": arrival.link.id}, agent=name)
    audit.record(arrival.tx, "link.agent_chosen", actor, arrival.link.id, agent=name)
    return _sentences(_leave(arrival, actor), f"A new conversation starts here, with `{name}`.")


def _status(arrival: Arrival, actor: Actor, argument: str) -> str:
    actor.scopes.require(RUN_READ)
    tx, settings = arrival.tx, arrival.settings
    runs = arrival.open_runs() + triggering.runs_begun_here(arrival)
    doing = "nothing is running"
    if runs:
        ask = asks.pending(tx, runs[0].id)
        doing = f"waiting for {ask.kind} {ask.id}" if ask else runs[0].state
        doing += f" for {round(tx.now - (ask or runs[0]).created_at)} s (`{runs[0].id}`)"
        doing += f", and {len(runs) - 1} more" if len(runs) > 1 else ""
    spent = budgets.spent_today(tx, actor.id) + sum(run.spent - run.booked for run in runs)
    cap, _ = budgets.caps_of(settings.limits, actor.person)
    of_cap = "" if cap is None else f" of {money.show(cap)}"
    return (
        f"- You: {literal(actor.person.name)}\n"
        f"- Agent: `{session_keys.agent_of(settings, arrival.link, arrival.surface_id)}`\n"
        f"- Now: {doing}\n"
        f"- Spent today: {money.show(spent)}{of_cap}"
    )


def _approve(arrival: Arrival, actor: Actor, argument: str) -> str:
    if card := _LINK_REQUEST.fullmatch(argument):
        request = link_requests.approve(arrival.tx, actor, card[1], card[2])
        return "Linked." if request.result else f"Sent on to {literal(request.for_name)}."
    approval_id, for_session = re.subn(r"(?i)\s+session\W*\Z", "", argument)
    approval = _decide(arrival, actor, approval_id, approve=True, for_session=bool(for_session))
    how_long = "its tool, for the rest of that conversation" if for_session else "once"
    return f"Approved {approval.id}: {how_long}."


def _deny(arrival: Arrival, actor: Actor, argument: str) -> str:
    if card := _LINK_REQUEST.fullmatch(argument):
        link_requests.deny(arrival.tx, actor, card[1])
        return "Denied: that identity stays unlinked."
    approval = _decide(arrival, actor, argument, approve=False, for_session=False)
    return f"Denied {approval.id}: it will not run."


def _show(arrival: Arrival, actor: Actor, argument: str) -> None:
    """Replies by itself: the action has to stay exactly as it is, and to go with its run."""
    approval = approvals.get(arrival.tx, actor, _required_id(argument))
    title = f"Approval {approval.id} ({approval.state}): {literal(approval.tool)}"
    arrival.reply(f"{title}\n\n{fenced(approval.text)}", privately=True, run_id=approval.run_id)


def _decide(arrival: Arrival, actor: Actor, argument: str, **answer: bool) -> Row:
    return approvals.decide(arrival.tx, arrival.settings, actor, _required_id(argument), **answer)


def _required_id(argument: str) -> str:
    if not argument:
        raise Invalid("approval.id_needed", "Add the approval's id, as its message shows it.")
    return argument


def _stop_runs(arrival: Arrival, actor: Actor, runs: list[Row]) -> str | None:
    own = [run for run in runs if arrival.origin.may_steer(Origin.load(run.origin))]
    return lifecycle.stop_all(arrival.tx, own, actor)


def _leave(arrival: Arrival, actor: Actor) -> str | None:
    """A run that was left behind could no longer be stopped or answered from this chat."""
    stopped = _stop_runs(arrival, actor, arrival.open_runs())
    if arrival.open_runs():
        raise Busy("session.busy", "Someone else's run is at work here. Try again after it.")
    session_keys.rotate(arrival.tx, arrival.surface_id, arrival.session_key)
    return stopped


def _sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


_HANDLERS: dict[str, Callable[[Arrival, Actor, str], str | None]] = {
    "agent": _agent,
    "approve": _approve,
    "deny": _deny,
    "help": _help,
    "new": _new,
    "pair": _pair,
    "show": _show,
    "start": _pair,
    "status": _status,
    "stop": _stop,
}
