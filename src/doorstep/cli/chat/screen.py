"""What a conversation looks like. Answers and questions go to standard output, the rest beside."""

import json

import typer

from doorstep import money
from doorstep.cli.chat.markdown import print_markdown
from doorstep.cli.host import Host
from doorstep.cli.output import note
from doorstep.runs import approvals
from doorstep.store import Row
from doorstep.text import visible

PROMPT = "> "
_NOT_NEWS = "cli", "workflow"  # messages that the person here has just caused


class Screen:
    def __init__(self, host: Host, *, shows_answers: bool) -> None:
        self._host = host
        self._shows_answers = shows_answers
        self._prompting = False

    def prompt(self) -> None:
        if not self._prompting:
            typer.secho(f"\n{PROMPT}", bold=True, nl=False, err=True)
        self._prompting = True

    def line_entered(self) -> None:
        self._prompting = False

    def aside(self, text: str) -> None:
        self._leave_prompt()
        note(text, dim=True)

    def warn(self, text: str) -> None:
        self._leave_prompt()
        note(text)

    def earlier(self, messages: list[Row]) -> None:
        for message in messages:
            if message.role == "user":
                typer.secho(f"\n{PROMPT}{visible(self._host.redact(message.text))}", bold=True)
            else:
                self._markdown(message.text)

    def event(self, event: Row, last_word: str | None) -> None:
        data = json.loads(event.data)
        match event.kind:
            case "run.queued" | "run.joined" if data["origin"]["client"] not in _NOT_NEWS:
                self.aside(f"A message came in by {data['origin'].get('surface_id', 'the API')}.")
            case "tool.started":
                self.aside(f"Calling {data['tool']}")
            case "approval.decided":
                self.aside(f"Approval {data['approval_id']} is {data['state']}.")
            case "run.completed":
                self._markdown(last_word or "")
                if data["cost"]:
                    self.aside(money.show(data["cost"]))
            case "run.failed" | "run.stopped":
                self.warn(last_word or "")

    def ask(self, ask: Row) -> None:
        if ask.kind == "question":
            self._markdown(ask.text)
            self.aside("Your next message answers this question, or /stop.")
            return
        self.approval(ask)
        if approvals.may_decide(self._host.settings, self._host.actor.person, ask):
            self.warn(f"/approve {ask.id} · /approve {ask.id} session · /deny {ask.id}")
        else:
            self.warn("Someone else has to decide it. You can wait, or /stop.")

    def approval(self, approval: Row) -> None:
        """The arguments are shown whole, and never as Markdown."""
        self.warn(f"Approval {approval.id} ({approval.state}): call {approval.tool} with")
        typer.echo(visible(self._host.redact(approval.text)), err=True)

    def _markdown(self, text: str) -> None:
        if self._shows_answers:
            self._leave_prompt()
            print_markdown(self._host.redact(text))

    def _leave_prompt(self) -> None:
        if self._prompting:
            typer.echo(err=True)
        self._prompting = False
