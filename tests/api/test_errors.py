import pytest

from dashboard import queries
from dashboard.api import limits
from tests.support.sealboard.principals import token_client

pytestmark = pytest.mark.django_db


def detail_of(answer, status):
    assert (answer.status_code, answer["Content-Type"]) == (status, "application/problem+json")
    body = answer.json()
    assert (body["status"], body["type"], body["text"]) == (status, "about:blank", body["detail"])
    return body["detail"]


@pytest.mark.parametrize(
    ("path", "status", "expected"),
    [
        ("nowhere", 404, "no such route"),
        ("clusters/prod", 404, "no such cluster"),
        ("bulk-actions", 405, "Allow"),
        ("sealedsecrets?state=faild", 422, "state: use any of attention, failed"),
        ("sealedsecrets?finding=nope", 422, "finding: use any of"),
        ("sealedsecrets?limit=1001", 422, "limit: Input should be less than or equal to 1000"),
        (f"sealedsecrets?offset={10**30}", 422, "offset:"),
        (f"sealedsecrets?q={'a' * 1001}", 422, "at most 1000 characters"),
        ("sealedsecrets?q=a%00", 400, "NUL"),
        ("clusters/a%00", 400, "NUL"),
        ("actions/12", 422, "id: Input should be a valid UUID"),
        ("clusters/prod/sealedsecrets/a/b/wait?timeout=11m", 422, "timeout:"),
        ("clusters/prod/sealedsecrets/a/b/wait?timeout=nan", 422, "timeout:"),
    ],
)
def test_a_bad_address_gets_a_problem_that_names_the_cause(path, status, expected):
    assert expected in detail_of(token_client().get(f"/api/v1/{path}"), status)


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        ("", 422, "body"),
        ("[]", 422, "valid dictionary"),
        ("{'type': 1}", 400, "not JSON"),
        ('{"type": "resync", "filter": {}, "dryrun": true}', 422, "dryrun: Extra inputs"),
        ('{"type": "resync", "filter": {"namespce": "a"}}', 422, "filter.namespce"),
        ('{"type": "resync"}', 422, "either filter or items"),
        ('{"type": "a\\u0000"}', 400, "NUL"),
        ('{"type": "\\ud800"}', 400, "Unicode"),
        (b"\xff\xff\xff", 400, "Unicode"),
        ("[" * 100_000, 400, "nested"),
        (" " * (limits.MAX_BODY_BYTES + 1), 413, "1 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_gets_a_problem_that_names_the_cause(body, status, expected):
    assert expected in detail_of(token_client().post("/api/v1/bulk-actions", body, "application/json"), status)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_saved_on_windows_is_read(encoding):
    body = '{"type": "refresh",\r\n"filter": {}}'.encode(encoding)
    assert "no object is selected" in token_client().post("/api/v1/bulk-actions", body, "application/json").text


def test_a_wrong_method_keeps_its_allow_header():
    assert token_client().delete("/api/v1/summary")["Allow"] == "GET"


def test_a_crash_is_a_problem_that_quotes_nothing(monkeypatch):
    monkeypatch.setattr(queries, "summary", lambda _: int("CANARY"))
    answer = token_client(raise_request_exception=False).get("/api/v1/summary")
    assert detail_of(answer, 500) == "Sealboard failed. Its log says where."


def test_one_token_past_its_rate_is_told_when_to_return_and_others_go_on(settings, monkeypatch):
    monkeypatch.setattr(limits.BearerAuth, "rate", limits.RateLimit())
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"api_requests_per_minute": 2})
    greedy = token_client()
    first, second, third = (greedy.get("/api/v1/summary") for _ in range(3))
    assert (first.status_code, second.status_code) == (200, 200)
    assert "Too many" in detail_of(third, 429)
    assert 0 < int(third["Retry-After"]) <= 30
    assert token_client().get("/api/v1/summary").status_code == 200
