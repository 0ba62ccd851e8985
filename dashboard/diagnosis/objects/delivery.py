"""What puts a SealedSecret into the cluster, and so where a lasting change belongs."""

from fnmatch import fnmatchcase
from typing import Literal

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.fleet import Fleet
from dashboard.diagnosis.objects.label_selectors import selects
from dashboard.diagnosis.objects.snapshot import Frozen, Key, Mark, SealedSecret
from dashboard.diagnosis.objects.workloads import (
    APPLICATION,
    KUSTOMIZATION,
    Application,
    Deliverer,
    FluxSource,
    Kustomization,
    Origin,
    Pause,
)

_KINDS = {
    "argocd": APPLICATION,
    "flux": KUSTOMIZATION,
    "flux-helm": "HelmRelease.helm.toolkit.fluxcd.io",
    "helm": "Release.helm.sh",
}
_LABELS = {
    "argocd": "Argo CD Application",
    "flux": "Flux Kustomization",
    "flux-helm": "Flux HelmRelease",
    "helm": "Helm release",
}
PAUSES: dict[Pause, str] = {
    "manual": "syncs only on request",
    "suspended": "is suspended",
    "failing": "is failing to sync",
    "deleting": "is being deleted",
    "exempt": "is told by this SealedSecret's metadata to leave it alone",
    "unlisted": "does not have this SealedSecret in its source",
}


class Delivery(Frozen, kw_only=True):
    tool: Literal["argocd", "flux", "flux-helm", "helm"]
    name: str
    namespace: str = ""
    cluster: str = ""  # set only when it is on another cluster
    seen: bool = False  # the deliverer itself was read, not only its mark
    origins: tuple[Origin, ...] = ()  # the likeliest place to edit comes first
    pause: Pause | None = None
    self_heal: bool = False  # it is known to put back an ownership annotation that is removed from the template

    @property
    def kind(self) -> str:
        return _KINDS[self.tool]

    @property
    def label(self) -> str:
        return _LABELS[self.tool]

    @property
    def places_to_edit(self) -> list[str]:
        """Argo CD does not record which of several sources an object came from, so each that could hold it is named."""
        places = [(origin.holds, f"{origin.repository} {origin.path}".strip()) for origin in self.origins]
        editable = [place for holds, place in places if place and holds != "chart"]
        return list(
            dict.fromkeys(editable or (f"the values or source of the chart {place}" for _, place in places if place))
        )


def deliveries(cache: ClusterCache, fleet: Fleet, sealed: SealedSecret) -> tuple[Delivery, ...]:
    """Nearest to Git first."""
    found: dict[str, Delivery] = {}
    for mark in sorted(sealed.marks, key=lambda mark: mark.tool):
        if mark.tool == "argocd" or mark.tool == "instance":
            if "argocd" not in found and (application := _application(cache, fleet, sealed, mark)):
                found["argocd"] = application
        elif mark.tool == "flux":
            found["flux"] = _kustomization(cache, sealed, mark)
        else:
            found[mark.tool] = Delivery(tool=mark.tool, name=mark.name, namespace=mark.namespace)
    return tuple(found[tool] for tool in _KINDS if tool in found)


def _application(cache: ClusterCache, fleet: Fleet, sealed: SealedSecret, mark: Mark) -> Delivery | None:
    namesakes = [("", application) for application in cache.applications(mark.name)]
    namesakes += sorted(fleet.applications(mark.name), key=lambda pair: (pair[0], pair[1].namespace))
    namesakes = [pair for pair in namesakes if mark.namespace in ("", pair[1].namespace)]
    listing = [pair for pair in namesakes if str(sealed.key) in (pair[1].sealed_secrets or ())]
    if mark.tool == "instance":
        # Helm charts set this label too, so a namesake that lists other resources is a stranger.
        namesakes = [pair for pair in namesakes if pair[1].sealed_secrets is None and not pair[0]]
    for cluster, application in listing or namesakes:
        pause = _pause(application, sealed, mark)
        return Delivery(
            tool="argocd",
            name=application.name,
            namespace=application.namespace,
            cluster=cluster,
            seen=True,
            origins=application.origins,
            pause=pause,
            self_heal=application.self_heal and not pause and not _ignores(application, sealed),
        )
    return Delivery(tool="argocd", name=mark.name, namespace=mark.namespace) if mark.tool == "argocd" else None


def _kustomization(cache: ClusterCache, sealed: SealedSecret, mark: Mark) -> Delivery:
    found = cache.get(KUSTOMIZATION, Key(mark.namespace, mark.name))
    if not isinstance(found, Kustomization):
        return Delivery(tool="flux", name=mark.name, namespace=mark.namespace, pause="exempt" if mark.exempt else None)
    source = cache.get(found.source_kind, Key(found.source_namespace or found.namespace, found.source_name))
    repository = source.repository if isinstance(source, FluxSource) else ""
    origin = Origin(repository=repository, path=found.path, revision=found.revision)
    pause = _pause(found, sealed, mark)
    heals = not pause and not _ignores(found, sealed)
    return Delivery(
        tool="flux",
        name=mark.name,
        namespace=mark.namespace,
        seen=True,
        origins=(origin,),
        pause=pause,
        self_heal=heals,
    )


def _pause(deliverer: Deliverer, sealed: SealedSecret, mark: Mark) -> Pause | None:
    if deliverer.deleted_at:
        return "deleting"
    if mark.exempt:
        return "exempt"
    # The list of a deliverer that is paused can be out of date.
    if deliverer.pause in ("suspended", "failing"):
        return deliverer.pause
    key, listed = str(sealed.key), deliverer.sealed_secrets
    is_extraneous = isinstance(deliverer, Application) and key in deliverer.extraneous
    return "unlisted" if is_extraneous or (listed is not None and key not in listed) else deliverer.pause


def _ignores(deliverer: Deliverer, sealed: SealedSecret) -> bool:
    return any(
        any(fnmatchcase(sealed.namespace, pattern) for pattern in target.namespaces)
        and any(fnmatchcase(sealed.name, pattern) for pattern in target.names)
        and selects(target.labels, sealed.labels) is not False
        for target in deliverer.ignored
    )
