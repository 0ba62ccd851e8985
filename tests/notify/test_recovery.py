"""What is not a recovery, and alerts about a Secret that has no SealedSecret."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from msgspec.structs import replace

from dashboard.diagnosis.findings.cluster.controller import CertificateExpiring, ControllerBacklog, ControllerDown
from dashboard.diagnosis.findings.cluster.installation import CrdOutdated
from dashboard.diagnosis.findings.cluster.sealing_keys import SealingKeyMissing
from dashboard.models import Cluster, Silence
from dashboard.polling.storage.rows import as_json
from tests.support.sealboard.alerting import placed, poll
from tests.support.sealboard.stored import recorded_objects, store_objects

ABSENT = "required-secret-absent"
HOUR = {"seconds": 3600, "step": 300}


def prune(*names):
    """Two workloads' SealedSecrets, of which these are gone with their Secrets."""
    system = [each for each in recorded_objects("healthy") if each["metadata"].get("namespace") == "kube-system"]
    objects = [*system, *placed("healthy", "other")]
    for namespace in ("shop", "bank"):
        gone = ("SealedSecret", "Secret", "Event") if namespace in names else ()
        objects += [each for each in placed("healthy-consumer", namespace) if each["kind"] not in gone]
    return store_objects(objects)


def report(*findings, ready=True):
    verdict = Cluster.objects.get().verdict
    [controller] = verdict.controllers
    verdict = replace(verdict, findings=findings, controllers=(replace(controller, ready=ready),))
    Cluster.objects.update(verdict_json=as_json(verdict), revision=F("revision") + 1)


@pytest.fixture
def controller(alerts):
    return poll({"shop/db": "healthy"}).verdict.controllers[0].summary()


def test_each_pruned_secret_is_announced_and_recovers_by_itself(alerts):
    prune()
    assert alerts.announced() == []
    prune("shop")
    [request] = alerts.run(**HOUR)
    assert request.json["groups"][0]["code"] == ABSENT
    assert "SealedSecret shop/db was deleted" in request.json["text"]
    assert "Deployment" in request.json["text"]
    prune("bank")
    assert alerts.announced() == [[("firing", "bank/db"), ("recovered", "shop/db")]]


def test_a_teams_route_and_silence_go_by_the_secrets_namespace(alerts):
    alerts.configure({"all": {}, "bank": {"namespaces": ["bank"], "cluster_findings": False}})
    cluster = prune()
    Silence.objects.create(cluster=cluster, namespace="shop", until=timezone.now() + timedelta(seconds=600))
    prune("shop", "bank")
    requests = alerts.run(62)
    assert {request.path for request in requests} == {"/all", "/bank"}
    assert not any(b"shop" in request.body for request in requests)
    assert alerts.announced(**HOUR) == [[("firing", "shop/db")]]


def test_a_pod_with_the_old_value_puts_off_the_recovery(alerts):
    poll({"shop/db": "value-edited"})
    alerts.run(62)
    poll({"shop/db": "pod-has-old-value"})
    [request] = alerts.run(**HOUR)
    assert (request.json["counts"], request.json["groups"][0]["code"]) == ({"firing": 1}, "consumer-stale")
    assert "recovered" not in request.json["text"]


@pytest.mark.parametrize("finding", [ControllerBacklog, SealingKeyMissing])
def test_what_a_controller_that_is_down_no_longer_shows_has_not_ended(alerts, controller, finding):
    report(finding(controller=controller))
    alerts.run(**HOUR)
    report(ControllerDown(controller=controller), ready=False)
    assert alerts.announced(**HOUR) == [[("firing", "controller-down")]]


def test_any_finding_that_gives_way_to_an_error_recovers_only_with_it(alerts, controller):
    report(CrdOutdated(has_status=False))
    alerts.run(**HOUR)
    report(ControllerDown(controller=controller), ready=False)
    assert alerts.announced(**HOUR) == [[("firing", "controller-down")]]
    report()
    announced = {group for message in alerts.announced(**HOUR) for group in message}
    assert announced == {("recovered", "controller-down"), ("recovered", "crd-outdated")}


def test_an_older_error_does_not_put_off_a_recovery(alerts, controller):
    expiring = CertificateExpiring(controller=controller, not_after=timezone.now())
    report(expiring, CrdOutdated(has_status=False))
    alerts.run(**HOUR)
    report(expiring)
    assert alerts.announced() == [[("recovered", "crd-outdated")]]
