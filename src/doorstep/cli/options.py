"""Options that several commands share."""

from decimal import Decimal, InvalidOperation
from typing import Annotated

import typer

As = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="PERSON",
        help="Act as this person (name, email or id), not as the first admin. It is audited.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, max=500, help="How many to show.")]
After = Annotated[
    str | None, typer.Option(metavar="NEXT", help="Go on where the page before was cut.")
]


def dollars(typed: str, option: str) -> Decimal:
    """Whether the amount is within bounds is for the core to say."""
    try:
        amount = Decimal(typed.removeprefix("$"))
    except InvalidOperation:
        amount = Decimal("NaN")
    if not amount.is_finite():
        raise typer.BadParameter("give US dollars as a number, such as 2.50", param_hint=option)
    return amount
