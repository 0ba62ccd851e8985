"""What a change makes the view diagnose again."""

from random import Random

import pytest
from msgspec.structs import replace

from dashboard.diagnosis.cluster.fleet import NO_FLEET
from dashboard.diagnosis.cluster.view import Gap
from dashboard.diagnosis.diagnose import diagnose
from dashboard.diagnosis.objects.neighbours import (
    APPLICATION,
    CRD,
    CRD_NAME,
    NAMESPACE,
    POD,
    SERVICE_ACCOUNT,
    Application,
    Consumer,
    Definition,
    Link,
    Use,
)
from dashboard.diagnosis.objects.snapshot import EVENT, SEALED_SECRET, SECRET, Key, Mark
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
    view = Scene(sealed(), secret(), *deployment(env())).view
    assert view.put(replace(running, resource_version="2")) == set()
    assert view.put(replace(top, ready_replicas=3)) == set()
    assert view.put(secret(name="unrelated")) == set()
    assert view.replace(SECRET, None, list(view.objects(SECRET))) == set()
    assert view.get(POD, running.key).resource_version == "2"


def test_a_change_touches_only_the_objects_that_it_concerns():
    view = Scene(sealed(), sealed(name="other")).view
    assert view.put(pod(env())) == view.put(event()) == view.put(secret()) == {DB}


def test_a_complete_list_removes_what_it_lacks_and_a_gap_removes_no_sealed_secret():
    view = Scene(sealed(), sealed(namespace="other")).view
    view.set_gap(SEALED_SECRET, None, Gap(reason="error"))
    assert len(view.sealed_keys()) == 2
    assert view.replace(SEALED_SECRET, "shop", []) == {DB}
    assert view.sealed_keys() == [Key("other", "db")]


OWNER = thing("A.example.io", "a")
OBJECTS = [
    sealed(),
    sealed(DECRYPT, marks=(Mark(tool="argocd", name="store"),)),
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
    Consumer(**common(SERVICE_ACCOUNT, "ci"), uses=(Use(secret="db", via="imagePullSecrets"),)),
    operator_object(Link(secret="db", relation="creates")),
    controller(),
    controller("0.15.0", ready=0),
    controller(all_namespaces="false"),
    sealing_key("restored", 5, "kubectl"),
    Application(**common(APPLICATION, "store", "argocd")),
    Definition(kind=CRD, name=CRD_NAME, has_status=False),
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
    random, view = Random(seed), Scene(sealed(DECRYPT), sealed(name="mail")).view

    def verdicts():
        return {key: diagnose(view, key, NO_FLEET, None, at(600)) for key in view.sealed_keys()}

    before = verdicts()
    for _ in range(600):
        method, *arguments = any_change(random)
        touched = getattr(view, method)(*arguments)
        after = verdicts()
        assert touched >= {key for key in {*before, *after} if before.get(key) != after.get(key)}, (method, arguments)
        before = after
