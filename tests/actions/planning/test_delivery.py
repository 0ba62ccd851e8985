"""What plans and remedies claim of Argo CD and Flux, from those tools' objects as a cluster holds them."""

import pytest

from dashboard import queries
from dashboard.actions import plan_action
from tests.actions.helpers import on_sealed, plan, stored
from tests.support.sealboard.principals import principal
from tests.support.sealboard.stored import recorded_objects

RECORDING = "skip-owner-alone"  # its template has the annotation that adopting under `own` removes
HOME = next(each for each in recorded_objects(RECORDING) if each["kind"] == "SealedSecret")["metadata"]["namespace"]
FLUX = "kustomize.toolkit.fluxcd.io"
SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
POINTER = "/spec/template/metadata/annotations/sealedsecrets.bitnami.com~1skip-set-owner-references"
GIT = {"repoURL": "https://git.example/shop", "path": "sealed", "targetRevision": "main"}
CHART = {"repoURL": "https://charts.example", "chart": "postgres", "targetRevision": "1.2.3"}
VALUES = {"repoURL": "https://git.example/values", "ref": "values"}
WITH_VALUES = {"helm": {"valueFiles": ["values.yaml", "$values/prod/db.yaml"]}}
LISTED = {"kind": "SealedSecret", "namespace": HOME, "name": "db"}


def argo(spec=(), status=(), metadata=(), annotations=()):
    def change(objects):
        tracking = {"argocd.argoproj.io/tracking-id": f"shop:bitnami.com/SealedSecret:{HOME}/db"}
        on_sealed(annotations=tracking | dict(annotations))(objects)
        own_spec = {"source": GIT, "syncPolicy": {"automated": {"selfHeal": True}}} | dict(spec)
        objects.append(custom("argoproj.io/v1alpha1", "Application", own_spec, status, metadata))

    return change


def flux(spec=(), status=(), metadata=(), annotations=(), labels=(), name="shop", source=()):
    def change(objects):
        marks = {f"{FLUX}/name": name, f"{FLUX}/namespace": "delivery"}
        on_sealed(labels=marks | dict(labels), annotations=dict(annotations))(objects)
        own_spec = {"path": "sealed", "sourceRef": {"kind": "GitRepository", "name": "shop"}} | dict(spec)
        objects.append(custom(f"{FLUX}/v1", "Kustomization", own_spec, status, metadata))
        objects.append(custom("source.toolkit.fluxcd.io/v1", "GitRepository", {"url": GIT["repoURL"]} | dict(source)))

    return change


def custom(api_version, kind, spec, status=(), metadata=()):
    metadata = {"name": "shop", "namespace": "delivery", "uid": kind} | dict(metadata)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": dict(status)}


def automated(**fields):
    return argo({"syncPolicy": {"automated": fields}})


def argo_ignoring(**rule):
    return argo({"ignoreDifferences": [{"group": "bitnami.com", "kind": "SealedSecret"} | rule]})


def flux_ignoring(path=POINTER, **target):
    return flux({"ignore": [{"paths": [path], "target": target}]})


def flux_not_ready(reason):
    return flux(status={"conditions": [{"type": "Ready", "status": "False", "reason": reason}]})


def flux_inventory(name):
    return flux(status={"inventory": {"entries": [{"id": f"{HOME}_{name}_bitnami.com_SealedSecret"}]}})


def detail(change):
    return queries.detail(principal(), stored(RECORDING, change))


@pytest.mark.parametrize(
    "change",
    [
        automated(selfHeal=True, enabled=True),
        automated(selfHeal=True, enabled=None),
        argo(metadata={"annotations": {SKIP_RECONCILE: "false"}}),
        argo(status={"resources": [LISTED], "conditions": [{"type": "OrphanedResourceWarning"}]}),
        argo(annotations={f"{FLUX}/reconcile": "disabled"}),
        argo_ignoring(jsonPointers=["/status", "/spec/templ"], jqPathExpressions=[".spec.encryptedData[]"]),
        argo_ignoring(jsonPointers=[POINTER], name="other"),
        argo_ignoring(jsonPointers=[POINTER], kind="Deployment"),
        flux({"suspend": False}, annotations={f"{FLUX}/reconcile": "enabled", f"{FLUX}/ssa": "Merge"}),
        flux(source={"suspend": True}),
        flux_not_ready("HealthCheckFailed"),
        flux_inventory("db"),
        flux_ignoring("/spec/replicas"),
        flux_ignoring(kind="(Deployment|StatefulSet)"),
        flux_ignoring(name="mail-.*"),
        flux_ignoring(labelSelector="tier=front"),
    ],
)
def test_adoption_is_refused_while_the_tool_would_undo_it(change):
    assert "would put skip-set-owner-references back" in plan(stored(RECORDING, change), "adopt own").refusal


@pytest.mark.parametrize(
    ("change", "pause"),
    [
        (automated(selfHeal=True, enabled=False), "syncs only on request"),
        (argo({"syncPolicy": {}}), "syncs only on request"),
        (automated(), None),
        (argo(metadata={"annotations": {SKIP_RECONCILE: "True"}}), "is suspended"),
        (argo(metadata=DELETING), "is being deleted"),
        (argo(status={"conditions": [{"type": "SyncError"}]}), "is failing"),
        (argo(status={"resources": [LISTED | {"requiresPruning": True}]}), "does not have this"),
        (argo(status={"resources": [LISTED | {"name": "other"}]}), "does not have this"),
        (argo(annotations={"argocd.argoproj.io/hook": "Skip"}), "leave it alone"),
        (argo(annotations={"helm.sh/hook": "pre-install"}), "leave it alone"),
        (argo_ignoring(jsonPointers=[POINTER], name="db", namespace=HOME), None),
        (argo_ignoring(jsonPointers=["/spec/template"], group="*", kind="*"), None),
        (argo_ignoring(jqPathExpressions=['.spec.template["metadata"]."annotations"']), None),
        (flux({"suspend": True}), "is suspended"),
        (flux(metadata=DELETING), "is being deleted"),
        (flux(annotations={f"{FLUX}/reconcile": "disabled"}), "leave it alone"),
        (flux(labels={f"{FLUX}/reconcile": "Disabled"}), "leave it alone"),
        (flux(annotations={f"{FLUX}/ssa": "IfNotPresent"}), "leave it alone"),
        (flux(annotations={f"{FLUX}/ssa": "Ignore"}), "leave it alone"),
        (flux_not_ready("ArtifactFailed"), "is failing"),
        (flux_inventory("other"), "does not have this"),
        (flux(name="not-found"), None),
        (flux_ignoring(), None),
        (flux_ignoring("/spec/template", kind="Secret|SealedSecret", name="d.*"), None),
        (flux_ignoring(name="(d+)+b"), None),
    ],
)
def test_adoption_goes_ahead_while_nothing_would_undo_it_and_says_why(change, pause):
    row = stored(RECORDING, change)
    found, report = plan(row, "adopt own"), queries.detail(principal(), row)
    assert not found.refusal
    (cost,) = (cost.text for cost in found.costs if cost.code == "not-in-git")
    remedy = report.findings[0].remedy
    if pause:
        assert all(pause in text for text in (cost, remedy, report.delivery.paused))
    else:
        assert (report.delivery.paused, "For now" in cost, "a commit alone" in remedy) == (None, False, False)


@pytest.mark.parametrize(
    ("sources", "place"),
    [
        ([CHART, GIT], "https://git.example/shop sealed"),
        ([{"repoURL": "oci://registry.example/postgres", "path": "."}, GIT], "https://git.example/shop sealed"),
        ([CHART | WITH_VALUES, VALUES], "https://git.example/values prod/db.yaml"),
        ([GIT | WITH_VALUES, VALUES], "https://git.example/values prod/db.yaml"),
        ([VALUES, GIT], "https://git.example/shop sealed"),
        (
            [CHART | WITH_VALUES, VALUES | {"path": "extra"}],
            "https://git.example/values extra or https://git.example/values prod/db.yaml",
        ),
        ([GIT, GIT | {"path": "more"}], "https://git.example/shop sealed or https://git.example/shop more"),
        ([CHART], "the values or source of the chart https://charts.example postgres"),
    ],
)
def test_a_remedy_names_the_sources_that_can_be_edited(sources, place):
    assert (
        f"# In {place}, which Argo CD Application shop delivers,"
        in detail(argo({"sources": sources})).findings[0].remedy
    )


def test_each_source_keeps_its_own_revision():
    status = {"sync": {"status": "Synced", "revisions": ["1.2.3", "abc"]}}
    delivery = detail(argo({"sources": [CHART, GIT]}, status)).delivery
    assert (delivery.path, delivery.revision) == ("sealed", "abc")
    assert [(other.path, other.revision) for other in delivery.other_sources] == [("postgres", "1.2.3")]


@pytest.mark.parametrize(("synced", "revision"), [("hydrated", "dry"), ("older", "main")])
def test_hydrated_manifests_are_edited_in_their_dry_source(synced, revision):
    dry = GIT | {"repoURL": "https://bot:CANARY@git.example/dry"}
    hydrator = {"drySource": dry, "syncSource": {"targetBranch": "env/prod", "path": "out"}}
    status = {
        "sync": {"status": "Synced", "revision": synced},
        "sourceHydrator": {"lastSuccessfulOperation": {"drySHA": "dry", "hydratedSHA": "hydrated"}},
    }
    report = detail(argo({"source": None, "sourceHydrator": hydrator}, status))
    assert "# In https://git.example/dry sealed, which" in report.findings[0].remedy
    assert report.delivery.revision == revision


def test_a_viewer_who_may_not_see_the_deliverer_is_told_nothing_of_it():
    row, limited = stored(RECORDING, flux({"suspend": True})), principal(namespaces=[HOME])
    report, found = queries.detail(limited, row), plan_action(limited, row, "adopt", "own")
    assert "# In Git," in report.findings[0].remedy
    assert "suspended" not in repr((report, found))
    assert "not-in-git" in [cost.code for cost in found.costs]
