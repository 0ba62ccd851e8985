"""The fleet page and long lists, on a desktop and on a phone."""

import json

import pytest
from playwright.sync_api import expect

from dashboard.web.views.fleet import MAX_LABELLED_CLUSTERS
from tests.support.sealboard.served import Served
from tests.support.servers.browser import DESKTOP, PHONE, sign_in
from tests.support.waiting import eventually
from tests.web.copies import many

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CLUSTERS = MAX_LABELLED_CLUSTERS + 1
on_each_screen = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def large_fleet(browser, tmp_path_factory):
    """More clusters than have room for labels, and two full pages of manifests. One manifest fails, in one cluster."""
    folder, args = tmp_path_factory.mktemp("fleet"), []
    for number in range(CLUSTERS):
        items = many("foreign-key", 1) if number == 1 else many("healthy", 1 if number else 100)
        dump = folder / f"cluster-{number}.json"
        dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        args += ["--dump", str(dump)]
    with Served(args=args) as server:
        eventually(lambda: server.get("sealedsecrets")["count"] == 99 + CLUSTERS)
        yield {"base_url": server.url, "storage_state": sign_in(browser, server.link)}


@pytest.fixture
def large_page(browser, large_fleet, screen):
    with browser.new_context(viewport=screen, **large_fleet) as context:
        yield context.new_page()


@on_each_screen
@pytest.mark.parametrize("address", ["/fleet", "/sealedsecrets"])
def test_another_page_opens_at_its_first_row(large_page, address):
    rows = large_page.locator("tbody tr")
    large_page.goto(address)
    for link, shown in (("Next", "51"), ("Previous", "1")):
        rows.last.scroll_into_view_if_needed()
        expect(rows.first).not_to_be_in_viewport()
        large_page.get_by_role("link", name=link).click()
        expect(large_page.locator(".pager")).to_contain_text(f"{shown}\N{EN DASH}")
        expect(rows.first).to_be_in_viewport()


@on_each_screen
def test_a_row_of_icons_says_why_beside_its_name(large_page):
    large_page.goto("/fleet")
    expect(large_page.locator("tbody th .why")).to_have_text(["No key decrypts it"])
    expect(large_page.locator("tbody th .why")).to_be_in_viewport(ratio=1)


@on_each_screen
def test_each_cluster_and_cause_is_shown_whole(page, served, screen):
    failed = served.get("sealedsecrets?cluster=prod&state=failed")["items"][0]
    page.set_viewport_size(screen)
    page.goto(f"/fleet?namespace={failed['namespace']}&q={failed['name']}")
    cells = page.locator("tbody tr").first.locator("td")
    cells.first.scroll_into_view_if_needed()
    for shown in (cells.nth(0), cells.nth(1), cells.nth(1).locator(".why")):
        expect(shown).to_be_in_viewport(ratio=0.99)
    labels = cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    assert labels == (['"dev"', '"prod"'] if screen == PHONE else ["none", "none"])


def test_a_namespace_filter_is_removed_without_losing_the_search(page):
    page.goto("/fleet?namespace=nowhere&q=e")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    page.get_by_role("link", name="Namespace: nowhere").click()
    expect(page.locator("tbody tr").first).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("e")
    page.get_by_role("link", name="Clear filters").click()
    expect(page.get_by_role("searchbox")).to_have_value("")


@pytest.mark.parametrize("screen", [DESKTOP])
def test_the_overviews_causes_are_not_cut_to_the_width_of_a_fleet_cell(large_page):
    large_page.goto("/")
    summary = large_page.locator(".cause .why").first
    assert summary.evaluate("each => each.offsetWidth === each.parentElement.offsetWidth")
