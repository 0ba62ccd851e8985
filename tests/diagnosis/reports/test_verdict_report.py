"""Reports for one viewer, and commands that are safe to paste."""

import json
import shlex
import subprocess

import msgspec
import pytest

from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.cluster.fleet import fleet_of
from dashboard.diagnosis.objects.bindings import Binding
from dashboard.diagnosis.objects.delivery import APPLICATION, ArgoApplication, SourceLocation
from dashboard.diagnosis.objects.snapshot import SECRET, Cause, Failure, SealingScope, TrackingMetadata
from dashboard.diagnosis.objects.workloads import OperatorSecretRef
from dashboard.diagnosis.reports.details import detail_report
from dashboard.diagnosis.reports.verdict_report import cluster_findings, graph_report
from tests.diagnosis.builders import (
    DB,
    DECRYPT,
    KEYS,
    NOT_MANAGED,
    Scene,
    common,
    controller,
    foreign_secret,
    item,
    operator_object,
    ref,
    sealed,
    sealing_key,
    secret,
    thing,
    write,
)

OWNER = thing("A.example.io", "private-owner", namespace="")
DELIVERED = {"marks": (TrackingMetadata(tool="argocd", name="private-app"),)}
APP = ArgoApplication(
    **common(APPLICATION, "private-app", "private"), origins=(SourceLocation(repository="private-repo"),)
)
ELSEWHERE = OperatorSecretRef(secret="db", namespace="shop", relation="creates")


def only_shop(cluster, namespace):
    return (cluster, namespace) == ("prod", "shop")


@pytest.mark.parametrize(
    "objects",
    [
        [sealed(DECRYPT, template={"namespace": "private"})],
        [sealed(DECRYPT), sealed(namespace="private")],
        [sealed(DECRYPT, **DELIVERED), APP, sealing_key("private-key", 5, "kubectl")],
        [sealed(NOT_MANAGED), foreign_secret(owners=(ref(OWNER),)), OWNER],
        [sealed(), secret(), operator_object(ELSEWHERE, namespace="private", name="private-user")],
        [sealed(status=None)],
    ],
)
def test_nothing_that_a_viewer_may_not_see_is_named(objects):
    scene = Scene(*objects)
    scene.cache.set_probes(DB, Gap(reason="error", detail="kube-system did not answer"))
    verdict = scene.diagnose(fleet=fleet_of([Scene(sealed(), name="private-cluster").cache], scene.cache))

    def told(*can_see):
        info = scene.cache.info
        return msgspec.json.encode(
            [detail_report(info, verdict, can_see=can_see[0]), graph_report(info, verdict, *can_see)]
        )

    assert b"kube-system" in told(lambda *_: True)
    assert b"private" not in told(only_shop)
    assert b"kube-system" not in told(only_shop)


def test_a_probes_answer_is_hidden_like_any_other_namespace():
    scene = Scene(sealed(DECRYPT)).answer(Binding(scope=SealingScope.STRICT, namespace="private", name="db"))
    report = detail_report(scene.cache.info, scene.diagnose(), can_see=only_shop)
    assert report.findings[0].title == "sealed for another namespace"
    assert b"private" not in msgspec.json.encode(report)


def test_cluster_findings_are_cut_to_the_viewer_too():
    objects = [sealed(), secret(namespace="private"), controller("0.20.0"), controller(namespace="private")]
    scene = Scene(*objects).gap(SECRET, Gap(reason="denied"), "private-too")
    assert len(scene.cluster(now=0)) >= 5
    told = msgspec.json.encode(cluster_findings(scene.cache.info, scene.cluster_verdict.findings, only_shop))
    assert b"controller-outdated" in told
    assert b"private" not in told
    assert b"kube-system" not in told


@pytest.mark.parametrize("text", ["a b", "a'; touch ran; '", "$(touch ran)", "a\ntouch ran", "`touch ran`\x1b[2J"])
def test_a_remedy_passes_odd_names_as_text(text, tmp_path):
    odd = sealed(Failure(cause=Cause.DECRYPT), items=(item(text),), marks=(TrackingMetadata(tool="helm", name=text),))
    remedy = Scene(odd, context=text).finding("decrypt-failed").remedy

    script = f'kubeseal() {{ printf %s "$2"; }}\n{remedy}'
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)

    assert done.stdout.startswith(f"{json.dumps(text)}: ")
    assert list(tmp_path.iterdir()) == []


def test_the_resync_command_changes_the_spec_even_when_the_stamp_is_already_there():
    scene = Scene(sealed(template={"stamps": {"sealboard/generation": "2"}}))
    patch = shlex.split(scene.finding("secret-missing").remedy)[-2]
    assert len(msgspec.json.decode(patch)["spec"]["template"]["metadata"]["annotations"]) == 2


def test_the_details_show_each_key_and_stamp_side_by_side():
    edited = secret(write("kubectl-edit", 50, ["extra"]), keys=(KEYS[1], "extra"), stamps={"v": "1"})
    scene = Scene(sealed(template={"stamps": {"v": "2"}}), edited)
    scene.diagnose()
    assert [(key.key, key.sealed, key.present, key.writer, key.fault) for key in scene.report.keys] == [
        ("extra", False, True, "kubectl-edit", "secret-keys-differ"),
        ("password", True, False, None, "secret-keys-differ"),
        ("username", True, True, "controller", None),
    ]
    assert [(stamp.template, stamp.secret, stamp.drifted) for stamp in scene.report.stamps] == [("2", "1", True)]


def test_a_stale_object_is_never_said_to_be_synced_now():
    scene = Scene(sealed(), secret())
    assert (
        detail_report(scene.cache.info, scene.diagnose(), stale=True).text
        == "shop/db on prod was last seen synced (stale)."
    )


def test_objects_share_a_cause_only_when_its_root_is_the_same():
    causes = [Scene(sealed(DECRYPT, template={"namespace": name})).diagnose().cause for name in ("a", "a", "b")]
    assert causes[0] == causes[1] != causes[2]
    assert Scene(sealed(), secret()).diagnose().cause == ""
