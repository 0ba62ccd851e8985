import pytest

from dashboard.models import Silence
from tests.support.sealboard.principals import browser_client
from tests.support.sealboard.stored import store_recordings
from tests.support.sealboard.two_clusters import DRIFTED
from tests.web.reading import Page, detail_path

FORM = {"cluster": "prod", "namespace": DRIFTED, "name": "*", "hours": "4", "reason": "Rotating the password"}


@pytest.fixture(autouse=True)
def _one_drifted_object(db):
    store_recordings("value-edited")


def test_a_silence_shows_on_what_it_covers_without_changing_its_state_until_it_is_ended():
    operator = browser_client("operator")
    assert "Rotating the password" in Page(operator.post("/silences/new", FORM, follow=True)).text("results")
    detail = Page(operator.get(detail_path(DRIFTED)))
    assert "Silenced by operator" in detail.text()
    assert "Drifted" in detail.text("headline")

    assert "Nothing is silenced" in Page(operator.post(f"/silences/{Silence.objects.get().pk}/end", follow=True)).text()
    assert "Rotating the password" in Page(operator.get("/silences?show=ended")).text("results")


def test_an_objects_page_fills_the_form_in(admin):
    link = next(href for href in Page(admin.get(detail_path(DRIFTED))).links("actions").values() if "silences" in href)
    form = Page(admin.get(link))
    assert (form.find("id_namespace").get("value"), form.find("id_name").get("value")) == (DRIFTED, "db")


@pytest.mark.parametrize(
    ("role", "change", "status"),
    [("viewer", {}, 403), ("admin", {"namespace": "Not a namespace"}, 422), ("admin", {"hours": "9999"}, 422)],
)
def test_a_silence_that_is_turned_down_says_why_and_keeps_what_was_typed(role, change, status):
    page = Page(browser_client(role).post("/silences/new", FORM | change), status)
    assert page.having("error") + page.having("errorlist")
    assert page.find("id_reason").get("value") == FORM["reason"]
    assert not Silence.objects.exists()


@pytest.mark.parametrize("pattern", [DRIFTED, f"{DRIFTED[:3]}*"])
def test_the_form_starts_within_the_operators_grant(pattern):
    operator = browser_client("operator", namespaces=[pattern])
    offered = Page(operator.get("/silences/new")).fields("page")
    assert operator.post("/silences/new", FORM | {"namespace": offered["namespace"]}).url == "/silences"
    assert Silence.objects.get().namespace == pattern
