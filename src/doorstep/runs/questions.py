"""Questions that an agent puts to its person. Their next plain message is the answer."""

from doorstep.access import browsers, people
from doorstep.failures import Failure, RunFailed
from doorstep.outbox import replies
from doorstep.outbox.notifications import Trigger, notify
from doorstep.runs import asks, events, lifecycle, transcript
from doorstep.runs.origins import Origin
from doorstep.settings import Settings
from doorstep.store import Row, Transaction, tables
from doorstep.text import literal


def ask(tx: Transaction, settings: Settings, run: Row, key: str, text: str) -> Row:
    """The question under this key, pending or answered. It is put to the person only once."""
    if question := tx.get(tables.asks, run_id=run.id, key=key):
        if question.state not in (asks.State.PENDING, asks.State.ANSWERED):
            raise RunFailed(Failure.UNANSWERED)
        return question
    asks.void_pending(tx, run.id)  # one that was given up on must not take this one's answer
    question = asks.create(tx, settings, run, "question", key, text=text)
    transcript.add_from_agent(tx, run, text, in_history=False)
    events.record(tx, run.session_id, run.id, "question.asked", question_id=question.id)
    browsers.push(tx, run.person_id, Trigger.QUESTION, question.id)
    origin = Origin.load(run.origin)
    if chat := origin.chat(run.person_id):
        if origin.workflow is None or tx.find(tables.firings, run_id=run.id)[0].chat_key:
            notify(tx, chat, Trigger.QUESTION, question.id)
        else:  # this chat's next message would not reach the run
            name = literal(people.name_of(tx, run.person_id))
            told = f"The workflow `{origin.workflow}` has a question for {name}, in the console."
            replies.send(tx, chat, told, run_id=run.id)
    return question


def answer(tx: Transaction, settings: Settings, run: Row, question: Row, text: str) -> None:
    asks.decide(tx, question, asks.State.ANSWERED, answer=text, decided_by=run.person_id)
    events.record(tx, run.session_id, run.id, "question.answered", question_id=question.id)
    lifecycle.resume(tx, settings, run)


def expire(tx: Transaction, run: Row, question: Row) -> None:
    asks.decide(tx, question, asks.State.EXPIRED)
    lifecycle.fail(tx, run, Failure.UNANSWERED)
