"""The controller succeeded, and then someone changed the Secret."""

from tests.support.kubernetes.manifests import canaries, encoded, manifest
from tests.support.scenarios.handle import scenario, stamp
from tests.support.scenarios.healthy import healthy_patch_mode

HOTFIX = {"password": "CANARY-hotfix"}


@scenario
def value_edited(s):
    s.sync()
    s.patch_secret({"data": encoded(HOTFIX)})


@scenario
def value_applied_as_stringdata(s):
    s.sync()
    s.cluster.apply_server_side(
        manifest("v1", "Secret", s.namespace, s.name, stringData=HOTFIX), "kustomize-controller"
    )


@scenario
def key_removed(s):
    s.sync()
    s.patch_secret({"data": {"password": None}})


@scenario
def key_added(s):
    s.sync()
    s.patch_secret({"data": encoded({"extra": "CANARY-extra"})})


@scenario
def secret_replaced(s):
    s.sync()
    s.cluster.replace(s.plain_secret(canaries(9)), manager="kubectl-replace")


@scenario
def patched_secret_deleted(s):
    healthy_patch_mode(s)
    s.delete_secret()


@scenario
def old_secret_restored(s):
    s.sync(s.seal(1, annotations=stamp(1)))
    backup = s.secret()
    s.sync(s.seal(2, annotations=stamp(2)))
    del backup["metadata"]["resourceVersion"], backup["metadata"]["managedFields"]
    s.cluster.replace(backup, manager="velero")
