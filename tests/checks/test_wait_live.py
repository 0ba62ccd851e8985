"""`sealboard wait` against a real API server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.kubernetes.manifests import MANAGED, canaries, env_from_key, secret
from tests.support.kubernetes.relay import HANG, Relay, Reply
from tests.support.sealboard.commands import sealboard
from tests.support.waiting import eventually

OWN_NAMESPACE = dict.fromkeys(("sealedsecrets.bitnami.com", "secrets", "events"), "list")


def wait(source, *args, manifest=None, timeout="30s"):
    given = ["-f", "-"] if manifest else []
    stdin = json.dumps(manifest).encode()
    return sealboard("wait", "--kubeconfig", source.kubeconfig, "--timeout", timeout, *given, *args, stdin=stdin)


def direct_reads(relay):
    return sum(request.plural == "sealedsecrets" for request in relay.requests)


def once_it_is_waiting(relay, step):
    """Runs `step` in the background when the wait has looked a few times."""
    return ThreadPoolExecutor(1).submit(lambda: eventually(lambda: direct_reads(relay) > 3) and step())


@pytest.mark.parametrize("flags", [[], ["--update-status=false"]], ids=["status", "no status"])
def test_a_wait_right_after_an_apply_never_takes_an_earlier_generation(cluster, namespace, flags):
    if flags:
        cluster.controller.restart(*flags)
    manifests = [cluster.seal(namespace, values=canaries(version)) for version in range(8)]
    for version, manifest in enumerate(manifests):
        cluster.apply(manifest)
        done = wait(cluster, manifest=manifest) if version % 2 else wait(cluster, f"{namespace}/db")
        assert (done.code, cluster.values(namespace)) == (0, canaries(version)), done.out


@pytest.mark.parametrize("flags", [[], ["--update-status=false"]], ids=["status", "no status"])
def test_an_update_that_nobody_handles_times_out_and_says_what_it_waited_for(cluster, namespace, flags):
    if flags:
        cluster.controller.restart(*flags)
    first, second, third = (cluster.seal(namespace, values=canaries(version)) for version in range(3))
    cluster.sync(first)
    cluster.sync(second)
    cluster.controller.stop()
    cluster.apply(third)
    done = wait(cluster, manifest=third, timeout="0.5s")
    assert (done.code, "waiting for the controller to handle generation 3" in done.out) == (3, True)


def test_it_waits_for_an_object_that_does_not_exist_yet(cluster, namespace):
    manifest = cluster.seal(namespace)
    with Relay(cluster) as relay:
        once_it_is_waiting(relay, lambda: cluster.apply(manifest))
        done = wait(relay, manifest=manifest)
    assert done.code == 0
    assert done.err.splitlines()[0] == f"{namespace}/db on dev: waiting for the SealedSecret to be created"
    assert {request.method for request in relay.requests} == {"GET"}


def test_a_manifest_is_waited_for_until_the_cluster_holds_its_whole_spec(cluster, namespace):
    held = cluster.seal(namespace, labels={"tier": "a"})
    cluster.sync(held)
    wanted = json.loads(json.dumps(held))
    del wanted["spec"]["encryptedData"]["username"]
    wanted["spec"]["template"]["metadata"]["labels"]["tier"] = "b"
    done = wait(cluster, "-o", "json", manifest=wanted, timeout="0")
    assert (done.code, done.item["state"], done.json["outcome"]) == (3, None, "waiting")
    assert done.item["reason"].endswith("encryptedData[username] and template.metadata.labels[tier]")
    cluster.apply(wanted)
    assert wait(cluster, manifest=wanted).code == 0


def test_what_sealboard_added_to_the_template_is_no_difference(cluster, namespace):
    manifest = cluster.seal(namespace)
    cluster.sync(manifest)
    added = {"spec": {"template": {"metadata": {"annotations": MANAGED | {"sealboard/generation": "2"}}}}}
    cluster.patch("SealedSecret", namespace, "db", added, manager="sealboard")
    assert wait(cluster, manifest=manifest).code == 0


def test_a_failure_of_that_version_ends_the_wait_with_its_diagnosis(cluster, namespace):
    cluster.create(secret(namespace, "db", canaries()))
    manifest = cluster.seal(namespace)
    cluster.apply(manifest)
    done = wait(cluster, f"{namespace}/db", f"{namespace}/never", timeout="10m")
    assert (done.code, "secret-preexisting" in done.out) == (1, True)


def test_a_failure_of_another_version_does_not_end_it(cluster, namespace):
    good = cluster.seal(namespace)
    cluster.sync(good | {"spec": cluster.seal(namespace, "other")["spec"]})
    with Relay(cluster) as relay:
        once_it_is_waiting(relay, lambda: cluster.apply(good))
        assert wait(relay, manifest=good).code == 0


def test_a_secret_edited_by_hand_is_no_success(cluster, namespace):
    cluster.sync(cluster.seal(namespace))
    cluster.patch("Secret", namespace, "db", {"data": {"password": None}})
    done = wait(cluster, f"{namespace}/db", "-o", "json")
    assert (done.code, done.item["state"]) == (1, "drifted")


def test_a_secret_with_wrong_content_is_no_success_and_a_consumers_fault_does_not_count(cluster, namespace):
    cluster.sync(cluster.seal(namespace, "url", template={"data": {"url": "postgres://{{ .pasword }}@db"}}))
    done = wait(cluster, f"{namespace}/url")
    assert "<no value>" in cluster.values(namespace, "url")["url"]
    assert (done.code, "template-input-missing" in done.out) == (1, True)

    cluster.sync(cluster.seal(namespace))
    cluster.deploy(namespace, "shop", env=env_from_key("db", "not-sealed"))
    done = wait(cluster, f"{namespace}/db")
    assert (done.code, "consumer-key-missing" in done.out) == (0, True)


def test_with_several_clusters_in_the_settings_it_waits_in_the_current_context(cluster, namespace, monkeypatch):
    manifest = cluster.seal(namespace)
    cluster.apply(manifest)
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    with Relay(cluster) as other:
        tables = {"dev": {"context": cluster.name}, "other": {"kubeconfig": str(other.kubeconfig)}}
        done = sealboard("wait", "-f", "-", "-o", "json", stdin=json.dumps(manifest).encode(), clusters=tables)
    assert (done.code, done.item["cluster"], other.requests) == (0, "dev", [])


def test_one_namespaces_rights_are_enough_and_without_secrets_it_says_that_it_cannot_know(cluster, namespace):
    manifest = cluster.seal(namespace)
    cluster.apply(manifest)
    account = cluster.account(OWN_NAMESPACE, namespaces=[namespace])
    assert wait(account, manifest=manifest).code == 0
    account.grant({"sealedsecrets.bitnami.com": "list"})
    done = wait(account, manifest=manifest)
    assert (done.code, "cannot know" in done.out, "--status-only" in done.out) == (1, True, True)
    done = wait(account, "--status-only", manifest=manifest)
    assert (done.code, "its Secret was not checked" in done.out) == (0, True)
    account.revoke()
    assert wait(account, manifest=manifest).code == 2


def test_a_stamp_proves_the_version_where_there_is_neither_status_nor_event(cluster, namespace):
    cluster.controller.restart(version="0.15.0")
    cluster.sync(cluster.seal(namespace))
    update = json.dumps(cluster.seal(namespace, values=canaries(2))).encode()
    stamped = sealboard("stamp", "-", stdin=update).json
    account = cluster.account({"sealedsecrets.bitnami.com": "list", "secrets": "list"}, namespaces=[namespace])
    cluster.apply(stamped)
    assert (wait(account, manifest=stamped).code, cluster.values(namespace)) == (0, canaries(2))


def test_a_manifest_without_a_namespace_is_looked_for_where_kubectl_puts_it(cluster, namespace):
    manifest = cluster.seal(namespace)
    cluster.apply(manifest)
    del manifest["metadata"]["namespace"]
    assert wait(cluster, "-n", namespace, manifest=manifest).code == 0
    assert "default/db on dev" in wait(cluster, manifest=manifest, timeout="0").out


def test_an_outage_in_the_middle_is_waited_out(cluster, namespace):
    manifest = cluster.seal(namespace)

    def outage():
        relay.fault, before = lambda request: Reply(503), direct_reads(relay)
        cluster.apply(manifest)
        eventually(lambda: direct_reads(relay) > before + 1)
        relay.fault = lambda request: None

    with Relay(cluster) as relay:
        once_it_is_waiting(relay, outage)
        done = wait(relay, manifest=manifest)
    assert (done.code, "HTTP 503" in done.err) == (0, True)


def test_a_cluster_that_hangs_does_not_outlast_the_time_out(cluster, namespace):
    with Relay(cluster) as relay:
        relay.fault = lambda request: HANG if direct_reads(relay) > 2 else None
        done = sealboard(
            "wait", "--kubeconfig", relay.kubeconfig, f"{namespace}/db", "--timeout=2s", intervals={"request": 600}
        )
    assert done.code == 3
