"""`sealboard check` and `sealboard dump` against real API servers."""

import json

import pytest

from tests.support.kubernetes.manifests import (
    PATCH,
    SKIP_OWNER,
    canaries,
    controlled_by,
    env_from_key,
    manifest,
    secret,
)
from tests.support.kubernetes.relay import Relay, kubeconfig_with
from tests.support.scenarios import play
from tests.support.sealboard.commands import sealboard
from tests.support.servers.processes import free_port
from tests.support.waiting import eventually


def settings(**clusters):
    """Names each cluster's controller by its URL, as the service proxy does not reach loopback."""
    tables = {
        name: {"kubeconfig": str(source.kubeconfig), "controllers": [{"url": cluster.controller.url}]}
        for name, (source, cluster) in clusters.items()
    }
    return {"clusters": tables, "intervals": {"probe": 0.01}}


@pytest.fixture
def run(cluster):
    cluster.controller.restart("--rate-limit=100", "--rate-limit-burst=100")
    return lambda *args, source=cluster, **options: sealboard(*args, **settings(dev=(source, cluster)), **options)


def test_a_dump_diagnoses_like_the_live_cluster(cluster, run, tmp_path):
    played = [play(name, cluster) for name in ("moved-namespace", "template-error-quotes-value", "healthy-consumer")]
    owner = cluster.create(manifest("v1", "ConfigMap", played[2].namespace, "stack", data=canaries()))
    cluster.patch("SealedSecret", played[2].namespace, "db", {"metadata": {"ownerReferences": controlled_by(owner)}})
    names = [f"{each.namespace}/db" for each in played]
    (tmp_path / "dev.json").write_text(run("dump").out)
    live, dumped = (
        run("check", *names, "-o", "json").json,
        run("check", "--dump", tmp_path / "dev.json", *names, "-o", "json").json,
    )
    for result in (live, dumped):
        for each in (*result["items"], *result["clusters"]):
            each.update(id=None, seen_at=None, dump=None)
    for item in dumped["items"]:
        assert " in a dump" in item["text"]
        item["text"] = item["text"].replace(" in a dump", "")
    assert dumped == live
    leads = {item["namespace"]: item["findings"][0] for item in live["items"] if item["findings"]}
    assert (leads[played[0].namespace]["code"], leads[played[0].namespace]["confidence"]) == (
        "sealed-for-other-name",
        "certain",
    )
    assert "stack" in [node["name"] for node in live["items"][-1]["graph"]["nodes"]]


def test_one_namespaces_rights_are_enough_for_a_name_and_its_dump_keeps_the_gaps(cluster, namespace):
    cluster.sync(cluster.seal(namespace))
    source = ("--kubeconfig", cluster.account({"sealedsecrets.bitnami.com": "list"}, [namespace]).kubeconfig)
    assert (done := sealboard("check", *source)).code == 2
    assert "name namespaces with -n" in done.err
    live = sealboard("check", *source, f"{namespace}/db", "-o", "json").item
    dump = sealboard("dump", *source, "-n", namespace).out.encode()
    dumped = sealboard("check", "--dump", "-", "-o", "json", stdin=dump).item
    assert (live["state"], live["unchecked"]) == ("unknown", dumped["unchecked"])
    assert "may not list secrets" in live["unchecked"][0]["reason"]


def test_clusters_are_one_fleet_and_a_dead_one_hides_no_other(cluster, second_cluster, namespace):
    second_cluster.new_namespace(namespace)
    sealed = cluster.seal(namespace)
    cluster.sync(sealed)
    second_cluster.sync(sealed)
    tables = {"dev": cluster.kubeconfig, "twin": cluster.kubeconfig, "prod": second_cluster.kubeconfig}
    tables["dead"] = kubeconfig_with("dead", {"server": f"http://127.0.0.1:{free_port()}"}, {"token": "x"})
    clusters = {name: {"kubeconfig": str(path)} for name, path in tables.items()}
    done = sealboard("check", "-n", namespace, "--no-probe", "-o", "json", clusters=clusters)
    assert (done.code, "dead:" in done.err) == (2, True)
    assert done.json["differences"][0]["states"] == {"dev": "synced", "prod": "failed"}
    assert done.json["items"][0]["findings"][0]["code"] == "sealed-for-other-cluster"


def test_what_check_forecasts_is_what_applying_does(cluster, namespace, run):
    def seal(name, version=2, **options):
        return cluster.seal(namespace, name, **{"values": canaries(version), **options})

    for name, options in {"updated": {}, "frozen": {"immutable": True}, "retyped": {}, "needed": {}}.items():
        cluster.sync(seal(name, 1, **options))
    cluster.create(secret(namespace, "blocked", canaries()))
    cluster.create(secret(namespace, "shared", {"theirs": "CANARY"}, annotations=PATCH))
    cluster.deploy(namespace, "api", env=env_from_key("needed", "password"))
    mixed = seal("mixed")
    mixed["spec"]["encryptedData"]["username"] = seal("mixed", scope="cluster-wide")["spec"]["encryptedData"][
        "username"
    ]
    cases = [
        (seal("new"), "synced", None),
        (seal("updated"), "synced", None),
        (seal("shared", annotations=PATCH | SKIP_OWNER), "synced", None),
        (seal("needed", values={"username": "CANARY"}), "synced", "consumer-key-missing"),
        (seal("frozen", immutable=True), "failed", "secret-immutable"),
        (seal("retyped", type="kubernetes.io/basic-auth"), "failed", "secret-type-mismatch"),
        (seal("blocked"), "failed", "secret-preexisting"),
        (seal("keyless", type="kubernetes.io/tls"), "failed", "secret-invalid"),
        (seal("alone", annotations=SKIP_OWNER), "failed", "skip-owner-needs-managed"),
        (
            seal("broken", template={"data": {"a": "x", "url": "{{ range .password }}{{ end }}"}}),
            "failed",
            "template-error",
        ),
        (seal("foreign", certificate=cluster.controller.add_key()), "failed", "key-not-loaded"),
        (mixed, "failed", "scope-mismatch"),
    ]
    manifests = json.dumps([each for each, _, _ in cases]).encode()

    def outcomes(done):
        return {
            item["name"]: (item["state"], item["findings"][0]["code"] if item["findings"] else None)
            for item in done.json["items"]
        }

    with Relay(cluster) as relay:
        forecast_result = run("check", "-f", "-", "-o", "json", source=relay, stdin=manifests)
    assert {request.method for request in relay.requests} == {"GET"}
    assert (forecast_result.code, outcomes(forecast_result)) == (
        1,
        {each["metadata"]["name"]: tuple(rest) for each, *rest in cases},
    )
    for each, _, _ in cases:
        cluster.sync(each)
    assert outcomes(run("check", "-n", namespace, "-o", "json")) == outcomes(forecast_result)


def test_a_manifest_passes_only_where_the_controller_could_be_asked(cluster, namespace, run):
    stdin = json.dumps(cluster.seal(namespace)).encode()
    assert run("check", "-f", "-", "--strict", stdin=stdin).code == 0
    done = sealboard("check", "--kubeconfig", cluster.kubeconfig, "-f", "-", "-o", "json", stdin=stdin)
    assert (done.code, done.item["state"]) == (1, "unknown")
    assert "the controller could not be asked" in done.item["text"]


@pytest.mark.usefixtures("service_proxy")
def test_the_rights_that_kubeseal_needs_are_enough_to_try_a_manifest_through_the_service_proxy(cluster, namespace):
    rules = {"sealedsecrets.bitnami.com": "list", "secrets": "list", "services/proxy": "create"}
    account = cluster.account(rules, [namespace, "kube-system"])
    manifests = [cluster.seal(namespace, "good"), cluster.seal(namespace, "bad", canaries(keys=["a"]))]
    manifests[1]["metadata"]["name"] = "renamed"
    stdin = json.dumps(manifests).encode()
    items = sealboard("check", "--kubeconfig", account.kubeconfig, "-f", "-", "-o", "json", stdin=stdin).json["items"]
    assert [(item["name"], item["state"]) for item in items] == [("renamed", "failed"), ("good", "synced")]
    assert items[0]["findings"][0]["code"] == "sealed-for-other-name"


@pytest.mark.parametrize(("verbs", "code"), [("list", 1), ("get", 1), ("watch", 0)])
def test_a_mistyped_namespace_fails_wherever_that_can_be_known(cluster, namespace, verbs, code):
    source = ("--kubeconfig", cluster.account({"sealedsecrets.bitnami.com": "list", "namespaces": verbs}).kubeconfig)
    done = sealboard("check", *source, "-n", "shoop")
    assert (done.code, ("has no namespace shoop" if code else "shoop may not exist") in done.out) == (code, True)
    empty = sealboard("check", *source, "-n", namespace)
    assert (empty.code, "may not exist" in empty.out) == (0, not code)


@pytest.mark.parametrize("count", ["secrets", "count/secrets"])
def test_a_quota_that_has_no_room_for_a_new_secret_is_foreseen(cluster, namespace, run, count):
    cluster.sync(cluster.seal(namespace, "updated"))
    for name, limit in (("roomy", "1k"), ("tight", "2")):
        cluster.apply(manifest("v1", "ResourceQuota", namespace, name, spec={"hard": {count: limit}}))
        eventually(lambda name=name: cluster.get("ResourceQuota", namespace, name)["status"].get("used"))
    manifests = [cluster.seal(namespace, name) for name in ("updated", "fits", "too-many")]

    def outcomes(*args, **options):
        items = run("check", *args, "-o", "json", **options).json["items"]
        return {item["name"]: (item["state"], [each["code"] for each in item["findings"]]) for item in items}

    stdin = json.dumps(manifests).encode()
    forecast_result = outcomes("-f", "-", stdin=stdin)
    denied = ("failed", ["write-denied", "secret-missing"])
    assert forecast_result == {"updated": ("synced", []), "fits": ("synced", []), "too-many": denied}
    account = cluster.account({"sealedsecrets.bitnami.com": "list", "secrets": "list"})
    items = run("check", "-f", "-", "-o", "json", source=account, stdin=stdin).json["items"]
    unchecked = {item["name"] for item in items for each in item["unchecked"] if each["check"] == "quota"}
    assert unchecked == {"fits", "too-many"}
    for each in manifests:
        cluster.sync(each)
    assert outcomes("-n", namespace) == forecast_result
