import pytest

from rig.fakes.telegram import TOKEN
from tests.cli.command import on_sqlite


async def test_help_loads_none_of_the_core(doorstep):
    shown = await doorstep("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "serve" in shown.text
    loaded = {line.rpartition("|")[2].strip() for line in shown.err.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"sqlalchemy", "pydantic", "fastapi", "uvicorn", "aiohttp", "doorstep.app"}


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["people", "add", b"caf\xe9"], "not UTF-8"),
        (["outbox", "retry", "9" * 30], "less than or equal"),
        (["outbox", "--as", "sam", "retry", "1"], "go after `retry`"),
        (["trace", "--limit", "-1"], "greater than or equal"),
        (["init", "--price", "nan,1", "--model", "x"], "as a number"),
        (["init", TOKEN], "doorstep init --help"),
        (["token", "list"], "Run `doorstep init`"),
    ],
)
async def test_a_bad_command_line_gets_one_line(doorstep, arguments, remedy):
    refusal = (await doorstep(*arguments)).refusal
    assert remedy in refusal and TOKEN not in refusal


@on_sqlite
@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["token", "create", "--days", "nan"], "at most 3650 days"),
        (["people", "add", "Sam", "--daily-cost", "1e999999"], "from 0 to"),
        (["chat", "--session", "ses_0", "hello"], "no such session"),
    ],
)
async def test_what_the_core_refuses_gets_one_line(door, doorstep, arguments, remedy):
    assert remedy in (await doorstep(*arguments)).refusal
