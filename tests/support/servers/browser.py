"""Chromium, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.servers.programs import UnavailableError

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 375, "height": 740}


def find_chromium():
    if chosen := os.environ.get("SEALBOARD_TEST_CHROMIUM"):
        return chosen
    # The headless shell comes first. The full browser draws its own interface for each context, which is much slower.
    for name in ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    raise UnavailableError("Chromium is not on PATH: install it, or name it in SEALBOARD_TEST_CHROMIUM")


@contextmanager
def chromium():
    """While it is open, Playwright's event loop counts as running in this thread, which asyncio.run() refuses."""
    path = find_chromium()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


def sign_in(browser, link):
    """Follows a one-time link, and returns the cookies as any number of contexts can take them."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(link)
        page.get_by_role("navigation", name="Pages").wait_for()
        return context.storage_state()
