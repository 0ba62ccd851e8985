"""Finds the tools that deliver a SealedSecret."""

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
    """Nearest to Git first."""
    found: dict[str, DeliveredBy] = {}
    for mark in sorted(sealed.marks, key=lambda mark: mark.tool):
        if mark.tool == "argocd" or mark.tool == "instance":
            if "argocd" not in found and (application := _application(cache, fleet, sealed, mark)):
                found["argocd"] = application
        elif mark.tool == "flux":
            found["flux"] = _kustomization(cache, sealed, mark)
        else:
            found[mark.tool] = DeliveredBy(tool=mark.tool, name=mark.name, namespace=mark.namespace)
    return tuple(found[tool] for tool in TOOL_KINDS if tool in found)


def _application(
    cache: ClusterCache, fleet: Fleet, sealed: SealedSecretSnapshot, mark: TrackingMetadata
) -> DeliveredBy | None:
    namesakes = [("", application) for application in cache.applications(mark.name)]
    namesakes += sorted(fleet.applications(mark.name), key=lambda pair: (pair[0], pair[1].namespace))
    namesakes = [pair for pair in namesakes if mark.namespace in ("", pair[1].namespace)]
    listing = [pair for pair in namesakes if str(sealed.key) in (pair[1].sealed_secrets or ())]
    if mark.tool == "instance":
        # Helm charts set this label too, so a namesake that lists other resources is a stranger.
        namesakes = [pair for pair in namesakes if pair[1].sealed_secrets is None and not pair[0]]
    for cluster, application in listing or namesakes:
        pause = _pause(application, sealed, mark)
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
    return DeliveredBy(tool="argocd", name=mark.name, namespace=mark.namespace) if mark.tool == "argocd" else None


def _kustomization(cache: ClusterCache, sealed: SealedSecretSnapshot, mark: TrackingMetadata) -> DeliveredBy:
    found = cache.get(KUSTOMIZATION, NamespacedName(mark.namespace, mark.name))
    if not isinstance(found, FluxKustomization):
        return DeliveredBy(
            tool="flux", name=mark.name, namespace=mark.namespace, pause="exempt" if mark.exempt else None
        )
    source = cache.get(found.source_kind, NamespacedName(found.source_namespace or found.namespace, found.source_name))
    repository = source.repository if isinstance(source, FluxSource) else ""
    origin = SourceLocation(repository=repository, path=found.path, revision=found.revision)
    pause = _pause(found, sealed, mark)
    heals = not pause and not _ignores(found, sealed)
    return DeliveredBy(
        tool="flux",
        name=mark.name,
        namespace=mark.namespace,
        seen=True,
        origins=(origin,),
        pause=pause,
        self_heal=heals,
    )


def _pause(deliverer: GitOpsObject, sealed: SealedSecretSnapshot, mark: TrackingMetadata) -> Pause | None:
    if deliverer.deleted_at:
        return "deleting"
    if mark.exempt:
        return "exempt"
    # The list of a deliverer that is paused can be out of date.
    if deliverer.pause in ("suspended", "failing"):
        return deliverer.pause
    key, listed = str(sealed.key), deliverer.sealed_secrets
    is_extraneous = isinstance(deliverer, ArgoApplication) and key in deliverer.extraneous
    return "unlisted" if is_extraneous or (listed is not None and key not in listed) else deliverer.pause


def _ignores(deliverer: GitOpsObject, sealed: SealedSecretSnapshot) -> bool:
    return any(
        any(fnmatchcase(sealed.namespace, pattern) for pattern in target.namespaces)
        and any(fnmatchcase(sealed.name, pattern) for pattern in target.names)
        and selects(target.labels, sealed.labels) is not False
        for target in deliverer.ignored
    )
