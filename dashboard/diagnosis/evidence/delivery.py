"""Finds the tool that applies a SealedSecret, so that a remedy can name the repository where a change must be made.

Argo CD, Flux and Helm each leave labels or annotations on what they apply. Those lead to the Application or the
Kustomization, which gives the repository and shows whether the tool would undo a change made in the cluster.
"""

from fnmatch import fnmatchcase

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.fleet import Fleet
from dashboard.diagnosis.objects.delivery import (
    KUSTOMIZATION,
    TOOL_KINDS,
    ArgoApplication,
    DeliveredBy,
    FluxKustomization,
    FluxSource,
    GitOpsObject,
    Pause,
    SourceLocation,
)
from dashboard.diagnosis.objects.label_selectors import selects
from dashboard.diagnosis.objects.snapshot import NamespacedName, SealedSecretSnapshot, TrackingMetadata


def find_deliveries(cache: ClusterCache, fleet: Fleet, sealed: SealedSecretSnapshot) -> tuple[DeliveredBy, ...]:
    """Returns the tools that deliver the SealedSecret, starting with the one closest to Git."""
    found: dict[str, DeliveredBy] = {}
    for tracking in sorted(sealed.marks, key=lambda tracking: tracking.tool):
        if tracking.tool == "argocd" or tracking.tool == "instance":
            if "argocd" not in found and (application := _application(cache, fleet, sealed, tracking)):
                found["argocd"] = application
        elif tracking.tool == "flux":
            found["flux"] = _kustomization(cache, sealed, tracking)
        else:
            found[tracking.tool] = DeliveredBy(tool=tracking.tool, name=tracking.name, namespace=tracking.namespace)
    return tuple(found[tool] for tool in TOOL_KINDS if tool in found)


def _application(
    cache: ClusterCache, fleet: Fleet, sealed: SealedSecretSnapshot, tracking: TrackingMetadata
) -> DeliveredBy | None:
    candidates = [("", application) for application in cache.applications(tracking.name)]
    candidates += sorted(fleet.applications(tracking.name), key=lambda pair: (pair[0], pair[1].namespace))
    candidates = [pair for pair in candidates if tracking.namespace in ("", pair[1].namespace)]
    listing = [pair for pair in candidates if str(sealed.key) in (pair[1].sealed_secrets or ())]
    if tracking.tool == "instance":
        # Helm charts set this label too, so an Application of that name that lists only other resources is unrelated.
        candidates = [pair for pair in candidates if pair[1].sealed_secrets is None and not pair[0]]
    for cluster, application in listing or candidates:
        pause = _pause(application, sealed, tracking)
        return DeliveredBy(
            tool="argocd",
            name=application.name,
            namespace=application.namespace,
            cluster=cluster,
            seen=True,
            origins=application.origins,
            pause=pause,
            self_heal=application.self_heal and not pause and not _ignores(application, sealed),
        )
    return (
        DeliveredBy(tool="argocd", name=tracking.name, namespace=tracking.namespace)
        if tracking.tool == "argocd"
        else None
    )


def _kustomization(cache: ClusterCache, sealed: SealedSecretSnapshot, tracking: TrackingMetadata) -> DeliveredBy:
    found = cache.get(KUSTOMIZATION, NamespacedName(tracking.namespace, tracking.name))
    if not isinstance(found, FluxKustomization):
        return DeliveredBy(
            tool="flux", name=tracking.name, namespace=tracking.namespace, pause="exempt" if tracking.exempt else None
        )
    source = cache.get(found.source_kind, NamespacedName(found.source_namespace or found.namespace, found.source_name))
    repository = source.repository if isinstance(source, FluxSource) else ""
    origin = SourceLocation(repository=repository, path=found.path, revision=found.revision)
    pause = _pause(found, sealed, tracking)
    heals = not pause and not _ignores(found, sealed)
    return DeliveredBy(
        tool="flux",
        name=tracking.name,
        namespace=tracking.namespace,
        seen=True,
        origins=(origin,),
        pause=pause,
        self_heal=heals,
    )


def _pause(gitops: GitOpsObject, sealed: SealedSecretSnapshot, tracking: TrackingMetadata) -> Pause | None:
    if gitops.deleted_at:
        return "deleting"
    if tracking.exempt:
        return "exempt"
    # These come before `unlisted`, because a suspended or failing tool's list of resources can be out of date.
    if gitops.pause in ("suspended", "failing"):
        return gitops.pause
    key, listed = str(sealed.key), gitops.sealed_secrets
    is_extraneous = isinstance(gitops, ArgoApplication) and key in gitops.extraneous
    return "unlisted" if is_extraneous or (listed is not None and key not in listed) else gitops.pause


def _ignores(gitops: GitOpsObject, sealed: SealedSecretSnapshot) -> bool:
    return any(
        any(fnmatchcase(sealed.namespace, pattern) for pattern in target.namespaces)
        and any(fnmatchcase(sealed.name, pattern) for pattern in target.names)
        and selects(target.labels, sealed.labels) is not False
        for target in gitops.ignored
    )
