"""The `Turn` that agents get. Each of its writes is fenced by the run's lease."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from doorstep.agents.contract import Action, Denied, Message, Person, Suspended
from doorstep.failures import Failure, RunFailed
from doorstep.redaction import Redactor
from doorstep.runs import actions, asks, events, leases, lifecycle, questions
from doorstep.runs.leases import Claim, LeaseLost
from doorstep.settings import Settings
from doorstep.store import Row, Store, Transaction
from doorstep.text import storable

T = TypeVar("T")

MAX_ANSWER_CHARACTERS = 2_000_000
MAX_QUESTION_CHARACTERS = 20_000
RECHECK_SECONDS = 10


class LeasedTurn:
    def __init__(self, store: Store, settings: Settings, redact: Redactor, claim: Claim) -> None:
        person = claim.actor.person
        self.run_id: str = claim.run.id
        self.session_id: str = claim.run.session_id
        self.person = Person(person.id, person.name, person.email)
        self.scopes = claim.actor.scopes
        self.text = claim.text
        self.history: Sequence[Message] = claim.history
        self.checkpoint: str | None = claim.run.checkpoint
        self.budget = claim.budget
        self._store = store
        self._settings = settings
        self._redact = redact
        self._lease = claim.lease
        self._held = 0
        self._asked_in_place = False

    async def hold(self, most: int) -> None:
        self._held = most
        self.budget.spent += most
        if most:
            await self._fenced(lambda tx: leases.write(tx, self._lease, spent=self.budget.spent))

    def settle(self, cost: int) -> None:
        self.budget.spent += cost - self._held
        self._held = 0

    async def save(self, checkpoint: str) -> None:
        self.checkpoint = storable(checkpoint)

        def save(tx: Transaction, run: Row) -> None:
            changes = {"checkpoint": self.checkpoint, "acting": None, "spent": run.spent}
            if self._asked_in_place:  # the call that asked is over, so nothing waits any longer
                asks.void_pending(tx, run.id)
                changes["deadline_at"] = leases.deadline(self._settings, run, tx.now)
            leases.write(tx, self._lease, **changes)

        await self._with_run(save)
        self._asked_in_place = False
        # Apart from the save, which must stand even if the person's access is gone.
        actor = await self._with_run(lambda tx, run: leases.acting_for(tx, self._settings, run))
        self.scopes = actor.scopes

    async def act(self, action: Action) -> None:
        # What is redacted from the prompt would run without having been seen.
        if action.needs_approval and self._clean(action.arguments) != action.arguments:
            raise Denied("The arguments seem to hold a secret, which no approver can see.")

        def authorise(tx: Transaction, run: Row) -> actions.Verdict:
            actor = leases.acting_for(tx, self._settings, run)
            self.scopes = actor.scopes
            return actions.authorise(tx, self._settings, run, actor, action)

        match await self._with_run(authorise):
            case actions.Parked():
                raise Suspended
            case actions.Refused(why):
                raise Denied(why)

    async def ask(self, question: str, *, key: str, park: bool = True) -> str:
        text = self._clean(question)
        if len(text) > MAX_QUESTION_CHARACTERS:
            text = f"{text[:MAX_QUESTION_CHARACTERS]}\n\n(The question was cut short here.)"

        def ask(tx: Transaction, run: Row) -> str | None:
            asked = questions.ask(tx, self._settings, run, key, text, parks=park)
            if asked.answer is None and park:
                lifecycle.park(tx, run)
            elif not park:  # time spent waiting on a person does not count against the agent
                from_when = asked.expires_at if asked.answer is None else tx.now
                deadline = leases.deadline(self._settings, run, from_when)
                leases.write(tx, self._lease, deadline_at=deadline, spent=run.spent)
            return None if asked.answer is None else str(asked.answer)

        self._asked_in_place |= not park
        with self._store.wakeups.listen(events.topic(self.session_id)) as bell:
            while (answer := await self._with_run(ask)) is None:
                if park:
                    raise Suspended
                await bell.wait(RECHECK_SECONDS)
        return answer

    async def complete(self, answer: str) -> None:
        """The result and its reply commit together."""
        if len(answer) > MAX_ANSWER_CHARACTERS:
            raise RunFailed(Failure.ANSWER_TOO_LARGE, f"{len(answer):,} characters")
        if not answer.strip():
            raise RunFailed(Failure.ANSWER_EMPTY)
        text = self._clean(answer)
        await self._with_run(lambda tx, run: lifecycle.complete(tx, run, text, self.checkpoint))

    async def fail(self, reason: Failure) -> None:
        await self._with_run(lambda tx, run: lifecycle.fail(tx, run, reason))

    def _clean(self, text: str) -> str:
        """Only this role knows its own secrets, so it takes them out before anything is stored."""
        return self._redact(storable(text))

    async def _with_run(self, rule: Callable[[Transaction, Row], T]) -> T:
        spent = self.budget.spent
        return await self._fenced(lambda tx: rule(tx, leases.held(tx, self._lease, spent)))

    async def _fenced(self, rule: Callable[[Transaction], T]) -> T:
        try:
            return await self._store.insist(rule)
        except LeaseLost:
            raise Suspended from None
