from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from dashboard.models import Token
from tests.support.sealboard.principals import browser_client, make_token, token_client

pytestmark = pytest.mark.django_db


def test_a_token_is_stored_hashed_and_its_use_is_noted():
    secret = make_token()
    assert Client().get("/api/v1/summary", headers={"Authorization": f"bearer {secret}"}).status_code == 200
    stored = Token.objects.values().get()
    assert secret.removeprefix("sealboard_") not in str(stored)
    assert stored["used_at"]


@pytest.mark.parametrize("end", ["revoked_at", "expires_at"])
def test_a_revoked_or_expired_token_stops_at_once(end):
    client = token_client()
    assert client.get("/api/v1/summary").status_code == 200
    Token.objects.update(**{end: timezone.now() - timedelta(seconds=1)})
    answer = client.get("/api/v1/summary")
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, 'Bearer realm="Sealboard"')


@pytest.mark.parametrize("header", ["Bearer", "Bearer ", "Bearer nope", "Basic Ym9iOmJvYg==", "Bearer \xff\0"])
def test_a_bad_token_is_refused_even_with_a_good_session(header):
    assert browser_client().get("/api/v1/summary", headers={"Authorization": header}).status_code == 401


def test_a_session_cannot_write_through_the_api_which_has_no_csrf_check():
    answer = browser_client().post("/api/v1/bulk-actions", {"type": "refresh", "filter": {}}, "application/json")
    assert answer.status_code == 401


def test_a_token_opens_neither_pages_nor_the_admin():
    client = token_client()
    assert [client.get(path).url for path in ("/", "/admin/")] == ["/sign-in?next=/", "/sign-in?next=/admin/"]


def test_a_browser_that_opens_the_api_docs_is_asked_to_sign_in(client):
    assert client.get("/api/v1/docs", headers={"Sec-Fetch-Mode": "navigate"}).url == "/sign-in?next=/api/v1/docs"
