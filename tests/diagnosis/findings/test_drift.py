import pytest
from msgspec.structs import replace

from dashboard.diagnosis.objects.snapshot import ManagedFieldsEntry
from tests.diagnosis.builders import (
    KEYS,
    Scene,
    at,
    deployment,
    env,
    event,
    item,
    outcome,
    sealed,
    secret,
    with_writes,
    write,
)

PATCH = {"flags": {"patch": True}, "owners": ()}


def stamped(template, found):
    return Scene(sealed(generation=3, template={"stamps": template}), secret(stamps=found))


def test_a_deleted_secret_is_drift():
    scene = Scene(sealed())
    assert scene.outcome() == "drifted secret-missing"
    assert scene.report.findings[0].action == "resync"


@pytest.mark.parametrize(
    ("template", "found", "expected"),
    [
        ({"v": "3"}, {"v": "2"}, "drifted stamp-drift"),
        ({"v": "3"}, {}, "drifted stamp-drift"),
        ({"v": "1"}, {"v": "1"}, "synced"),
        ({}, {"v": "1"}, "synced"),
    ],
)
def test_drift_is_the_templates_stamp_against_the_secrets(template, found, expected):
    assert stamped(template, found).outcome() == expected


def test_an_edit_says_who_wrote_which_key_and_when():
    found = Scene(sealed(), secret(write("kubectl-edit", 50, ["password"]))).finding("secret-edited")
    assert found.confidence == "likely"
    assert found.summary.startswith("kubectl-edit wrote password in Secret shop/db")
    assert "restart will revert" in found.summary
    assert "00:00:50" in found.evidence[1]


def test_an_edit_in_the_second_of_the_unseal_counts_only_if_the_controller_made_the_secret():
    assert outcome(sealed(), secret(write("kubectl-edit", 0, ["password"]))) == "drifted secret-edited"
    adopted = (write("helm", 0, KEYS, ["type"], made_data=True), write("controller", 0, fields=["ownerReferences"]))
    assert outcome(sealed(), secret(managed_fields=adopted)) == "synced"


def test_an_applied_string_data_key_is_an_edit():
    assert outcome(sealed(), secret(write("flux", 50, string_keys=("password",)))) == "drifted secret-edited"


def test_a_write_that_a_later_unseal_confirmed_stays_cleared_after_the_event_expires():
    restart = event(when=60)
    scene = Scene(sealed(), secret(write("velero", 50, KEYS)), restart)
    assert scene.outcome() == "synced"
    assert scene.remove(restart).outcome() == "synced"


def test_a_resync_clears_an_edit_of_its_own_second():
    stamps = {"sealboard/generation": "2"}
    writes = (*sealed(generation=2, when=50).managed_fields, write("sealboard", 50, fields=["spec"]))
    resynced = sealed(generation=2, when=50, template={"stamps": stamps}, managed_fields=writes)
    applied = write("flux", 50, string_keys=("password",))
    assert outcome(resynced, secret(applied, when=50, stamps=stamps)) == "synced"


@pytest.mark.parametrize("manager", ["sealboard", "kubectl-label", "reflector"])
def test_a_write_to_metadata_alone_is_no_edit(manager):
    assert outcome(sealed(), secret(write(manager, 50, fields=["annotations", "labels"]))) == "synced"


def test_the_entry_that_restarts_tracking_is_no_edit():
    assert outcome(sealed(), secret(write("before-first-apply", 50, KEYS))) == "synced"


def test_reset_managed_fields_are_unchecked_and_not_drift():
    scene = Scene(sealed(), replace(secret(managed_fields=None), keys=None))
    assert scene.outcome() == "synced"
    assert scene.unchecked() == ["edits", "keys"]


def test_a_replacement_shows_even_without_managed_fields():
    replaced = secret(managed_fields=None, owners=(), created_at=at(50))
    assert outcome(sealed(), replaced) == "drifted secret-edited ownership-lost"


def test_a_key_that_was_removed_or_added_is_named():
    scene = Scene(sealed(), secret(keys=("extra", "username")))
    assert scene.outcome() == "drifted secret-keys-differ"
    assert "lacks password, and has extra" in scene.report.findings[0].summary


@pytest.mark.parametrize(("count", "words"), [(1, "lacks 1 key"), (4, "has 2 keys")])
def test_the_count_tells_of_keys_whose_names_are_unknown(count, words):
    nameless = replace(secret(managed_fields=None), keys=None, key_count=count)
    assert words in Scene(sealed(), nameless).finding("secret-keys-differ").summary


def test_a_key_that_managed_fields_miss_is_not_called_missing():
    assert outcome(sealed(), secret(keys=("username",), key_count=2)) == "synced"


def test_a_removed_key_is_missing_though_string_data_still_lists_it():
    stale_entry = ManagedFieldsEntry(manager="flux", time=at(-5), string_keys=("password",))
    assert outcome(sealed(), secret(stale_entry, keys=("username",))) == "drifted secret-keys-differ"


def test_patch_mode_shares_the_secret_with_other_keys():
    shared = secret(write("argocd", 50, ["extra"]), keys=(*KEYS, "extra"), **PATCH)
    assert outcome(sealed(), shared) == "synced"
    assert outcome(sealed(), secret(keys=("username",), **PATCH)) == "drifted secret-keys-differ"


def test_patch_mode_leaves_a_dropped_key_behind():
    assert outcome(sealed(items=(item("username"),)), secret(**PATCH)) == "synced key-left-behind"


def test_the_token_controller_may_fill_a_service_account_token():
    kind, added = "kubernetes.io/service-account-token", ("ca.crt", "namespace", "token")
    filled = secret(write("kube-controller-manager", 5, added), keys=(*KEYS, *added), type=kind)
    assert outcome(sealed(template={"type": kind}), filled) == "synced"
    assert outcome(sealed(), replace(filled, type="Opaque")) == "drifted secret-keys-differ"


def test_the_keys_of_the_deprecated_blob_cannot_be_compared():
    assert outcome(sealed(items=(), deprecated_data=True), secret()) == "synced"


def test_applying_an_equal_value_shares_the_key_and_is_no_edit():
    shared = with_writes(secret(), write("flux", 50, KEYS))
    assert outcome(sealed(), shared, *deployment(env())) == "synced"


def test_a_backup_put_back_with_its_old_managed_fields_is_an_edit():
    assert outcome(sealed(generation=2, when=100), secret(created_at=at(200))) == "drifted secret-edited"
    assert outcome(sealed(generation=2, when=100), secret(when=200, created_at=at(200))) == "synced"
