"""Commands from plans and remedies, pasted into a shell as they are printed."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from dashboard.diagnosis.reports.verdict_report import item_report
from tests.actions.helpers import plan
from tests.actions.live import act, generation, held, play_all, row_of, succeed, watching
from tests.support.kubernetes.manifests import PATCH, PREFIX, canaries, encoded
from tests.support.scenarios import play
from tests.support.scenarios.handle import Handle
from tests.support.sealboard.polled import row_in_state
from tests.support.shell import Shell, restore_command
from tests.support.waiting import eventually

pytestmark = pytest.mark.django_db(transaction=True)

SHELLS = [name for name in ("bash", "sh", "zsh") if shutil.which(name)]
THEIRS = canaries(9, ("password", "extra"))


def remedy(handle):
    row = row_of(handle)
    return item_report(row.cluster.info, row.verdict).findings[0].remedy


def hand_made(cluster, reset=False, sealing=None, **fields):
    """A Secret that was there before its SealedSecret."""
    handle = Handle(cluster, cluster.new_namespace())
    cluster.create(handle.plain_secret(THEIRS, **fields), "kubectl-create")
    if reset:
        handle.patch_secret({"metadata": {"managedFields": [{}]}})
    cluster.sync(handle.seal(**sealing or {}))
    return handle


def becomes(handle, values):
    eventually(lambda: held(handle) == values)


def test_a_backup_is_private_lies_outside_the_checkout_and_is_restored_by_the_command_that_it_prints(cluster, tmp_path):
    handles = play_all(cluster, ["value-edited"] * len(SHELLS))
    with watching(cluster):
        printed = [(plan(row_of(handle), "resync").backup_command, remedy(handle)) for handle in handles]

    def use(executable, handle, commands):
        shell, edited, (backup, resync) = Shell(cluster, tmp_path / executable, executable), held(handle), commands
        assert shell.run(backup, KUBECONFIG=str(tmp_path / "absent")).returncode != 0
        assert shell.backups == []

        shell.paste(backup)
        restore = restore_command(shell.paste(resync))
        assert [file.stat().st_mode & 0o777 for file in shell.backups] == [0o600, 0o600]
        assert list(shell.checkout.iterdir()) == []
        becomes(handle, handle.values)
        shell.paste(restore)
        assert held(handle) == edited
        return shell, restore, edited

    with ThreadPoolExecutor() as pool:
        shell, restore, edited = next(iter(list(pool.map(use, SHELLS, handles, printed))))
    handles[0].patch_secret({"metadata": {"ownerReferences": None}})
    handles[0].delete_secret()
    shell.paste(restore)
    assert held(handles[0]) == edited


def test_every_block_stops_before_its_first_write_once_either_object_has_changed(cluster, tmp_path):
    def edit(handle):
        handle.patch_secret({"data": encoded({"password": "CANARY-newer"})})

    def reseal(handle):
        cluster.sync(handle.seal(3))

    def put_back(handle):
        cluster.create(handle.plain_secret(THEIRS, annotations=PATCH))

    cases = [
        ("value-edited", "resync", edit),
        ("preexisting", "adopt keep", edit),
        ("preexisting", "adopt own", reseal),
        ("healthy", "release", edit),
        ("blocker-deleted", "resync", put_back),
        ("scope-only-on-template", "resync", reseal),
    ]
    handles, shell = play_all(cluster, [name for name, _, _ in cases]), Shell(cluster, tmp_path)
    with watching(cluster):
        blocks = [
            [plan(row_of(handle), action).commands, *([remedy(handle)] if name != "healthy" else [])]
            for handle, (name, action, _) in zip(handles, cases, strict=True)
        ]
    for handle, (_, _, change), printed in zip(handles, cases, blocks, strict=True):
        change(handle)
        before = generation(handle), handle.secret()
        for block in printed:
            done = shell.run(block)
            assert (done.returncode, "Nothing was done" in done.stderr) == (1, True), block
        assert (generation(handle), handle.secret()) == before
    assert shell.backups == []


@pytest.mark.usefixtures("service_proxy")
def test_recreating_by_hand_deletes_only_what_is_backed_up_and_can_be_made_again(cluster, tmp_path):
    cured, by_remedy, broken, rescoped, unsaved = handles = play_all(cluster, ["immutable"] * 5)
    edited = play("value-edited", cluster)
    edited.patch_secret({"immutable": True})
    shell, old = Shell(cluster, tmp_path), held(cured)
    with watching(cluster):
        blocks = {handle.namespace: plan(row_of(handle), "recreate").commands for handle in handles}
        blocks |= {handle.namespace: remedy(handle) for handle in (by_remedy, edited)}

    cluster.patch("SealedSecret", broken.namespace, "db", {"spec": {"encryptedData": {"password": "AAAA"}}})
    # A change of metadata raises no generation, so only the validation can catch it.
    wider = {"metadata": {"annotations": {f"{PREFIX}cluster-wide": "true"}}}
    cluster.patch("SealedSecret", rescoped.namespace, "db", wider)
    for handle, variables in ((broken, {}), (rescoped, {}), (unsaved, {"TMPDIR": str(tmp_path / "absent")})):
        assert shell.run(blocks[handle.namespace], CONTROLLER_URL=cluster.controller.url, **variables).returncode != 0
        assert held(handle) == old

    for handle in (cured, edited, by_remedy):
        restore = restore_command(shell.paste(blocks[handle.namespace]))
        becomes(handle, handle.values)
    eventually(lambda: by_remedy.sealed_secret()["status"]["observedGeneration"] == generation(by_remedy))
    shell.paste(restore)
    assert held(by_remedy) == old


def test_a_release_that_would_leave_the_secret_owned_is_refused_and_both_ways_out_work(cluster, tmp_path):
    orphaned, recreated = play_all(cluster, ["immutable"] * 2)
    only_copy = held(orphaned)
    with watching(cluster):
        refused = plan(row_of(orphaned), "release")
        assert ("still deletes the Secret" in refused.refusal, refused.commands) == (True, "")
        assert ("--cascade=orphan" in refused.refusal, refused.instead) == (True, "recreate")
        succeed(recreated, "recreate")
        succeed(recreated, "release")
    cluster.kubectl("-n", orphaned.namespace, "delete", "sealedsecret/db", "--cascade=orphan")
    assert (held(orphaned), held(recreated)) == (only_copy, recreated.values)
    assert "ownerReferences" not in orphaned.secret()["metadata"] | recreated.secret()["metadata"]


def test_adopting_an_immutable_secret_is_refused_before_any_write_and_each_way_out_works(cluster, tmp_path):
    merged, unlocked, recreated = (hand_made(cluster, immutable=value) for value in (True, False, True))
    half_merged = hand_made(cluster, immutable=True, annotations=PATCH)
    hidden = hand_made(cluster, reset=True, immutable=True)
    shell, uid = Shell(cluster, tmp_path), unlocked.secret()["metadata"]["uid"]
    with watching(cluster):
        for handle, action in ((merged, "adopt merge"), (unlocked, "adopt merge"), (half_merged, "recreate")):
            refused = plan(row_of(handle), action)
            assert ("immutable" in refused.refusal, refused.writes, generation(handle)) == (True, [], 1)
            shell.paste(refused.way_out_commands)
            assert held(handle) == THEIRS | handle.values
            row_in_state("synced", handle.namespace)
        assert unlocked.secret()["metadata"]["uid"] == uid

        assert "recreate the Secret, which drops extra" in plan(row_of(recreated), "adopt merge").refusal
        succeed(recreated, "recreate")

        # Its metadata no longer shows that it is immutable, so the worker and the commands have to find that out.
        assert "is immutable" in shell.run(plan(row_of(hidden), "adopt merge").commands).stderr
        action = act(hidden, "adopt merge")
        assert (action.status, generation(hidden)) == ("refused", 1)
        assert action.result.endswith("recreate it. Nothing was written.")
        succeed(hidden, "recreate")
    assert (held(recreated), held(hidden)) == (recreated.values, hidden.values)


def test_a_docker_config_that_the_api_server_has_not_judged_is_tried_before_anything_is_deleted(cluster, tmp_path):
    handle = hand_made(cluster, sealing={"keys": [".dockerconfigjson"], "type": "kubernetes.io/dockerconfigjson"})
    with watching(cluster):
        Shell(cluster, tmp_path).paste(plan(row_of(handle), "recreate").way_out_commands)
        row_in_state("failed", handle.namespace, finding="secret-invalid")
        assert "not about immutability alone" in plan(row_of(handle), "recreate").refusal
    assert held(handle) == THEIRS


def test_a_repair_is_marked_and_a_later_resync_keeps_its_time(cluster, tmp_path):
    handle = play("value-edited", cluster)

    def mark():
        return handle.sealed_secret()["spec"]["template"]["metadata"]["annotations"]["sealboard/repaired"]

    with watching(cluster):
        Shell(cluster, tmp_path).paste(remedy(handle))
        assert mark() == str(generation(handle))
        (entry,) = (e for e in handle.sealed_secret()["metadata"]["managedFields"] if e["manager"] == "sealboard")
        row_in_state("synced", handle.namespace, generation=generation(handle))
        for _ in range(2):
            succeed(handle, "resync")
            assert mark() == entry["time"]
