"""Takes the README's picture from the example fleet: python -m scripts.screenshot"""

from pathlib import Path

from playwright.sync_api import expect

from dashboard.kube.sources import example_dumps
from tests.support.sealboard.served import Served
from tests.support.servers.browser import chromium, sign_in

PICTURE = Path(__file__).parent.parent / "docs" / "screenshot.png"


def main() -> None:
    with Served(args=["--example"]) as server, chromium() as browser:
        page = browser.new_page(
            storage_state=sign_in(browser, server.link),
            viewport={"width": 1360, "height": 900},
            device_scale_factor=1.5,
        )
        page.goto(server.url)
        expect(page.locator(".health .bar")).to_have_count(len(example_dumps()), timeout=60_000)
        page.screenshot(path=PICTURE)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
