"""What a change makes the cache diagnose again."""

from random import Random

import pytest
from msgspec.structs import replace

from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.cluster.fleet import NO_FLEET
from dashboard.diagnosis.diagnose import diagnose
from dashboard.diagnosis.objects.delivery import APPLICATION, ArgoApplication
from dashboard.diagnosis.objects.kinds import CRD, CRD_NAME, NAMESPACE, POD, SERVICE_ACCOUNT
from dashboard.diagnosis.objects.snapshot import EVENT, SEALED_SECRET, SECRET, NamespacedName, TrackingMetadata
from dashboard.diagnosis.objects.workloads import Consumer, CrdSnapshot, OperatorSecretRef, SecretUse
from tests.diagnosis.builders import (
    DB,
    DECRYPT,
    Scene,
    at,
    common,
    controller,
    deployment,
    env,
    event,
    operator_object,
    pod,
    ref,
    sealed,
    sealing_key,
    secret,
    thing,
    workload,
)


def test_churn_that_matters_to_no_verdict_touches_nothing():
    top, _, running = deployment(env())
    cache = Scene(sealed(), secret(), *deployment(env())).cache
    assert cache.put(replace(running, resource_version="2")) == set()
    assert cache.put(replace(top, ready_replicas=3)) == set()
    assert cache.put(secret(name="unrelated")) == set()
    assert cache.replace(SECRET, None, list(cache.objects(SECRET))) == set()
    assert cache.get(POD, running.key).resource_version == "2"


def test_a_change_touches_only_the_objects_that_it_concerns():
    cache = Scene(sealed(), sealed(name="other")).cache
    assert cache.put(pod(env())) == cache.put(event()) == cache.put(secret()) == {DB}


def test_a_complete_list_removes_what_it_lacks_and_a_gap_removes_no_sealed_secret():
    cache = Scene(sealed(), sealed(namespace="other")).cache
    cache.set_gap(SEALED_SECRET, None, Gap(reason="error"))
    assert len(cache.sealed_keys()) == 2
    assert cache.replace(SEALED_SECRET, "shop", []) == {DB}
    assert cache.sealed_keys() == [NamespacedName("other", "db")]


OWNER = thing("A.example.io", "a")
OBJECTS = [
    sealed(),
    sealed(DECRYPT, marks=(TrackingMetadata(tool="argocd", name="store"),)),
    sealed(status=None),
    sealed(name="mail"),
    sealed(name="mail", status=None),
    sealed(DECRYPT, name="mail", manager="unsealer"),
    secret(),
    secret(when=50, owners=(ref(OWNER),)),
    secret(name="mail"),
    OWNER,
    event(),
    event(DECRYPT, when=50),
    event(name="mail.1", subject_name="mail", subject_uid=""),
    *deployment(env()),
    workload(service_account="ci"),
    Consumer(**common(SERVICE_ACCOUNT, "ci"), uses=(SecretUse(secret="db", via="imagePullSecrets"),)),
    operator_object(OperatorSecretRef(secret="db", relation="creates")),
    controller(),
    controller("0.15.0", ready=0),
    controller(all_namespaces="false"),
    sealing_key("restored", 5, "kubectl"),
    ArgoApplication(**common(APPLICATION, "store", "argocd")),
    CrdSnapshot(kind=CRD, name=CRD_NAME, has_status=False),
    replace(thing(NAMESPACE, "shop", ""), deleted_at=at(1)),
]
KINDS = [SECRET, EVENT, POD, controller().kind, SEALED_SECRET]


def any_change(random):
    obj, kind, place = random.choice(OBJECTS), random.choice(KINDS), random.choice([None, "shop", "kube-system"])
    changes = [
        ("put", obj),
        ("remove", obj.kind, obj.key),
        ("set_gap", kind, place, Gap(reason="denied")),
        ("replace", kind, place, ()),
    ]
    return random.choices(changes, weights=[8, 2, 1, 1])[0]


@pytest.mark.parametrize("seed", range(10))
def test_every_verdict_that_a_change_alters_is_reported(seed):
    random, cache = Random(seed), Scene(sealed(DECRYPT), sealed(name="mail")).cache

    def verdicts():
        return {key: diagnose(cache, key, NO_FLEET, None, at(600)) for key in cache.sealed_keys()}

    before = verdicts()
    for _ in range(600):
        method, *arguments = any_change(random)
        touched = getattr(cache, method)(*arguments)
        after = verdicts()
        assert touched >= {key for key in {*before, *after} if before.get(key) != after.get(key)}, (method, arguments)
        before = after
