"""A real `sealboard serve` under a path prefix, behind a TLS proxy on loopback."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

import pytest
import requests
import urllib3
from django.test import RequestFactory

from dashboard.access.proxy import PublicUrlMiddleware, client_address
from tests.support.paths import RECORDINGS
from tests.support.sealboard.principals import token_client
from tests.support.sealboard.served import Served
from tests.support.servers.tls import certificate_for_localhost, serve_tls
from tests.support.waiting import eventually

PREFIX = "/ops/sealboard"


class Forward(BaseHTTPRequestHandler):
    """Like nginx's defaults, it passes on neither Host nor the scheme."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.removeprefix(PREFIX) if self.server.strips else self.path
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        url = self.server.served.url + path
        answer = urllib3.request(self.command, url, body=body, headers=headers, redirect=False, decode_content=False)
        self.send_response_only(answer.status)
        for header in answer.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer.data)

    do_POST = do_GET  # noqa: N815


@pytest.fixture(scope="module")
def proxy():
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.certificate, proxy.origin = certificate_for_localhost(), f"https://localhost:{proxy.server_port}"
        serve_tls(proxy, proxy.certificate)
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        dump = str(RECORDINGS / "foreign-key.json")
        with Served(args=["--dump", dump], public_url=proxy.origin + PREFIX) as proxy.served:
            eventually(lambda: proxy.served.get("summary")["counts"]["total"])
            yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("strips", [True, False])
def test_signing_in_every_link_and_signing_out_work_through_the_proxy(proxy, strips):
    proxy.strips, home = strips, f"{proxy.origin}{PREFIX}/"
    with requests.Session() as browser:
        browser.verify, browser.trust_env = proxy.certificate, False
        assert browser.get(f"{home}fleet").url == f"{home}sign-in?next={PREFIX}/fleet"
        link = proxy.served.link if strips else proxy.served.run("token", "link")
        assert browser.get(link).url == f"{home}fleet"
        overview = browser.get(home)
        assert (overview.url, overview.headers["Strict-Transport-Security"]) == (home, "max-age=31536000")
        assert {(cookie.secure, cookie.path) for cookie in browser.cookies} == {(True, PREFIX)}

        pages = overview.text + "".join(browser.get(home + path).text for path in ("admin/", "api/v1/docs"))
        for link in set(re.findall(r'(?:href|src|hx-get)="(/[^"#]*)', pages)):
            assert link.startswith(f"{PREFIX}/")
            assert browser.get(urljoin(home, link.replace("&amp;", "&"))).status_code == 200, link
        assert f"{PREFIX}/api/v1/summary" in browser.get(f"{home}api/v1/openapi.json").json()["paths"]

        form = {"csrfmiddlewaretoken": browser.cookies["sealboard_csrf"]}
        assert browser.post(f"{home}sign-out", form, headers={"Origin": "https://example.com"}).status_code == 403
        assert browser.post(f"{home}sign-out", form, headers={"Origin": proxy.origin}).url == f"{home}sign-in"


def test_djangos_deployment_checks_pass(proxy):
    assert "no issues" in proxy.served.run("manage", "check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize(
    ("public_url", "forwarded", "address"),
    [
        ("", "192.0.2.1", "127.0.0.1"),
        ("https://example.com", "198.51.100.9, 192.0.2.1", "192.0.2.1"),
        ("https://example.com", "unknown", "127.0.0.1"),
    ],
)
def test_only_the_proxys_own_word_on_the_address_is_believed(settings, public_url, forwarded, address):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"public_url": public_url})
    assert client_address(RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})) == address


def routed(settings, prefix, path, **more):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"public_url": f"https://example.com{prefix}", **more})
    return PublicUrlMiddleware(lambda request: request.path_info)(RequestFactory().get(path))


PATHS = ["/", "/sealedsecrets", "/fleet", "/clusters/prod", "/clusters/prod/sealedsecrets/shop/db", "/silences/new"]
PATHS += ["/audit", "/audit/5", "/metrics", "/api/v1/summary", "/static/css/tokens.css", "/sign-in", "/admin/"]
LIKE_ROUTES = ["/sealedsecrets", "/fleet", "/clusters", "/clusters/prod", "/silences", "/audit", "/api", "/static"]


@pytest.mark.parametrize("prefix", LIKE_ROUTES)
def test_a_prefix_that_begins_like_a_route_hides_no_page(settings, prefix):
    assert [routed(settings, prefix, path) for path in PATHS] == PATHS
    assert [routed(settings, prefix, prefix + path) for path in PATHS] == PATHS


def test_the_settings_decide_where_a_path_is_a_page_either_way(settings):
    assert routed(settings, "/admin", "/admin/") == "/"
    assert routed(settings, "/admin", "/admin/", proxy_strips_prefix=True) == "/admin/"


@pytest.mark.parametrize("host", ["sealboard.sealboard.svc", "10.1.2.3:8000", "sealboard_web_1:8000"])
def test_programs_may_use_any_host_and_a_browser_is_told_what_to_set(db, host):
    client, headers = token_client("viewer"), {"Host": host}
    assert [client.get(path, headers=headers).status_code for path in ("/metrics", "/api/v1/summary")] == [200, 200]
    assert client.get("/metrics", headers=headers | {"Authorization": ""}).status_code == 401
    page = client.get("/sign-in", headers=headers)
    assert (page.status_code, "Set public_url" in page.text) == (400, True)
