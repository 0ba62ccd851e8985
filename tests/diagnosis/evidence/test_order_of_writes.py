"""Rare orders of writes, which the random sequences reach only now and then."""

from msgspec.structs import replace

from dashboard.diagnosis.objects.snapshot import Cause, Failure, ManagedFieldsEntry
from dashboard.diagnosis.objects.watch_history import after_watch_event
from tests.diagnosis.builders import Scene, at, event, sealed, secret, status, with_writes, write


def watched(*versions):
    """The last of the versions, as a watch that saw them all delivers it."""
    current = None
    for number, version in enumerate(versions, 1):
        current = after_watch_event(current, replace(version, resource_version=version.resource_version or str(number)))
    return current


def test_a_tool_that_wrote_status_and_made_the_secret_anew_is_not_taken_for_an_earlier_controller():
    restored = with_writes(sealed(), write("velero", 20, fields=["status"], holds_conditions=True))
    recreated = secret(manager="velero", when=30, owners=(), flags={"managed": True}, created_at=at(30))
    assert Scene(restored, recreated, event(manager="controller")).diagnose().state == "drifted"


def test_generations_of_one_spec_that_arrive_together_count_as_the_first_of_them():
    first = sealed(spec_checksum="a", resource_version="1")
    scene = Scene(watched(first), secret())
    assert scene.diagnose().state == "synced"
    later = [
        sealed(generation=number, when=50, status=status(when=50, generation=2), spec_checksum="b")
        for number in (2, 3, 4)
    ]
    assert scene.put(watched(first, *later), secret(when=50)).diagnose().state == "synced"
    changed = sealed(generation=5, when=50, status=later[0].status, spec_checksum="c")
    assert scene.put(watched(first, *later, changed)).diagnose().state == "pending"


def test_a_retry_that_succeeded_in_the_second_of_a_conflict_outranks_the_status_that_it_could_not_write():
    conflict = Failure(cause=Cause.TRANSIENT)

    def state(failed, unsealed):
        events = event(conflict, resource_version=failed), event(resource_version=unsealed)
        return Scene(sealed(conflict), secret(), *events).diagnose().state

    assert (state(failed="1", unsealed="2"), state(failed="2", unsealed="1")) == ("synced", "failed")


def test_an_old_entry_that_becomes_the_newest_does_not_take_the_place_of_a_later_edit():
    old = write("flux", 5, string_keys=("password",), applied=True)
    untimed = ManagedFieldsEntry(manager="kubectl", keys=("password",), applied=True)
    unsealed = secret(old)
    edited = secret(old, write("kubectl-client-side-apply", 100, ["password"]))
    scene = Scene(sealed(), watched(unsealed), event(when=50, manager="controller"))
    assert scene.diagnose(60).state == "synced"
    assert scene.put(watched(unsealed, edited)).diagnose(100).state == "drifted"
    migrated = secret(old, untimed)
    assert scene.put(watched(unsealed, edited, migrated, migrated)).diagnose(101).state == "drifted"
