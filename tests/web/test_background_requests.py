import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from dashboard.web import background_requests
from dashboard.web.background_requests import BackgroundRequestsMiddleware
from dashboard.web.rendering import VERSION

ASKING = {VERSION: "a-b-1"}


class Site:
    """Its requests for an address that ends in /slow last until `finish` is set."""

    def __init__(self, pool):
        self.started, self.finish = threading.Event(), threading.Event()
        self._pool, self._middleware = pool, BackgroundRequestsMiddleware(self._view)

    def send(self, request):
        return self._pool.submit(self._middleware, request)

    def hold(self, request):
        self.send(request)
        assert self.started.wait(30)

    def _view(self, request):
        if request.path.endswith("/slow"):
            self.started.set()
            self.finish.wait(60)
        if request.path == "/broken":
            raise RuntimeError
        return request.path


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(background_requests, "MAX_GIVING_WAY_SECONDS", 60)
    monkeypatch.setattr(background_requests, "MAX_QUEUE_SECONDS", 60)
    with ThreadPoolExecutor(8) as pool:
        yield (site := Site(pool))
        site.finish.set()


@pytest.mark.parametrize("headers", [{}, ASKING])
def test_open_pages_wait_for_a_running_request_and_a_loaded_page_does_not(site, rf, headers):
    site.hold(rf.get("/slow", headers=headers))
    asking = [site.send(rf.get("/fleet", headers=ASKING)) for _ in range(3)]
    assert site.send(rf.get("/audit")).result(30) == "/audit"
    assert not wait(asking, 0.1).done
    site.finish.set()
    assert [each.result(30) for each in asking] == ["/fleet"] * 3


@pytest.mark.parametrize(("method", "path"), [("GET", "/api/v1/slow"), ("POST", "/slow")])
def test_waits_and_forms_hold_up_nothing(site, rf, method, path):
    site.hold(rf.generic(method, path))
    assert site.send(rf.get("/fleet", headers=ASKING)).result(30) == "/fleet"


@pytest.mark.parametrize(("headers", "limit"), [({}, "MAX_GIVING_WAY_SECONDS"), (ASKING, "MAX_QUEUE_SECONDS")])
def test_a_request_that_hangs_holds_open_pages_up_only_for_a_while(site, rf, monkeypatch, headers, limit):
    monkeypatch.setattr(background_requests, limit, 0.01)
    site.hold(rf.get("/slow", headers=headers))
    assert site.send(rf.get("/fleet", headers=ASKING)).result(30) == "/fleet"


def test_open_pages_that_have_given_way_long_enough_still_run_one_at_a_time(site, rf, monkeypatch):
    monkeypatch.setattr(background_requests, "MAX_GIVING_WAY_SECONDS", 0)
    site.hold(rf.get("/slow", headers=ASKING))
    assert not wait([site.send(rf.get("/fleet", headers=ASKING))], 0.1).done


@pytest.mark.parametrize("headers", [{}, ASKING])
def test_a_request_that_fails_holds_up_nothing(site, rf, headers):
    assert isinstance(site.send(rf.get("/broken", headers=headers)).exception(30), RuntimeError)
    assert site.send(rf.get("/fleet", headers=ASKING)).result(30) == "/fleet"
