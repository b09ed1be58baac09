import asyncio
import random

from rig.fakes.slack import APP_TOKEN, BOT_TOKEN
from tests.harness import until

KILLS = 2
USERS = ("U1", "U2", "U3")


async def test_kills_at_random_moments_lose_nothing_and_post_nothing_twice(office, door, slack):
    dice = random.Random(5)
    slack.sockets.retry_delays = (0, 1)  # so that some run out while it is down
    door.configure("agents.assistant.max_cost = 0.1")  # so that all fit under the daily ceiling
    await office.start("limits.runs = { lease_seconds = 1, max_starts = 9 }")
    for user in USERS:
        await office.member(user)
    await door.settled()
    await office.stop()
    door.model.delay_s, slack.ack_delay_s = 0.1, 0.15
    asked = {}

    def ask():
        """Each in a thread of its own, so that none finds its session busy."""
        text = f"question {len(asked)}"
        slack.mention_first = dice.random() < 0.5
        said = office.mention(dice.choice(USERS), text, dice.choice(["C1", "C2"]))
        asked[said.channel, said.ts] = f"Re: {text}"

    for _ in range(KILLS):
        server, posted = await door.spawn(), len(slack.posts)
        ask()
        await until(lambda: len(slack.posts) > posted, patience=60)  # noqa: B023
        for _ in range(dice.randint(4, 8)):
            ask()
            await asyncio.sleep(dice.uniform(0, 0.1))
        await door.kill(server)
        ask()

    await office.start()
    await until(lambda: len(office.unheard) >= len(asked))
    await door.settled()
    answers = [((post.channel, post.thread), post.text) for post in office.unheard]
    assert sorted(answers) == sorted(asked.items())
    assert len(await door.rows("runs")) == len(asked)
    read_back = [
        call for call in slack.calls("conversations.replies") if "include_all_metadata" in call
    ]
    assert read_back, "no kill met a send in flight"
    log = (door.home / "serve.log").read_text()
    assert not any(secret in log for secret in (BOT_TOKEN, APP_TOKEN, *slack.sockets.tickets))
