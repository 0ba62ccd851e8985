"""Each set-up goes to the real kubectl and to `sealboard check`, which must reach the server in the same way."""

import base64
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from dashboard.kube.client.connection import Connection
from dashboard.kube.client.errors import KubeError
from dashboard.kube.sources import Source
from tests.support.kubernetes.gateways import (
    HOST,
    Authority,
    Front,
    HttpProxy,
    RotatingProvider,
    SocksProxy,
    id_token,
    serving,
)
from tests.support.sealboard.commands import sealboard
from tests.support.servers.programs import program
from tests.support.waiting import timestamp

AUTHORITY = Authority()
TOKEN = {"token": "CANARY-token"}


def encoded(content):
    return base64.b64encode(content).decode()


class Bench:
    """HOST resolves to loopback for both programs, so that going direct works too and can be seen."""

    def __init__(self, stack, cluster, folder):
        self.stack, self.folder, self.file = stack, folder, folder / "config"
        self.front = self.serve(Front, AUTHORITY.server_context(), cluster=cluster, refusals=[])
        self.proxies = {
            "http": self.serve(HttpProxy),
            "https": self.serve(HttpProxy, AUTHORITY.server_context()),
            "socks": self.serve(SocksProxy),
        }
        self.places = {name: f"127.0.0.1:{proxy.server_port}" for name, proxy in self.proxies.items()}
        self.places |= {"port": self.front.server_port}
        (folder / "hosts").write_text(f"127.0.0.1 localhost {HOST}\n")

    def serve(self, *arguments, **attributes):
        return self.stack.enter_context(serving(*arguments, **attributes))

    def config(self, cluster=None, user=TOKEN):
        cluster = {"server": f"https://{HOST}:{{port}}", "certificate-authority-data": encoded(AUTHORITY.pem)} | (
            cluster or {}
        )
        cluster = {
            key: value.format(**self.places) if isinstance(value, str) else value for key, value in cluster.items()
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "dev",
            "contexts": [{"name": "dev", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        }

    def write(self, cluster=None, user=TOKEN):
        self.file.write_text(yaml.safe_dump(self.config(cluster, user)))

    def kubectl(self):
        with_hosts = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"']
        command = [program("kubectl"), "--cache-dir", self.folder / "cache", "get", "sealedsecrets", "-n", "default"]
        done = subprocess.run(
            [*with_hosts, self.folder / "hosts", *command], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        print(done.stderr.decode())  # shown when the test fails
        return done.returncode == 0

    def sealboard(self):
        self.done = sealboard("check", "-n", "default", probe=False)
        return self.done.code == 0

    def route_of(self, run):
        servers = {"front": self.front, **self.proxies}
        for server in servers.values():
            server.seen.clear()
        worked = run()
        return {"worked": worked} | {name: set(server.seen) for name, server in servers.items() if server.seen}

    def same_route(self):
        expected = self.route_of(self.kubectl)
        assert self.route_of(self.sealboard) == expected, self.done.err
        return expected


@pytest.fixture
def bench(cluster, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: resolve(host.replace(HOST, "127.0.0.1"), *rest))
    with ExitStack() as stack:
        yield Bench(stack, cluster, tmp_path)


VIA = {"HTTPS_PROXY": "http://{http}"}
ROUTES = [
    ({}, {}, None),
    ({}, VIA, "http"),
    ({}, {"https_proxy": "{http}"}, "http"),
    ({}, {"HTTPS_PROXY": "{http}", "https_proxy": "socks5://{socks}"}, "http"),
    ({}, {"HTTPS_PROXY": "http://corp%5Cada:p%40ss%3A1@{http}"}, "http"),
    ({}, {"HTTP_PROXY": "http://{http}", "ALL_PROXY": "http://{http}"}, None),
    ({"server": "https://127.0.0.1:{port}"}, VIA, None),
    ({"server": "https://localhost:{port}", "tls-server-name": HOST}, VIA, None),
    ({"proxy-url": "http://ada:secret@{http}"}, {"NO_PROXY": HOST}, "http"),
    ({"proxy-url": "http://{http}", "server": "https://127.0.0.1:{port}"}, {}, "http"),
    ({"proxy-url": "https://{https}"}, {}, "https"),
    ({"proxy-url": "socks5://{socks}"}, VIA, "socks"),
    ({"proxy-url": "socks5://ada:p%40ss%3A1@{socks}"}, {}, "socks"),
    *(({}, VIA | {"NO_PROXY": skip}, None) for skip in ("*.corp.example", "a, .CORP.example", f"{HOST}:{{port}}", "*")),
    *(({}, VIA | {"no_proxy": skip}, "http") for skip in ("rp.example", f".{HOST}", f"{HOST}:1", "127.0.0.0/8")),
    *(
        ({"server": "https://0.0.0.0:{port}", "tls-server-name": HOST}, VIA | {"NO_PROXY": skip}, proxy)
        for skip, proxy in (("0.0.0.0/8", None), ("0.0.0.0:{port}", None), ("10.0.0.0/8,.0", "http"))
    ),
    ({"server": f"https://{HOST}:{{port}}/k8s/c-1/"}, {}, None),
    ({"certificate-authority-data": None, "insecure-skip-tls-verify": True}, {}, None),
]


@pytest.mark.parametrize(("target", "variables", "proxy"), ROUTES, ids=str)
def test_the_server_is_reached_by_the_same_route(bench, monkeypatch, target, variables, proxy):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(**bench.places))
    bench.write(target)
    route = bench.same_route()
    assert route.pop("worked")
    assert {*route} == {"front", proxy} - {None}


@pytest.mark.parametrize(
    "target", [{"certificate-authority-data": encoded(Authority().pem)}, {"tls-server-name": "other.example"}]
)
def test_a_server_that_kubectl_distrusts_is_sent_nothing(bench, target):
    bench.write(target)
    assert bench.same_route() == {"worked": False}
    assert "not one that the credentials trust" in bench.done.err


def plugin(bench, status):
    """It adds a line to the file `runs` each time, with what it was asked."""
    script = bench.folder / "bin" / "sign-in"
    script.parent.mkdir()
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status}
    script.write_text(
        f"#!{sys.executable}\nimport json, os\n"
        f"print(json.dumps(json.loads(os.environ['KUBERNETES_EXEC_INFO']), sort_keys=True), os.environ['REGION'],"
        f" file=open({str(bench.folder / 'runs')!r}, 'a'))\nprint({json.dumps(credential)!r})\n"
    )
    script.chmod(0o700)
    fields = {"command": "./bin/sign-in", "env": [{"name": "REGION", "value": "eu"}], "provideClusterInfo": True}
    return {"exec": {"apiVersion": credential["apiVersion"], "args": None, **fields}}


CERTIFICATE, KEY = AUTHORITY.issue("ada")
USERS = {
    "certificate": {"client-certificate-data": encoded(CERTIFICATE), "client-key-data": encoded(KEY)},
    "certificate in files, and a token": {"client-certificate": "ada.crt", "client-key": "ada.key", **TOKEN},
    "token file": {"tokenFile": "token", "token": "", "client-certificate-data": ""},
    "token and token file": {"tokenFile": "token", **TOKEN},
    "password": {"username": "ada", "password": "CANARY-é"},
    "impersonation": TOKEN
    | {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"corp.example/why": ["one", "two"]}},
}


@pytest.mark.parametrize("user", USERS)
def test_the_same_user_signs_in(bench, user):
    for name, content in {"ada.crt": CERTIFICATE, "ada.key": KEY, "token": b"CANARY-file", "ca": AUTHORITY.pem}.items():
        (bench.folder / name).write_bytes(content)
    bench.write({"certificate-authority-data": "", "certificate-authority": "ca"}, USERS[user])
    route = bench.same_route()
    ((_, subject, *headers),) = route["front"]
    assert route["worked"]
    assert subject or headers


@pytest.mark.parametrize(
    "status",
    [TOKEN, {"clientCertificateData": CERTIFICATE.decode(), "clientKeyData": KEY.decode()}],
    ids=["token", "certificate"],
)
def test_a_plugin_whose_credential_expires_soon_runs_once_with_the_same_request(bench, status):
    bench.write(user=plugin(bench, status | {"expirationTimestamp": timestamp(120)}))
    assert bench.same_route()["worked"]
    by_kubectl, by_sealboard = (bench.folder / "runs").read_text().splitlines()
    assert by_sealboard == by_kubectl


def test_a_plugin_runs_again_once_its_credential_has_expired(bench):
    bench.write(user=plugin(bench, TOKEN | {"expirationTimestamp": timestamp(-1)}))
    with Connection(Source(name="dev", context="dev"), 10) as connection:
        connection.identity()
    assert len((bench.folder / "runs").read_text().splitlines()) == 2


@pytest.mark.parametrize("statuses", [[429], [503, 429]], ids=str)
def test_a_request_is_repeated_when_the_server_asks_for_that(bench, statuses):
    bench.write()
    for run in (bench.kubectl, bench.sealboard):
        bench.front.refusals[:] = statuses
        assert run()
        assert not bench.front.refusals


def test_credentials_do_not_cross_a_network_unencrypted(bench):
    with serving(Front, cluster=bench.front.cluster, refusals=[]) as bench.front:
        bench.places["port"] = bench.front.server_port
        bench.write({"server": f"http://{HOST}:{{port}}"})
        assert bench.same_route() == {"worked": True, "front": {("", None)}}


FORMS = {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "trailing separator": lambda text: f"---\n{text}---\n".encode(),
    "second document": lambda text: f"{text}---\ncurrent-context: other\n".encode(),
    "json with tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    "nulls": lambda text: f"{text}preferences: {{}}\nextensions: null\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_file_is_read_however_it_was_saved(bench, form):
    bench.write()
    bench.file.write_bytes(FORMS[form](bench.file.read_text()))
    assert bench.same_route()["worked"]


@pytest.mark.parametrize(
    "first",
    ["\n", "# nothing yet\n", "users: null\ncurrent-context: ''\n", "users: [{name: u, user: {tokenFile: token}}]"],
)
def test_files_are_merged_alike(bench, monkeypatch, first):
    bench.write()
    (bench.folder / "first").mkdir()
    (bench.folder / "first/config").write_text(first)
    (bench.folder / "first/token").write_text("CANARY-first")
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(str(bench.folder / each) for each in ("first/config", "gone", "config"))
    )
    assert bench.same_route()["worked"]


@pytest.fixture
def provider(bench):
    provider = bench.serve(
        RotatingProvider, AUTHORITY.server_context(), client=("cli", "a+b/c"), refresh_token="CANARY"
    )
    settings = {
        "idp-issuer-url": f"https://127.0.0.1:{provider.server_port}/",
        "idp-certificate-authority-data": encoded(AUTHORITY.pem),
        "client-id": "cli",
        "client-secret": "a+b/c",
        "id-token": id_token("ada", -1),
        "refresh-token": "CANARY",
    }
    bench.write(user={"auth-provider": {"name": "oidc", "config": settings}})
    bench.file.chmod(0o600)
    return provider


def expire_id_token(file):
    config = yaml.safe_load(file.read_text())
    config["users"][0]["user"]["auth-provider"]["config"]["id-token"] = id_token("ada", -1)
    file.write_text(yaml.safe_dump(config))


def test_a_rotated_refresh_token_is_saved_for_kubectl_and_taken_from_it(bench, provider):
    for run in (bench.sealboard, bench.kubectl, bench.sealboard):
        assert run()
        assert bench.same_route()["worked"]
        expire_id_token(bench.file)
    assert provider.seen == ["CANARY", "CANARY+", "CANARY++"]
    assert bench.file.stat().st_mode & 0o777 == 0o600


def test_connections_that_start_together_use_the_refresh_token_once(bench, provider):
    def identity(_):
        with Connection(Source(name="dev", context="dev"), 10) as connection:
            return connection.identity()

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(identity, range(4))) == {bench.front.cluster.uid}
    assert provider.seen == ["CANARY"]


def test_a_refresh_token_is_not_used_when_the_next_cannot_be_saved(bench, provider, monkeypatch):
    def read_only(*_, **__):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Path, "touch", read_only)
    with pytest.raises(KubeError, match="cannot be saved: Read-only file system"):
        Connection(Source(name="dev", context="dev"), 10)
    assert provider.seen == []


def test_a_used_refresh_token_asks_for_a_new_sign_in(bench, provider):
    provider.refresh_token, before = "another", bench.file.read_bytes()
    assert not bench.sealboard()
    assert "sign in again" in bench.done.err
    assert (bench.file.read_bytes(), list(bench.folder.glob("*.lock"))) == (before, [])
