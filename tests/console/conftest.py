import shutil
from contextlib import AsyncExitStack

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from doorstep.agents.echo import Echo
from doorstep.console import live
from tests.api.support import obey
from tests.console.support import Client, login_secret
from tests.harness import PATIENCE, missing

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def door(door, monkeypatch):
    """With link requests, and the agent of `obey`. Only a wake-up can update a page."""
    monkeypatch.setattr(Echo, "run", obey)
    monkeypatch.setattr(live, "RECHECK_SECONDS", 3600)
    door.config["agents"] = {"assistant": {"kind": "echo"}}
    door.configure("surfaces.telegram.link_requests = true")
    return door


@pytest.fixture
async def stranger(door):
    """Makes a client with an empty cookie jar."""
    async with AsyncExitStack() as opened:

        async def make():
            http = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))
            address = f"http://127.0.0.1:{door.settings.server.port}"
            return Client(address, await opened.enter_async_context(http))

        yield make


@pytest.fixture
def client(door, stranger):
    """Makes a client that is signed in, by default as the first admin."""

    async def make(who=None):
        return await (await stranger()).use(await login_secret(door, who))

    return make


@pytest.fixture
async def chromium():
    program = shutil.which("chromium") or missing("Chromium", "apt install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        yield browser
        await browser.close()


@pytest.fixture
def browser(door, chromium):
    """Signs a new browser in. A script's error, or a breach of the policy, fails the test."""
    errors = []

    async def make(who=None, **options):
        page = await (await chromium.new_context(**options)).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        await page.goto(f"{door.url}/console/sign-in#{await login_secret(door, who)}")
        await page.get_by_role("button", name="Sign in").click()
        await page.wait_for_url("**/console/")
        return page

    yield make
    assert not errors
