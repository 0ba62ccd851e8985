"""An open page follows the cluster, and does not disturb whoever is using it."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import break_ciphertext, colour, edit_by_hand, expect_states, row, sync

pytestmark = pytest.mark.browser


def test_rows_turn_red_and_drifted_without_a_reload(page, cluster, namespace):
    sync(cluster, namespace, "db", "mail")
    page.goto(f"/sealedsecrets?namespace={namespace}")
    expect_states(page, db="Synced", mail="Synced")
    page.evaluate("window.neverReloaded = true")

    break_ciphertext(cluster, namespace, "db")
    expect_states(page, db="Failed", mail="Synced")
    assert colour(row(page, "db").locator(".badge")) == "red"
    edit_by_hand(cluster, namespace, "mail")
    expect_states(page, mail="Drifted")

    assert page.evaluate("window.neverReloaded")


def test_a_row_that_moves_keeps_its_focus_its_tick_and_its_selected_text(page, cluster, namespace):
    sync(cluster, namespace, "a", "b", "c")
    page.goto(f"/sealedsecrets?namespace={namespace}")
    expect_states(page, a="Synced", b="Synced", c="Synced")
    box = row(page, "c").get_by_role("checkbox")
    box.check()
    row(page, "c").locator(".namespace span").evaluate("cell => getSelection().selectAllChildren(cell)")

    break_ciphertext(cluster, namespace, "c")

    expect(page.locator("tbody .name")).to_have_text(["c", "a", "b"])
    expect(box).to_be_focused()
    expect(box).to_be_checked()
    expect(page.locator("#bulk output")).to_have_text("1 selected")
    assert page.evaluate("String(getSelection())") == namespace


def test_a_refresh_keeps_what_is_open_and_what_is_in_view(page, cluster, namespace, served):
    sync(cluster, namespace, "db")
    served.item_in_state("synced", namespace)
    page.set_viewport_size({"width": 1200, "height": 300})
    page.goto(f"/clusters/dev/sealedsecrets/{namespace}/db")
    page.locator("#actions summary").click()
    page.locator("#actions summary").blur()
    page.locator("#keys").evaluate("card => card.scrollIntoView()")
    top = page.locator("#keys").bounding_box()["y"]

    edit_by_hand(cluster, namespace, "db")

    expect(page.locator("#verdict")).to_contain_text("Resync")
    expect(page.locator("#actions")).to_have_attribute("open", "")
    assert page.locator("#keys").bounding_box()["y"] == pytest.approx(top, abs=2)


def test_an_unchanged_page_is_not_sent_again(page):
    page.goto("/clusters/prod")
    with page.expect_response(lambda response: response.status == 204):
        expect(page.locator("#connection-state")).to_have_text("Connected")


@pytest.fixture(params=["", "delete Element.prototype.moveBefore"], ids=["with moveBefore", "as in Safari"])
def _either_way_of_moving(page, request):
    page.add_init_script(request.param)


@pytest.mark.usefixtures("_either_way_of_moving")
def test_any_reordering_ends_in_the_order_asked_for_and_keeps_the_focus(page):
    page.goto("/silences/new")
    wrong = page.evaluate(
        """async () => {
            const { redraw } = await import("/static/js/redraw.js");
            const orders = (ids) =>
                [[], ...ids.flatMap((id) => orders(ids.filter((x) => x !== id)).map((rest) => [id, ...rest]))];
            const fill = (parent, ids) =>
                Object.assign(parent, { innerHTML: ids.map((id) => `<button id=${id}></button>`).join(" ") });
            const stage = document.body.appendChild(document.createElement("div"));
            return orders([..."abcde"]).flatMap((order) => [..."abd"].filter((focused) => {
                fill(stage, [..."abcd"]).querySelector(`#${focused}`).focus();
                const wanted = fill(document.createElement("div"), order), html = wanted.innerHTML;
                redraw(stage, wanted.childNodes);
                return stage.innerHTML !== html || (order.includes(focused) && document.activeElement.id !== focused);
            }).map((focused) => `${order} with ${focused} focused`));
        }"""
    )
    assert wrong == []


@pytest.mark.usefixtures("_either_way_of_moving")
def test_a_table_stays_scrolled_when_something_above_it_goes(page):
    page.set_viewport_size({"width": 1200, "height": 500})
    page.goto("/fleet")
    scrolled = page.evaluate(
        """async () => {
            const { redraw } = await import("/static/js/redraw.js");
            const page = document.getElementById("page"), wanted = page.cloneNode(true);
            wanted.querySelector("#dump-caveat").remove();
            wanted.normalize();
            page.querySelector(".scrolls").scrollTop = 100;
            redraw(page, wanted.childNodes);
            return page.querySelector(".scrolls").scrollTop;
        }"""
    )
    assert scrolled == 100


def test_a_refresh_keeps_typed_text_and_text_selected_in_a_row_that_moves(page):
    page.goto("/sealedsecrets?cluster=prod")
    kept = page.evaluate(
        """async () => {
            const { redraw } = await import("/static/js/redraw.js");
            const page = document.getElementById("page"), wanted = page.cloneNode(true);
            wanted.querySelector("tbody").append(wanted.querySelector("tbody tr"));
            const search = document.getElementById("search"), name = page.querySelector("tbody .name a");
            search.value = "not sent yet";
            getSelection().selectAllChildren(name);
            redraw(page, wanted.childNodes);
            return [search.value, String(getSelection()) === name.textContent, !name.closest("tr").nextElementSibling];
        }"""
    )
    assert kept == ["not sent yet", True, True]


def test_a_tick_for_one_identity_does_not_pass_to_the_next(page):
    page.goto("/silences/new")
    ticked = page.evaluate(
        """async () => {
            const { redraw } = await import("/static/js/redraw.js");
            const form = (id) => `<form id="accept-${id}"><input type="checkbox"></form>`;
            const stage = document.body.appendChild(document.createElement("div"));
            stage.innerHTML = form("a");
            stage.querySelector("input").click();
            return ["a", "b"].map((id) => (redraw(stage, form(id)), stage.querySelector("input").checked));
        }"""
    )
    assert ticked == [True, False]
