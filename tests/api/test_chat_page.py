"""The chat page, in Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.api.support import on_one_database
from tests.harness import PATIENCE, missing, until

MARKUP = '<img src=x onerror="document.title=1"><b>raw</b>'

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
async def page():
    chromium = shutil.which("chromium") or missing("Chromium", "apt install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        yield await browser.new_page()
        await browser.close()


async def say(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")


@on_one_database
async def test_a_visitor_goes_from_refused_to_paired_to_answered(door, admin, page):
    complaints = []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line))
    log, answers = page.get_by_role("log"), page.locator(".prose")

    await page.goto(f"{door.url}/chat/web")
    await expect(page.get_by_text("doorstep surface pair web")).to_be_visible()
    await say(page, "hello")
    await say(page, "hello again")
    await expect(log.get_by_text("Refused. This browser is not paired.")).to_have_count(2)
    await expect(answers).to_have_count(1)

    await page.goto((await door.mint(surface="web")).url)
    await expect(page).to_have_url(f"{door.url}/chat/web")
    await expect(page.get_by_text("Not paired", exact=True)).to_be_visible()
    assert len(await door.rows("receipts")) == 2  # the link alone sent nothing
    await page.get_by_role("button", name="Pair").click()
    await expect(page.get_by_text("Paired as admin")).to_be_visible()

    await say(page, f"**bold** {MARKUP}")
    await expect(answers.last).to_have_text(f"bold {MARKUP}")
    await expect(log.locator("strong")).to_have_text("bold")
    await expect(log.locator("img, b")).to_have_count(0)

    await say(page, "act tea")
    await page.get_by_role("button", name="Approve", exact=True).click()
    await expect(answers.last).to_have_text("Ordered.")

    await door.stop()
    await say(page, "sent while down")
    await expect(log.get_by_text("Waiting to send")).to_be_visible()
    await door.serve()
    await expect(answers.last).to_have_text("sent while down")

    await say(page, "hang")
    await expect(page.get_by_text("The agent is working.")).to_be_attached()
    await until(lambda: door.rows("runs", state="running"))
    shown = await log.text_content()
    await page.reload()
    await expect(log).to_have_text(shown)
    assert len(await door.rows("runs")) == 4
    assert {reply.state for reply in await door.rows("replies")} == {"sent"}
    assert complaints == []
