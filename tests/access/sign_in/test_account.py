import pytest
from django.contrib.auth.models import User
from django.test import Client

from dashboard.access.sign_in import throttle
from dashboard.models import AuditEntry
from tests.support.sealboard.principals import browser_client, make_user

pytestmark = pytest.mark.django_db
OLD, NEW = "correct horse battery", "another long staple"


def bob(role="viewer", **options):
    client = Client(**options)
    client.force_login(User.objects.filter(username="bob").first() or make_user(role, name="bob", password=OLD))
    return client


def change(client, old=OLD, new=NEW):
    return client.post("/password", {"old_password": old, "new_password1": new, "new_password2": new})


def signed_in(client):
    return client.get("/api/v1/summary").status_code == 200


@pytest.mark.parametrize("role", ["viewer", None])
def test_anyone_with_a_password_finds_where_to_change_it_and_that_is_audited(role):
    client, elsewhere = bob(role), bob(role)
    assert 'href="/password"' in client.get("/").text
    assert "too short" in change(client, new="short").text
    assert change(client).url == "/"
    assert User.objects.get().check_password(NEW)
    assert (signed_in(client), signed_in(elsewhere)) == (True, False)
    assert AuditEntry.objects.values_list("actor", "detail").get() == ("bob", "bob: changed their own password")


def test_the_admin_has_no_unaudited_way():
    answer = bob().post("/admin/password_change/", {"old_password": OLD, "new_password1": NEW, "new_password2": NEW})
    assert answer.url == "/password"
    assert User.objects.get().check_password(OLD)


def test_it_is_not_offered_to_those_who_sign_in_otherwise(settings):
    assert "/password" not in browser_client().get("/").text
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"passwords": False})
    assert "/password" not in bob().get("/").text
    assert change(bob()).status_code == 403


def test_guessing_the_old_password_is_throttled():
    client = bob()
    for _ in range(throttle.PER_USERNAME_AND_ADDRESS):
        assert "entered incorrectly" in change(client, old="guess").text
    assert change(client).status_code == 429


@pytest.mark.parametrize(
    ("origin", "signed_out"), [("http://testserver", True), ("http://testserver:81", False), ("null", False)]
)
def test_an_outdated_form_signs_out_but_only_from_sealboards_own_pages(origin, signed_out):
    client = bob(enforce_csrf_checks=True)
    client.get("/")
    answer = client.post("/sign-out", {"csrfmiddlewaretoken": "a" * 64}, headers={"Origin": origin})
    assert (answer.status_code, signed_in(client)) == ((302, False) if signed_out else (403, True))
