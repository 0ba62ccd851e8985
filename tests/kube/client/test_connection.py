"""Ways to reach and sign in to a real API server."""

import base64
import json
import secrets
import socket
import sys
from urllib.parse import urlsplit

import pytest

from dashboard.config.selectors import parse_field_selector
from dashboard.kube.client import connection as connection_module
from dashboard.kube.client import kubeconfig as kubeconfig_module
from dashboard.kube.client.connection import METADATA_LIST, Connection
from dashboard.kube.client.credentials import plugin as plugin_module
from dashboard.kube.client.errors import KubeError
from dashboard.kube.sources import Source
from tests.support.kubernetes.manifests import manifest
from tests.support.kubernetes.relay import kubeconfig_with
from tests.support.servers.processes import free_port

PLUGIN_API = "client.authentication.k8s.io/v1"


def connect(cluster, user, timeout=10, **target):
    target = {
        "server": cluster.url,
        "certificate-authority-data": base64.b64encode(cluster.authority).decode(),
    } | target
    return Connection(Source(name="dev", context="dev", kubeconfig=kubeconfig_with("dev", target, user)), timeout)


def plugin(code):
    return {"exec": {"apiVersion": PLUGIN_API, "command": sys.executable, "args": ["-c", code]}}


def plugin_reading(token_file):
    credential = json.dumps({"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": {"token": "TOKEN"}})
    return plugin(f"print({credential!r}.replace('TOKEN', open({str(token_file)!r}).read()))")


def test_a_credential_plugin_is_run_again_when_its_token_is_rejected(cluster, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired")
    with connect(cluster, plugin_reading(token)) as connection:
        with pytest.raises(KubeError, match="rejected the credentials"):
            connection.identity()
        token.write_text(cluster.token)
        assert connection.identity() == cluster.uid


@pytest.mark.parametrize(
    ("user", "reason"),
    [
        (plugin("raise SystemExit(3)"), "failed with exit code 3"),
        (plugin("print('CANARY')"), "printed no credential"),
        (plugin("import time; time.sleep(30)"), "did not finish within"),
        ({"exec": {"apiVersion": PLUGIN_API, "command": "no-such-plugin"}}, "no-such-plugin could not be started"),
        ({"tokenFile": "no-such-file"}, "missing or damaged"),
    ],
)
def test_broken_credentials_are_named_and_not_taken_for_a_denial(cluster, monkeypatch, user, reason):
    monkeypatch.setattr(plugin_module, "PLUGIN_SECONDS", 1 if "finish" in reason else 60)
    with pytest.raises(KubeError, match=reason):
        connect(cluster, user)


def test_impersonation_in_the_kubeconfig_limits_sealboard_as_it_does_kubectl(cluster):
    with connect(cluster, {"token": cluster.token, "as": "nobody"}) as connection, pytest.raises(KubeError) as refusal:
        connection.request("GET", "/api/v1/pods")
    assert refusal.value.status == 403


def test_a_pods_service_account_is_used_in_a_cluster(cluster, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(cluster.token)
    (tmp_path / "ca.crt").write_bytes(cluster.authority)
    monkeypatch.setattr(kubeconfig_module, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(cluster.url).port))
    with Connection(Source(name="here", in_cluster=True), 10) as connection:
        assert connection.identity() == cluster.uid


def test_network_faults_are_told_apart_in_plain_words(cluster):
    def reason(timeout=10, **target):
        with (
            connect(cluster, {"token": cluster.token}, timeout, **target) as connection,
            pytest.raises(KubeError) as fault,
        ):
            connection.identity()
        return str(fault.value)

    assert "refused the connection" in reason(server=f"https://127.0.0.1:{free_port()}")
    foreign = base64.b64encode(cluster.controller.certificate.read_bytes()).decode()
    assert "not one that the credentials trust" in reason(**{"certificate-authority-data": foreign})
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "did not answer in time" in reason(0.2, server=f"https://127.0.0.1:{mute.getsockname()[1]}")


def test_identity_falls_back_on_the_address_and_survives_a_change_of_rights(cluster):
    with connect(cluster, {"token": cluster.account({}).token}) as limited:
        assert limited.identity() == cluster.url
        assert limited.other_identity(cluster.uid, cluster.url) == ""
        assert limited.other_identity(cluster.uid, "https://elsewhere") == cluster.url
    with connect(cluster, {"token": cluster.token}) as admin:
        assert admin.other_identity(cluster.url, cluster.url) == ""
        assert admin.other_identity("another-uid", cluster.url) == cluster.uid


@pytest.mark.parametrize(
    "selector",
    [
        "",
        "type=a",
        "type==a,",
        "type!=a,metadata.name=b",
        r"type=a\,b",
        "type=",
        "type",
        "a=b",
        "type=a=b",
        r"type=\a",
        " type=a",
        "type in (a)",
    ],
)
def test_a_selector_is_accepted_exactly_when_the_api_server_accepts_it(cluster, selector):
    with connect(cluster, {"token": cluster.token}) as connection:
        try:
            parse_field_selector(selector)
        except ValueError:
            with pytest.raises(KubeError, match="HTTP 400"):
                connection.request("GET", "/api/v1/secrets", query={"fieldSelector": selector}, accept=METADATA_LIST)
        else:
            assert connection.request("GET", "/api/v1/secrets", query={"fieldSelector": selector}, accept=METADATA_LIST)


@pytest.mark.parametrize("size", [10, 900_000])
def test_answers_from_a_distant_server_come_compressed_and_are_read_whole(cluster, namespace, monkeypatch, size):
    monkeypatch.setattr(connection_module, "is_loopback", lambda url: False)
    text = secrets.token_hex(size // 2)
    cluster.create(manifest("v1", "ConfigMap", namespace, "large", data={"text": text}))
    path = cluster.path("ConfigMap", namespace, "large")
    encoding = cluster.send("GET", path, headers={"Accept-Encoding": "gzip"}).headers.get("Content-Encoding")
    assert (encoding == "gzip") == (size > 10)
    with connect(cluster, {"token": cluster.token}) as connection:
        assert connection.request("GET", path)["data"] == {"text": text}
