"""Secrets that something requires and nothing makes."""

import pytest
from msgspec.structs import replace

from dashboard.diagnosis.cluster.absences import unchecked_absences
from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.objects.kinds import CRON_JOB, DEPLOYMENT, INGRESS, JOB, POD
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, SECRET
from dashboard.diagnosis.objects.workloads import Consumer, OperatorSecretRef
from dashboard.diagnosis.reports.verdict_report import cluster_findings
from tests.diagnosis.builders import (
    DB,
    DECRYPT,
    Scene,
    at,
    common,
    deployment,
    env,
    event,
    foreign_secret,
    operator_object,
    pod,
    sealed,
    secret,
    workload,
)

STUCK = pod(env(), started=None, waits_for=("db",))


def absent(scene):
    return [found for found in scene.cluster() if found.code == "required-secret-absent"]


def severities(*objects, **info):
    return [found.severity for found in absent(Scene(*objects, **info))]


def pruned(*objects):
    scene = Scene(sealed(), secret(), *objects)
    assert not absent(scene)
    scene.remove(sealed(), secret()).cache.deleted[DB] = at(100)
    return scene


def test_a_pruned_sealed_secret_is_an_error_that_names_it_and_the_workload():
    [found] = absent(pruned(*deployment(env())))
    assert (found.severity, found.secret) == ("error", "shop/db")
    assert "SealedSecret shop/db was deleted" in found.summary
    assert "Deployment api" in found.summary


@pytest.mark.parametrize("via", ["env", "envFrom", "volume"])
def test_it_is_an_error_only_with_a_stuck_pod_or_a_trace_of_the_sealed_secret(via):
    job = workload(env(via=via), kind=CRON_JOB)
    assert severities(job) == ["warning"]
    assert severities(job, event()) == ["error"]
    assert severities(job, STUCK) == ["error"]


def test_it_stays_an_error_after_the_events_have_expired():
    scene = Scene(workload(env()), event())
    scene.cluster()
    assert [found.severity for found in absent(scene.remove(event()))] == ["error"]


@pytest.mark.parametrize(
    "objects",
    [
        [workload(env(optional=True)), event()],
        [workload(env(), kind=JOB, finished=True), event()],
        [workload(env()), foreign_secret()],
        [workload(env()), sealed(DECRYPT)],
        [workload(env()), operator_object(OperatorSecretRef(secret="db", relation="creates"))],
        [workload(env(via="imagePullSecrets"))],
        [Consumer(**common(INGRESS, "web"), uses=(env(via="tls"),))],
        [*deployment(env()), workload(rolling_out=True), event()],
    ],
)
def test_what_is_not_required_or_is_made_by_something_raises_nothing(objects):
    assert severities(*objects) == []


def test_a_deleted_pull_secret_or_certificate_counts():
    assert absent(pruned(workload(env(via="imagePullSecrets"))))
    assert absent(pruned(Consumer(**common(INGRESS, "web"), uses=(env(via="tls"),))))


@pytest.mark.parametrize(
    "hide",
    [
        lambda: Scene(STUCK, status_only=True),
        lambda: Scene(STUCK, secrets_field_selector="type=Opaque"),
        lambda: Scene(STUCK, secrets_field_selector="metadata.name!=db"),
        lambda: Scene(STUCK, secrets_field_selector="metadata.namespace!=shop"),
        lambda: Scene(STUCK).gap(SECRET, Gap(reason="denied"), "shop"),
        lambda: Scene(STUCK).gap(SEALED_SECRET, Gap(reason="denied"), "shop"),
    ],
)
def test_a_secret_that_may_be_hidden_is_unchecked_rather_than_absent(hide):
    scene = hide()
    assert not absent(scene)
    assert unchecked_absences(scene.cache)


def test_hiding_helms_releases_hides_nothing_that_a_pod_needs():
    scene = Scene(STUCK, secrets_field_selector="type!=helm.sh/release.v1")
    assert absent(scene)
    assert not unchecked_absences(scene.cache)


def test_only_those_who_may_see_the_namespace_are_told():
    scene = Scene(STUCK)
    scene.cluster()
    assert not cluster_findings(scene.cache.info, scene.cluster_verdict.findings, lambda _, ns: ns == "bank")


@pytest.mark.parametrize(
    ("change", "over"),
    [
        (lambda scene: scene.put(sealed(), secret()), True),
        (lambda scene: scene.put(replace(workload(), uses=(env(optional=True),))), True),
        (lambda scene: scene.put(sealed(DECRYPT)), False),
        (lambda scene: scene.gap(SECRET, Gap(reason="error")), False),
        (lambda scene: scene.gap(DEPLOYMENT, Gap(reason="denied")).gap(POD, Gap(reason="denied")), False),
    ],
)
def test_an_absence_is_over_only_when_the_secret_is_back_or_unused(change, over):
    scene = pruned(workload(env()))
    assert absent(scene)
    assert not absent(change(scene))
    assert ("shop/db" not in scene.cluster_verdict.memory.absences) == over
