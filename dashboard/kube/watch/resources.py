"""What is read from a cluster: which kinds, where, and in which form."""

from typing import Literal
from urllib.parse import quote

from msgspec import Struct, structs

from dashboard.config import Config
from dashboard.diagnosis.objects.kinds import (
    APPLICATION,
    CRD,
    CRD_NAME,
    DEPLOYMENT,
    FLUX_SOURCES,
    KUSTOMIZATION,
    POD,
    SERVICE,
)
from dashboard.diagnosis.objects.operators import operators
from dashboard.diagnosis.objects.snapshot import EVENT, SEALED_SECRET, SECRET
from dashboard.diagnosis.objects.workloads import NEIGHBOUR_KINDS, WatchedKind
from dashboard.kube.sources import Source

USUAL_CONTROLLER_NAMESPACES = ("kube-system", "sealed-secrets")
_BUILT_IN_GROUPS = ("", "apps", "batch", "networking.k8s.io", "apiextensions.k8s.io")
_CONTROLLER_KINDS = (DEPLOYMENT, POD, SERVICE)
# These usually stand in their own tool's namespace, not beside what they deliver.
_DELIVERY_KINDS = (APPLICATION, KUSTOMIZATION, *FLUX_SOURCES)


class Resource(Struct, frozen=True, kw_only=True):
    kind: str
    plural: str
    version: str = ""  # empty until discovery has found it
    namespaced: bool = True
    form: Literal["whole", "metadata", "table"] = "whole"

    @property
    def group(self) -> str:
        return self.kind.partition(".")[2]

    @property
    def rbac_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        return "/" + "/".join(
            quote(part, safe=":")
            for part in (
                *(("apis", self.group) if self.group else ("api",)),
                self.version,
                *(("namespaces", namespace) if namespace and self.namespaced else ()),
                self.plural,
                *((name,) if name else ()),
            )
        )


SEALED_SECRETS = Resource(kind=SEALED_SECRET, plural="sealedsecrets", version="v1alpha1")
SECRETS = Resource(kind=SECRET, plural="secrets", version="v1", form="table")
EVENTS = Resource(kind=EVENT, plural="events", version="v1")


class Listing(Struct, frozen=True):
    """One list, and the watch that follows it."""

    resource: Resource
    namespace: str | None = None
    field_selector: str = ""
    guess: bool = False  # nobody asked for this namespace, so a denial is no fault
    cached: bool = False  # from the API server's cache, as its watch is

    @property
    def kind(self) -> str:
        return self.resource.kind

    @property
    def scope(self) -> tuple[str, str | None]:
        """Stays the same when discovery fills in the version."""
        return self.resource.kind, self.namespace

    @property
    def essential(self) -> bool:
        """A state rests on it, so the cluster is only as fresh as it is."""
        return self.kind in (SEALED_SECRET, SECRET) and not self.guess

    def __str__(self) -> str:
        return self.resource.rbac_name + (f" in {self.namespace}" if self.namespace else "")

    def narrowed(self, namespace: str, field: str, value: str) -> "Listing":
        escaped = value.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
        selector = ",".join(filter(None, (self.field_selector, f"{field}={escaped}")))
        return structs.replace(self, namespace=namespace, field_selector=selector, cached=False)


def plan_listings(source: Source, config: Config) -> list[Listing]:
    namespaces: tuple[str | None, ...] = source.namespaces or (None,)
    listings = [Listing(SEALED_SECRETS, namespace) for namespace in namespaces]
    if not source.status_only:
        listings += [
            # Or an API server with an older etcd reads every Secret that the selector hides, only to drop it.
            Listing(SECRETS, namespace, source.secrets_field_selector, cached=True)
            for namespace in source.secret_namespaces or namespaces
        ]
    listings += [Listing(EVENTS, namespace, "involvedObject.kind=SealedSecret") for namespace in namespaces]
    for resource in _neighbours(config):
        selector = f"metadata.name={CRD_NAME}" if resource.kind == CRD else ""
        everywhere = not resource.namespaced or resource.kind in _DELIVERY_KINDS
        listings += [Listing(resource, namespace, selector) for namespace in ((None,) if everywhere else namespaces)]
    return listings + _controller_listings(source, config)


def _controller_listings(source: Source, config: Config) -> list[Listing]:
    """With a list of namespaces, the controller is usually outside them."""
    if not source.namespaces:
        return []
    homes = [controller.namespace for controller in source.controllers] or USUAL_CONTROLLER_NAMESPACES
    resources = [resource for resource in _neighbours(config) if resource.kind in _CONTROLLER_KINDS]
    listings = []
    for home in sorted(set(homes) - set(source.namespaces)):
        listings += [Listing(resource, home, guess=True) for resource in resources]
        if not source.status_only and not source.secret_namespaces:
            # No selector finds every sealing key, since one may be known only by the controller's --key-prefix.
            listings.append(Listing(SECRETS, home, source.secrets_field_selector, guess=True))
    return listings


def _neighbours(config: Config) -> list[Resource]:
    kinds = {kind.kind: kind for kind in NEIGHBOUR_KINDS}
    for operator in operators(config):
        kinds.setdefault(operator.kind, WatchedKind(operator.kind, operator.plural, operator.namespaced))
    return [
        Resource(
            kind=kind.kind,
            plural=kind.plural,
            version="v1" if kind.kind.partition(".")[2] in _BUILT_IN_GROUPS else "",
            namespaced=kind.namespaced,
            form="metadata" if kind.metadata_only else "whole",
        )
        for kind in kinds.values()
    ]
