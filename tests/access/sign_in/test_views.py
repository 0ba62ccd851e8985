from datetime import timedelta

import pytest
from django.conf import settings as django_settings
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.utils import timezone

from dashboard.access.sign_in import throttle
from dashboard.access.sign_in.links import create_link
from dashboard.errors import UsageError
from dashboard.models import SignInAttempt, SignInLink
from tests.support.sealboard.principals import browser_client, make_user

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse battery"


def signed_in(client):
    return client.get("/api/v1/summary").status_code == 200


def try_password(password, username="bob", address="192.0.2.1", **more):
    return Client().post("/sign-in", {"username": username, "password": password, **more}, REMOTE_ADDR=address)


def test_a_link_signs_in_an_admin_with_one_click_and_only_once(client):
    link = create_link()
    assert client.get(link).url == "/"
    assert client.get("/admin/auth/user/").status_code == 200

    second = Client()
    assert "used already" in second.get(link, follow=True).text
    assert not signed_in(second)


def test_a_used_link_still_opens_sealboard_in_the_browser_that_used_it(client):
    link = create_link()
    client.get(link)
    assert client.get(link).url == "/"


def test_a_link_is_stored_hashed_and_expires(client):
    link = create_link()
    assert link.rpartition("/")[2] not in str(SignInLink.objects.values().get())
    SignInLink.objects.update(expires_at=timezone.now())
    client.get(link)
    assert not signed_in(client)


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("head", {}),
        ("get", {"Sec-Purpose": "prefetch;prerender"}),
        ("get", {"Sec-Fetch-Dest": "image"}),
        ("get", {"User-Agent": "Slackbot-LinkExpanding 1.0"}),
    ],
)
def test_a_preview_does_not_use_a_link_up(method, headers):
    link, previewer = create_link(), Client(headers=headers)
    assert getattr(previewer, method)(link).status_code == 200
    assert not signed_in(previewer)

    previewer.post(link)  # a person who was taken for a preview presses the button
    assert signed_in(previewer)


def test_deactivating_the_local_admin_switches_links_off(client):
    earlier = create_link()
    User.objects.update(is_active=False)
    client.get(earlier)
    assert not signed_in(client)
    with pytest.raises(UsageError, match="local-admin is not active"):
        create_link()


def test_a_link_leads_to_the_page_that_was_asked_for_even_after_one_that_failed(client):
    asked = "/sealedsecrets?state=failed,drifted&q=%C3%A9"
    client.get(asked, follow=True)
    client.get("/sign-in/link/used", follow=True)
    assert client.get(create_link()).url == asked
    assert client.get(create_link()).url == "/"


@pytest.mark.parametrize(("asked", "reached"), [("/fleet", "/fleet"), ("//example.com/", "/")])
def test_a_link_may_name_a_page_but_no_other_site(client, asked, reached):
    assert client.get(create_link(), {"next": asked}).url == reached


def test_a_password_leads_back_to_the_page_that_was_asked_for(client):
    make_user(name="bob", password=PASSWORD)
    form = client.get("/sealedsecrets?state=failed", follow=True)
    assert 'type="password"' in form.text
    answer = client.post("/sign-in", {"username": "bob", "password": PASSWORD, "next": form.context["next"]})
    assert answer.url == "/sealedsecrets?state=failed"
    assert signed_in(client)


def test_signing_in_never_leads_to_another_site():
    make_user(name="bob", password=PASSWORD)
    assert try_password(PASSWORD, next="https://example.com/").url == "/"


def test_signing_out_takes_a_post():
    client = browser_client()
    assert client.get("/sign-out").status_code == 405
    assert signed_in(client)
    client.post("/sign-out")
    assert not signed_in(client)


def test_guessing_is_throttled_even_when_the_guess_is_right_until_the_window_has_passed():
    make_user(name="bob", password=PASSWORD)
    for _ in range(throttle.PER_USERNAME_AND_ADDRESS):
        assert "Wrong username or password" in try_password("guess").text
    refused = try_password(PASSWORD, username=" BOB ")
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= 900
    assert try_password(PASSWORD, address="192.0.2.2").status_code == 302

    SignInAttempt.objects.update(at=F("at") - throttle.WINDOW - timedelta(seconds=1))
    assert try_password(PASSWORD).status_code == 302


def test_one_name_is_throttled_across_addresses_and_one_address_across_names():
    assert not any(throttle.begin_attempt("bob", f"192.0.2.{n}") for n in range(throttle.PER_USERNAME))
    assert throttle.begin_attempt("bob", "198.51.100.1")
    assert not any(throttle.begin_attempt(f"user{n}", "203.0.113.1") for n in range(throttle.PER_ADDRESS))
    assert throttle.begin_attempt("carol", "203.0.113.1")


@pytest.mark.parametrize("username", ["", "a\0b", "x" * 5000])
def test_an_odd_username_is_only_wrong(username):
    assert "Wrong username or password" in try_password("guess", username).text


def test_passwords_can_be_switched_off(settings):
    make_user(name="bob", password=PASSWORD)
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"passwords": False})
    assert try_password(PASSWORD).status_code == 403
    assert 'type="password"' not in Client().get("/sign-in").text


def test_an_open_page_is_told_that_its_session_ended_instead_of_being_redirected(client):
    answer = client.get("/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/fleet?q=db"})
    assert answer.status_code == 401
    assert answer["X-Sign-In"] == "/sign-in?next=/fleet%3Fq%3Ddb"


def test_cookies_are_named_apart_from_other_programs_on_localhost(client):
    cookies = client.get(create_link()).cookies
    assert set(cookies) == {"sealboard_session_8000", "sealboard_csrf_8000"}
    assert cookies[django_settings.SESSION_COOKIE_NAME]["httponly"]


def test_no_page_is_cached():
    assert "no-store" in browser_client().get("/api/v1/summary")["Cache-Control"]
