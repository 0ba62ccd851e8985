"""Pages that libraries draw must work under the same CSP, with no console error."""

import pytest
from playwright.sync_api import expect

from tests.support.scenarios import play

pytestmark = pytest.mark.slow


def test_the_api_docs_call_a_route_without_any_outside_request(page, served):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/api/v1/docs")
    page.get_by_text("/api/v1/summary").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("SealedSecrets")
    assert all(url.startswith((served.url, "data:")) for url in requested)


def test_the_api_docs_fill_in_an_example_that_works(page, served, cluster):
    served.item_in_state("synced", play("healthy", cluster).namespace, cluster=cluster.name)
    page.set_extra_http_headers({"Authorization": f"Bearer {served.token}"})
    page.goto("/api/v1/docs")
    for operation in ("request_action", "request_bulk"):
        block = page.locator(f"#operations-Actions-{operation}")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def add_grant_row(page):
    page.get_by_text("Add another Grant").click()


def fill_grant(page, role, clusters, namespaces):
    page.locator("#id_grants-0-role").select_option(label=role)
    page.locator("#id_grants-0-clusters").fill(clusters)
    page.locator("#id_grants-0-namespaces").fill(namespaces)


def save(page):
    return page.get_by_role("button", name="Save", exact=True)


def test_a_token_made_in_the_admin_gets_only_what_was_chosen_and_is_made_once(page, served):
    page.goto("/admin/")
    page.get_by_role("link", name="SealedSecrets").click()
    page.goto("/admin/auth/user/add/")
    page.goto("/admin/dashboard/token/add/")
    page.get_by_label("Name:").fill("from-the-admin")
    fill_grant(page, "viewer", "*", "billing")
    add_grant_row(page)
    save(page).click()
    expect(page.locator("#grants-group")).to_contain_text("Choose a role.")

    page.locator("#grants-1").get_by_text("Remove").click()
    save(page).dblclick(delay=30)
    expect(page.locator("#grants li")).to_have_text(["viewer of billing in all clusters"])
    seen = served.request("GET", "/api/v1/sealedsecrets", token=page.locator("#token").inner_text()).json()
    assert {item["namespace"] for item in seen["items"]} <= {"billing"}

    page.reload()
    expect(page.locator(".messagelist")).to_contain_text("sent already")
    page.goto("/admin/dashboard/token/?q=from-the-admin")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)


def test_an_untouched_row_of_a_group_is_not_dropped_in_silence(page):
    page.goto("/admin/auth/group/add/")
    page.get_by_label("Name:").fill("readers")
    add_grant_row(page)
    save(page).click()
    expect(page.locator("#grants-group")).to_contain_text("Name the namespaces, or give * for all.")
    fill_grant(page, "viewer", "*", "*")
    save(page).click()
    expect(page.locator("#result_list")).to_contain_text("viewer of all namespaces in all clusters")


def test_a_double_click_makes_one_silence(page, served):
    page.goto("/silences/new")
    page.get_by_label("Name", exact=True).fill("clicked-twice")
    page.get_by_label("Reason").fill("Testing")
    page.get_by_role("button", name="Silence").dblclick(delay=30)
    page.wait_for_url("/silences")
    assert [each["name"] for each in served.get("silences")["items"]].count("clicked-twice") == 1


def test_a_tab_signs_out_after_another_has_signed_in_again(browser, served):
    with browser.new_context(base_url=served.url) as context:
        first, second = context.new_page(), context.new_page()
        for tab in (first, second):
            tab.goto(served.run("token", "link", "--bind", served.url.removeprefix("http://")))
        first.get_by_label("Account").click()
        first.get_by_role("button", name="Sign out").click()
        first.wait_for_url("/sign-in")
        assert context.request.get("/api/v1/summary").status == 401
