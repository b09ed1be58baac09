"""The terms on which a workflow runs: as whom, answering where, and whether money is left."""

from typing import TYPE_CHECKING

from doorstep.access import links, people
from doorstep.access.actors import WORKFLOW, Actor, act_as
from doorstep.errors import Forbidden, Invalid, LimitReached
from doorstep.runs import budgets
from doorstep.runs.origins import Origin
from doorstep.scopes import RUN_WRITE
from doorstep.settings import Settings
from doorstep.store import Transaction

if TYPE_CHECKING:
    from doorstep.workflows.definition import Workflow


def runner_of(
    tx: Transaction, settings: Settings, workflow: "Workflow", starter: Actor | None
) -> Actor:
    """Without `runs-as` it is the starter, so a workflow can't fail open."""
    runner = starter
    if starter is not None:
        starter.scopes.require(RUN_WRITE)
        starter.scopes.require(workflow.scope)
    if workflow.front.runs_as is not None:
        person = people.lookup(tx, workflow.front.runs_as)
        runner = person and act_as(tx, settings, person.id, WORKFLOW)
    if runner is None:
        raise Forbidden("workflow.nobody", "There is nobody for that workflow to run as.")
    runner.scopes.require(workflow.scope)
    return runner


def origin_of(
    tx: Transaction, workflow: "Workflow", actor: Actor, starter: Actor | None, cause: Origin
) -> Origin:
    """The run's origin: whose authority it has, and where its answer goes."""
    origin = Origin("workflow", actor.via, receipt_id=cause.receipt_id, workflow=workflow.name)
    chat = None
    if workflow.front.answer == "reply":
        chat = starter and cause.chat(starter.id)
        origin = origin._replace(group=cause.group)
    elif workflow.front.answer != "none":
        chat = links.own_chat_on(tx, actor.id, workflow.front.answer)
        if chat is None:
            message = (
                f"That workflow answers on `{workflow.front.answer}`. Link a chat there first."
            )
            raise Invalid("workflow.no_chat", message)
    if not chat:
        return origin
    origin = origin._replace(surface_id=chat.surface_id, address=chat.address)
    if workflow.front.answer == "reply" and chat.link_id == actor.via:
        return origin
    return origin._replace(link_id=chat.link_id, reader_id=chat.person_id)


def refuse_if_spent(
    tx: Transaction,
    settings: Settings,
    workflow: "Workflow",
    actor: Actor,
    agent: str,
    origin: Origin,
) -> None:
    """A cap that only work under way fills is waited for in the queue."""
    try:
        budgets.admit(
            tx,
            settings.limits,
            actor.person,
            settings.agents[agent],
            on_surface=origin.on_surface_budget,
            at_most=workflow.front.cost_limit,
        )
    except LimitReached as cap:
        if not cap.passing:
            raise
