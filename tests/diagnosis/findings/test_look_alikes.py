"""Healthy objects that resemble a fault, and faults that resemble another."""

from dashboard.diagnosis.objects.snapshot import Cause, Failure, TemplateEntry
from dashboard.kube.controller.probing import OUT_OF_TIME, SWITCHED_OFF
from tests.diagnosis.builders import DB, DECRYPT, KEYS, Scene, at, outcome, sealed, secret, write

WIDE = {"cluster-wide": True}
BARE = {"name": "", "namespace": ""}


def test_a_template_that_kubeseal_did_not_write_says_nothing_of_the_scope():
    relabelled = (write("kubectl", 50, fields=["spec"], flags=("cluster-wide",)),)
    assert outcome(sealed(flags=WIDE, template=BARE, managed_fields=relabelled), secret()) == "synced"
    assert outcome(sealed(flags=WIDE, managed_fields=relabelled), secret()) == "synced scope-mismatch"
    assert outcome(sealed(DECRYPT, flags=WIDE, template=BARE), secret()) == "failed decrypt-failed"


def test_a_misspelt_scope_annotation_leads_the_failure_that_it_causes():
    misspelt = sealed(DECRYPT, flags={"cluster-wide": False}, template={"flags": WIDE})
    assert outcome(misspelt, secret()) == "failed annotation-misplaced scope-mismatch decrypt-failed"


def test_a_template_that_does_not_parse_has_no_missing_input():
    template = {"data": (TemplateEntry(key="url", inputs=("my",)),)}
    broken = sealed(Failure(cause=Cause.TEMPLATE, keys=("url",)), template=template)
    assert outcome(broken, secret()) == "failed template-error"


def test_keys_that_patch_mode_kept_are_no_drift_once_the_annotation_is_gone():
    def unmanaged(when):
        return secret(write("helm", when, ["token"]), keys=(*KEYS, "token"), owners=())

    assert outcome(sealed(), unmanaged(-5)) == "synced ownership-lost"
    assert outcome(sealed(), unmanaged(5)) == "drifted secret-keys-differ ownership-lost"


def test_a_creation_dated_a_second_after_the_controllers_write_is_not_a_restore():
    assert outcome(sealed(), secret(when=100, created_at=at(101))) == "synced"
    assert outcome(sealed(), secret(created_at=at(101))) == "drifted secret-edited"


def test_a_probe_that_ran_out_of_time_is_not_called_turned_off():
    def reasons(gap):
        scene = Scene(sealed(DECRYPT))
        scene.cache.set_probes(DB, gap)
        return [each.reason for each in scene.diagnose().unchecked]

    assert reasons(SWITCHED_OFF) == ["probing is turned off"]
    assert reasons(OUT_OF_TIME) == ["there was no time left to probe it; check it by name"]
