"""Pods that took a hand edit's value, or that keep an immutable Secret which was replaced."""

import pytest
from msgspec.structs import replace

from dashboard.diagnosis.objects.workloads import Container
from tests.diagnosis.builders import (
    DECRYPT,
    Scene,
    at,
    env,
    item,
    outcome,
    pod,
    sealed,
    secret,
    status,
    with_writes,
    write,
)

STALE = "synced consumer-stale"
EDITED = secret(write("kubectl-patch", 50, ["password"], ["data"]))
VOLUME = env(via="volume", container="", keys=())


def resynced(mark="", generation=2, asked=200, done=200):
    stamps = {"sealboard/generation": str(generation)}
    answer = status(when=done, generation=generation)
    manifest = sealed(generation=generation, status=answer, template={"stamps": stamps, "repaired": mark})
    return with_writes(manifest, write("sealboard", asked, fields=["spec"])), secret(when=done, stamps=stamps)


def played(*steps):
    scene = Scene()
    for objects in steps:
        scene.put(*objects).diagnose()
    return scene


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("consumer", "expected"),
    [
        (pod(env(), started=60), STALE),
        (pod(env(), started=10), "synced"),
        (pod(env(), started=201), "synced"),
        (pod(env("username"), started=60), "synced"),
    ],
)
def test_the_server_blames_only_a_pod_that_took_the_edited_key_while_it_was_edited(order, consumer, expected):
    scene = played([sealed(), secret()], [EDITED, consumer])
    for obj in resynced("2")[::order]:
        assert scene.put(obj).outcome() != "synced" or expected == "synced"
    assert scene.outcome() == expected


@pytest.mark.parametrize("edit", [EDITED, secret(keys=("username",))])
def test_a_restart_of_the_controller_reverts_an_edit_or_a_removal_too(edit):
    scene = played([sealed(), secret()], [edit, pod(env(via="envFrom", keys=()), started=650)])
    assert scene.put(secret(when=700)).outcome() == STALE


def test_a_hotfix_of_a_failed_object_is_remembered():
    scene = played([sealed(), secret()], [sealed(DECRYPT, generation=2, when=20)], [EDITED, pod(env(), started=60)])
    assert scene.put(sealed(generation=3, when=200), secret(when=200)).outcome() == STALE


def test_a_pod_from_before_the_edit_is_stale_if_the_sealed_value_changed_too():
    scene = played([sealed(), secret()], [EDITED, pod(env(), started=10)])
    resealed = sealed(generation=2, when=200, items=(item("password", "2"), item("username")))
    assert scene.put(resealed, secret(when=200)).outcome() == STALE


def test_an_edit_that_began_unwatched_may_be_older_than_its_time():
    scene = played([sealed(), secret(resource_version="5")], [replace(EDITED, resource_version="9")])
    manifest, repaired = resynced()
    assert scene.put(manifest, replace(repaired, resource_version="12"), pod(env(), started=10)).outcome() == STALE


@pytest.mark.parametrize(
    ("after", "expected"), [(resynced("2"), STALE), ((sealed(), secret(when=200)), STALE), (resynced(), "synced")]
)
def test_a_repair_while_the_server_was_away_counts(after, expected):
    scene = played([sealed(), secret(resource_version="5")])
    assert scene.put(after[0], replace(after[1], resource_version="9"), pod(env(), started=60)).outcome() == expected


@pytest.mark.parametrize(
    ("objects", "started", "expected"),
    [
        (resynced("2"), 60, STALE),
        (resynced("2"), 201, "synced"),
        (resynced("2", done=300), 250, STALE),
        (resynced(at(100).isoformat(), generation=3), 60, STALE),
        (resynced(at(100).isoformat(), generation=3), 150, "synced"),
        (resynced(at(900).isoformat(), generation=3), 60, "synced"),
        (resynced("2026-03-01T00:01:40", generation=3), 60, "synced"),
        (resynced("yes"), 60, "synced"),
    ],
)
def test_a_diagnosis_without_memory_goes_by_the_repair_mark(objects, started, expected):
    assert outcome(*objects, pod(env(), started=started)) == expected


def replaced(immutable):
    items = (item("password", "2"), item("username"))
    manifest = sealed(generation=2, when=100, items=items, template={"immutable": immutable})
    return manifest, secret(when=100, created_at=at(100), uid="second", immutable=immutable)


@pytest.mark.parametrize("now_immutable", [True, False])
@pytest.mark.parametrize(("was_immutable", "expected"), [(True, STALE), (False, "synced")])
def test_a_volume_is_stale_if_the_secret_that_it_mounted_was_immutable(was_immutable, now_immutable, expected):
    scene = played([sealed(), secret(immutable=was_immutable), pod(VOLUME, mounted_at=at(1))])
    scene.remove(secret()).diagnose()
    assert scene.put(*replaced(now_immutable)).outcome() == expected


def test_a_diagnosis_without_memory_takes_the_earlier_secret_to_be_like_this_one():
    mounting = pod(VOLUME, mounted_at=at(1))
    assert "new name" in Scene(*replaced(True), mounting).finding("consumer-stale").remedy
    assert outcome(*replaced(False), mounting) == "synced"
    assert outcome(*replaced(True), pod(VOLUME, mounted_at=at(101))) == "synced"


def test_a_container_that_restarts_in_its_pod_gets_the_replaced_immutable_secret_again():
    assert outcome(*replaced(True), pod(env(), started=150, mounted_at=at(1))) == STALE


def test_an_immutable_secret_made_again_with_the_same_values_makes_nobody_stale():
    scene = played([sealed(), secret(immutable=True), pod(VOLUME, mounted_at=at(1))])
    assert scene.put(secret(when=100, created_at=at(100), uid="second", immutable=True)).outcome() == "synced"


@pytest.mark.parametrize(("pod_came", "expected"), [(-5, "synced"), (-3600, STALE)])
def test_a_restarted_pod_that_came_with_the_sealed_secret_had_only_waited_for_it(pod_came, expected):
    restarted = (Container(name="app", started_at=at(300), restarts=2),)
    mounting = replace(pod(VOLUME, mounted_at=at(pod_came)), containers=restarted)
    assert outcome(sealed(), secret(immutable=True), mounting) == expected
