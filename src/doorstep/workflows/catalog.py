"""The workflows in force. They are copied from the home to the database, for all roles to see."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from doorstep import audit
from doorstep.access import ADMISSION, people
from doorstep.access.actors import Actor
from doorstep.errors import Conflict, NotFound, suggest
from doorstep.scopes import ADMIN, RUN_READ
from doorstep.settings import Settings
from doorstep.store import Row, Transaction
from doorstep.store.tables import workflows
from doorstep.text import storable

if TYPE_CHECKING:
    from doorstep.workflows.definition import Workflow

FOLDER = "workflows"
MAX_WORKFLOWS = 500
MAX_FILE_BYTES = 200_000
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,59}")
_IN_FORCE = select(workflows.c.name, workflows.c.source).where(workflows.c.in_force)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    source: str
    problem: str | None = None
    """Why it could not be read."""


def read_folder(home: Path) -> list[File]:
    paths = sorted(path for path in (home / FOLDER).glob("[!.]*.md") if path.is_file())
    too_many = f"There are over {MAX_WORKFLOWS} workflows. Remove some."
    past_limit = [File(storable(path.stem), "", too_many) for path in paths[MAX_WORKFLOWS:][:1]]
    return [read_file(path) for path in paths[:MAX_WORKFLOWS]] + past_limit


def read_file(path: Path) -> File:
    name = storable(path.stem)
    try:
        status = path.stat()
        # Whoever can write a workflow can act as anyone.
        if status.st_mode & 0o002 or status.st_uid not in (os.geteuid(), 0):
            return File(name, "", "Other users can change this file. Own it, and `chmod o-w` it.")
        if status.st_size > MAX_FILE_BYTES:
            return File(name, "", "The file is too large. Shorten it.")
        return File(name, storable(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        return File(name, "", f"Can't read it: {error.strerror}. Check its owner.")
    except UnicodeError:
        return File(name, "", "This is not UTF-8 text. Save it as UTF-8.")


def problem_with(tx: Transaction, settings: Settings, file: File) -> str | None:
    """`FILE:LINE: cause and remedy`, or None for a sound file."""
    from doorstep.workflows.definition import Broken

    try:
        if file.problem:
            raise Broken(1, file.problem)
        if not _NAME.fullmatch(file.name):
            raise Broken(1, "Name the file in lower-case letters, digits and dashes.")
        workflow = _parsed(file.name, file.source)
        workflow.check(settings)
        runs_as = workflow.front.runs_as
        if runs_as and not people.lookup(tx, runs_as):
            remedy = "Give a name, email or id from `doorstep people list`."
            raise workflow.broken_at(("runs_as",), f"There is no person `{runs_as}`. {remedy}")
    except Broken as broken:
        return f"{FOLDER}/{file.name}.md:{broken.line}: {broken.message}"
    return None


def adopt(tx: Transaction, settings: Settings, files: list[File]) -> list[str]:
    """Make these the workflows in force. Returns the problems that are new."""
    known: Mapping[str, Row] = {row.name: row for row in tx.find(workflows)}
    problems = []
    for name in known.keys() - {file.name for file in files}:
        tx.lock(ADMISSION)
        tx.delete(workflows, name=name)
        audit.record(tx, "workflow.removed", None, name)
    for file in files:
        problem, before = problem_with(tx, settings, file), known.get(file.name)
        if before and (before.source, before.problem) == (file.source, problem):
            continue
        tx.lock(ADMISSION)
        sound = None if problem else _parsed(file.name, file.source)
        in_force = sound is not None and sound.front.enabled
        due_at = next_due(sound, tx.now) if sound and in_force else None
        if due_at and before and before.due_at and before.due_at <= tx.now:
            due_at = before.due_at  # an edit doesn't cancel a start that is owed
        stored = {"source": file.source, "problem": problem, "in_force": in_force}
        tx.put(workflows, name=file.name, due_at=due_at, **stored)
        audit.record(tx, "workflow.changed", None, file.name, in_force=in_force)
        problems += [problem] if problem else []
    return problems


def in_force(tx: Transaction) -> list["Workflow"]:
    return [_parsed(name, source) for name, source in sorted(tx.all(_IN_FORCE))]


def definition_of(row: Row) -> "Workflow | None":
    return None if row.problem else _parsed(row.name, row.source)


def find(tx: Transaction, actor: Actor, name: str) -> "Workflow":
    usable = {row.name: row for row in listing(tx, actor)}
    if name not in usable:
        raise NotFound("workflow", suggest(name, usable))
    if not usable[name].in_force:
        raise Conflict("workflow.off", usable[name].problem or "That workflow is not enabled.")
    return _parsed(name, usable[name].source)


def listing(tx: Transaction, actor: Actor) -> list[Row]:
    """Those that the actor may start, or all for an admin."""
    actor.scopes.require(RUN_READ)
    rows = sorted(tx.find(workflows), key=lambda row: row.name)
    return [row for row in rows if ADMIN in actor.scopes or f"workflow:{row.name}" in actor.scopes]


def next_due(workflow: "Workflow", after: float) -> float | None:
    schedules = [trigger.schedule for trigger in workflow.front.on if trigger.schedule]
    return min((schedule.next_after(after) for schedule in schedules), default=None)


def _parsed(name: str, source: str) -> "Workflow":
    # A home without workflows is spared the import of YAML and cron.
    from doorstep.workflows.definition import parsed

    return parsed(name, source)
