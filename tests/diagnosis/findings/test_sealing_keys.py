"""A sealing key that is deleted, before and after the controller restarts."""

from msgspec.structs import replace

from dashboard.diagnosis.cluster.sealing_keys import unchecked_keys
from tests.diagnosis.builders import DECRYPT, Scene, at, controller, sealed, sealing_key, secret, status, write

OLD, NEW = sealing_key(), sealing_key("key-b", created=100)


def broken(name="db", when=500):
    """Sealed at the start, and failing since `when`."""
    return [sealed(name=name, status=replace(status(DECRYPT, when=when), transitioned_at=at(when))), secret(name=name)]


def restarted_without_the_old_key(*objects):
    scene = Scene(NEW, *objects)
    assert scene.cluster_codes() == []
    assert scene.remove(OLD).cluster_codes() == ["sealing-key-missing"]
    return scene.put(controller(started=500))


def test_a_missing_key_is_lost_once_an_object_fails_for_it_and_until_that_unseals():
    scene = restarted_without_the_old_key(sealed(), secret())
    scene.cluster(now=501)
    assert scene.cluster_verdict.memory.keys_untried

    [found] = scene.put(*broken()).cluster()
    assert (found.code, found.severity, found.confidence) == ("sealing-key-lost", "error", "certain")
    assert "key-a" in found.evidence[1]
    assert found.remedy.index("Restore") < found.remedy.index("seal each")

    assert scene.put(OLD).cluster_codes() == ["sealing-key-lost"]
    assert scene.put(controller(started=900), sealed()).cluster_codes() == []


def test_a_retired_key_is_not_blamed_for_what_failed_before_or_was_sealed_afterwards():
    scene = restarted_without_the_old_key(sealed(DECRYPT))
    assert scene.cluster_codes() == []
    assert scene.put(sealed(DECRYPT, name="later", when=900, created_at=at(900))).cluster_codes() == []
    assert not scene.cluster_verdict.memory.keys_untried


def test_a_diagnosis_without_memory_finds_a_lost_key_where_several_objects_older_than_every_key_fail():
    installed = [controller(started=500), NEW]
    [found] = Scene(*broken("a"), *broken("b"), controllers=installed).cluster()
    assert (found.code, found.confidence) == ("sealing-key-lost", "likely")
    assert Scene(*broken("a"), controllers=installed).cluster_codes() == []
    assert Scene(*broken("a"), *broken("b")).cluster_codes() == []


def test_a_diagnosis_without_memory_finds_a_missing_key_where_a_synced_object_is_older_than_every_key():
    assert Scene(sealed(), secret(), controllers=[controller(), NEW]).cluster_codes() == ["sealing-key-missing"]


def test_a_key_restored_from_a_backup_is_older_than_its_secret():
    by_hand = sealing_key(created=100, manager="kubectl-create")
    with_its_fields = replace(NEW, managed_fields=(write("controller", -990, ["tls.key"]),))
    for key in (by_hand, with_its_fields):
        assert Scene(sealed(), secret(), controllers=[controller(), key]).cluster_codes() == []


def test_a_diagnosis_without_memory_says_what_it_cannot_tell_of_the_keys():
    assert "cannot rule out" in unchecked_keys(Scene(sealed()).cache)
    assert "were not listed" in unchecked_keys(Scene(sealed(), status_only=True).cache)
    assert unchecked_keys(Scene().cache) is None
