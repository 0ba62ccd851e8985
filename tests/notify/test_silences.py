from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404
from django.utils import timezone

from dashboard.models import AuditEntry, SealedSecret, Silence
from dashboard.notify import silences
from tests.support.sealboard.alerting import placed, poll
from tests.support.sealboard.principals import principal
from tests.support.sealboard.stored import make_stale, store_objects

FAILED, HEALTHY = {"shop/db": "foreign-key"}, {"shop/db": "healthy"}
FIRING = [[("firing", "shop/db")]]
OPERATOR = principal("operator")


def silence(who=OPERATOR, **fields):
    defaults = {"cluster": "prod", "reason": "migrating", "until": timezone.now() + timedelta(minutes=30)}
    return silences.create(who, **defaults | fields)


def audited():
    return list(AuditEntry.objects.order_by("pk").values_list("event", "outcome"))


@pytest.mark.parametrize(
    ("matcher", "holds"),
    [
        ({}, True),
        ({"namespace": "sh*", "name": "db"}, True),
        ({"finding": "decrypt-failed"}, True),
        ({"namespace": "bank"}, False),
        ({"name": "d"}, False),
        ({"finding": "secret-edited"}, False),
        ({"cluster": "dev"}, False),
    ],
)
def test_a_silence_holds_back_what_it_matches_and_changes_no_state(alerts, matcher, holds):
    poll(HEALTHY, cluster="dev")
    poll(FAILED)
    made = silence(**matcher)
    assert alerts.announced() == ([] if holds else FIRING)
    row = SealedSecret.objects.get(cluster__slug="prod")
    assert row.state == "failed"
    assert silences.covering(OPERATOR, row) == ([made] if holds else [])


def with_workloads(recording, workloads_of):
    """One recording's SealedSecret and Secret, beside another's Pods and Deployments."""
    workloads = [each for each in placed(workloads_of) if each["kind"] in ("Pod", "ReplicaSet", "Deployment")]
    store_objects(placed(recording) + workloads)
    return {finding.code for finding in SealedSecret.objects.get().verdict.findings}


def codes_announced(alerts):
    groups = [group for request in alerts.run(62) for group in request.json["groups"]]
    return [[finding["code"] for finding in group["findings"]] for group in groups]


def test_a_silenced_finding_does_not_hide_a_failure_beside_it_and_is_told_when_the_silence_ends(alerts):
    poll({"shop/db": "consumer-wants-other-key"})
    made = silence(finding="consumer-key-missing")
    assert alerts.announced(620) == []
    assert with_workloads("foreign-key", "consumer-wants-other-key") == {"decrypt-failed", "consumer-key-missing"}
    assert alerts.announced(0) == []
    assert codes_announced(alerts) == [["decrypt-failed"]]
    assert alerts.announced(310) == []
    silences.end(OPERATOR, made.pk)
    assert codes_announced(alerts) == [["consumer-key-missing", "decrypt-failed"]]


def test_a_silenced_failure_does_not_repeat_what_was_told(alerts):
    poll({"shop/db": "consumer-wants-other-key"})
    assert alerts.announced() == FIRING
    silence(finding="decrypt-failed")
    with_workloads("foreign-key", "consumer-wants-other-key")
    assert alerts.announced() == []


def test_with_stale_pods_silenced_a_failure_and_its_recovery_are_both_told(alerts):
    poll({"shop/db": "pod-has-old-value"})
    silence(finding="consumer-stale")
    objects = placed("pod-has-old-value")
    [sealed] = [each for each in objects if each["kind"] == "SealedSecret"]
    [failed] = [each for each in placed("foreign-key") if each["kind"] == "SealedSecret"]
    sealed["status"]["conditions"] = failed["status"]["conditions"]
    store_objects([each for each in objects if each["kind"] != "Event"])
    assert "consumer-stale" in {finding.code for finding in SealedSecret.objects.get().verdict.findings}
    assert codes_announced(alerts) == [["decrypt-failed"]]
    poll({"shop/db": "pod-has-old-value"})
    assert alerts.announced() == [[("recovered", "shop/db")]]


@pytest.mark.parametrize(
    ("recording", "finding", "announced"),
    [
        ("item-copied", "item-copied", []),
        ("item-copied", "decrypt-failed", []),
        ("quota", "write-denied", []),
        ("secret-replaced", "secret-edited", []),
        ("never-processed", "generation-not-observed", []),
        ("quota", "secret-missing", [["write-denied"]]),
        ("secret-replaced", "ownership-lost", [["secret-edited"]]),
        ("template-error-quotes-value", "template-error", [["value-exposed"]]),
        ("rabbitmq-default-user", "name-reserved", [["secret-owned-by-other"]]),
    ],
)
def test_a_silence_covers_what_follows_from_its_finding_and_nothing_else(alerts, recording, finding, announced):
    poll({"shop/db": recording})
    silence(finding=finding)
    assert codes_announced(alerts) == announced


def test_a_secret_that_is_deleted_under_a_silenced_failure_is_news(alerts):
    poll(FAILED)
    silence(finding="decrypt-failed")
    assert alerts.announced() == []
    store_objects([each for each in placed("foreign-key") if each["kind"] != "Secret"] + placed("healthy", name="api"))
    assert codes_announced(alerts) == [["secret-missing"]]


@pytest.mark.parametrize("early", [True, False])
def test_what_is_still_broken_when_a_silence_ends_is_announced_and_what_recovered_is_not(alerts, early):
    poll(FAILED | {"shop/api": "foreign-key"})
    made = silence()
    assert alerts.announced() == []
    poll(FAILED | {"shop/api": "healthy"})
    assert alerts.announced() == []
    if early:
        silences.end(OPERATOR, made.pk)
    assert alerts.announced(0 if early else 3600, step=600) == FIRING


def test_the_recovery_of_an_announced_fault_passes_a_silence(alerts):
    poll(FAILED)
    assert alerts.announced() == FIRING
    silence()
    poll(HEALTHY)
    assert alerts.announced() == [[("recovered", "shop/db")]]


def test_a_silenced_finding_may_flap_unheard(alerts):
    poll(HEALTHY)
    silence(finding="decrypt-failed")
    for objects in [FAILED, HEALTHY] * 4:
        poll(objects)
        alerts.run(31)
    alerts.run(3600, step=300)
    assert alerts.receiver.requests == []


@pytest.mark.parametrize(
    ("matcher", "holds"),
    [({}, True), ({"finding": "cluster-unreachable"}, True), ({"namespace": "s*"}, False), ({"name": "db"}, False)],
)
def test_only_a_silence_of_the_whole_cluster_covers_the_clusters_own_findings(alerts, matcher, holds):
    make_stale(poll(HEALTHY))
    silence(**matcher)
    assert alerts.announced() == ([] if holds else [[("firing", "cluster-unreachable")]])


def test_the_most_silences_allowed_still_work(alerts):
    cluster = poll(FAILED)
    until = timezone.now() + timedelta(hours=1)
    Silence.objects.bulk_create(
        Silence(cluster=cluster, namespace=f"n{n}-*", name="d*", finding="decrypt-failed", reason="r", until=until)
        for n in range(silences.MAX_ACTIVE)
    )
    assert alerts.announced() == FIRING
    with pytest.raises(ValidationError, match="silences already"):
        silence()


@pytest.mark.parametrize(
    ("who", "namespace", "allowed"),
    [
        (principal("viewer"), "shop", False),
        (principal("operator", clusters=["dev"]), "shop", False),
        (principal("operator", namespaces=["team-*"]), "team-a", True),
        (principal("operator", namespaces=["team-*"]), "team-a*", True),
        (principal("operator", namespaces=["team-*"]), "team*", False),
        (principal("operator", namespaces=["team-*"]), "*", False),
        (principal("admin", namespaces=["team-a"]), "team-a*", False),
    ],
)
def test_a_silence_takes_the_operator_role_wherever_it_matches(db, who, namespace, allowed):
    poll(HEALTHY)
    if allowed:
        silence(who, namespace=namespace)
    else:
        with pytest.raises(PermissionDenied):
            silence(who, namespace=namespace)
    assert Silence.objects.count() == allowed
    assert audited() == [("silence.create", "succeeded" if allowed else "forbidden")]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("cluster", "nowhere"),
        ("namespace", "Shop"),
        ("name", "a\0b"),
        ("name", "x" * 300),
        ("finding", "typo"),
        ("reason", " "),
        ("reason", "a\0b"),
        ("reason", "x" * 501),
        ("until", timezone.now()),
        ("until", timezone.now() + timedelta(days=91)),
    ],
)
def test_a_bad_field_is_named(db, field, value):
    poll(HEALTHY)
    with pytest.raises(ValidationError) as error:
        silence(**{field: value})
    assert list(error.value.message_dict) == [field]
    assert audited() == [("silence.create", "refused")]


def test_a_team_sees_the_silences_that_touch_it_and_ends_only_its_own(db):
    poll(HEALTHY)
    poll(HEALTHY, cluster="dev")
    team = principal("operator", clusters=["prod"], namespaces=["shop"], name="bob")
    everything, own, foreign = (silence(namespace=namespace) for namespace in ("*", "shop", "bank"))
    silence(cluster="dev")
    assert list(silences.listed(team)) == [own, everything]
    assert [silences.may_end(team, each) for each in (own, everything)] == [True, False]
    with pytest.raises(Http404):
        silences.end(team, foreign.pk)
    with pytest.raises(PermissionDenied):
        silences.end(team, everything.pk)
    assert silences.end(team, own.pk).ended_by == silences.end(OPERATOR, own.pk).ended_by == "bob"
    assert (list(silences.listed(team)), list(silences.listed(team, ended=True))) == ([everything], [own])
    assert audited()[4:] == [("silence.end", "forbidden"), ("silence.end", "succeeded")]
