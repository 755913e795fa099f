"""Real Chromium against real processes. Any script error or breach of the content security policy fails a test."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.installation import Installation, eventually

PATIENCE = 60_000  # milliseconds; it only ends a test that hangs


def sign_in_link(installation):
    return eventually(lambda: re.search(r"(http\S+/sign-in/link\S+)\n", installation.output))[1]


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would upset the tests that use Django or asyncio."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no `chromium` on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])


@pytest.fixture
def open_page(browser):
    contexts, faults = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        context = contexts[-1]  # its listeners also hear any page that this one opens
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: faults.append(f"{fault.page.url}: {fault.error}"))
        context.on("console", lambda one: one.type == "error" and faults.append(f"{one.page.url}: {one.text}"))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    """The options of a browser that is signed in to `toldonce demo`. Each test changes things of its own in it."""
    folder = tmp_path_factory.mktemp("demo")
    installation = Installation(folder / "home", folder / "data")
    with installation.process("demo"):
        link = sign_in_link(installation)
        with browser.new_context() as context:
            context.new_page().goto(link, timeout=PATIENCE)
            options = {"base_url": link.partition("/sign-in")[0], "storage_state": context.storage_state()}
        yield options


@pytest.fixture
def page(open_page, demo):
    return open_page(**demo, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def suggest(page):
    """Adds suggestions to the demo, as an agent would."""

    def suggest(*texts, kind="preference"):
        page.goto("/memories")
        headers = {"X-CSRFToken": page.locator("[name=csrfmiddlewaretoken]").first.get_attribute("value")}
        for text in texts:
            assert page.request.post("/api/agents/memories", data={"text": text, "kind": kind}, headers=headers).ok

    return suggest
