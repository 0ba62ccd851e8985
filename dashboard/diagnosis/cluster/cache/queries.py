"""What a cache holds, and the questions that diagnosis asks about it."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from datetime import datetime
from heapq import nsmallest
from typing import Any, NamedTuple, Self, TypeVar, cast

from dashboard.config.schema import Config, ControllerConfig
from dashboard.diagnosis.cluster.controllers import (
    Certificate,
    Controller,
    ControllerSummary,
    SealingKey,
    controller_for,
)
from dashboard.diagnosis.cluster.copies import Copies, copies_of, sources_of
from dashboard.diagnosis.cluster.coverage import ClusterInfo, Coverage, Gap, SecretFilter
from dashboard.diagnosis.cluster.discovery import discover
from dashboard.diagnosis.cluster.indexes import IndexedObjects, WrongReferenceMemo
from dashboard.diagnosis.cluster.issuers import ClusterIssuers
from dashboard.diagnosis.objects.bindings import Probe
from dashboard.diagnosis.objects.delivery import (
    APPLICATION,
    ArgoApplication,
    GitOpsObject,
)
from dashboard.diagnosis.objects.kinds import CRD, CRD_NAME, NAMESPACE, SERVICE, SERVICE_ACCOUNT, watched_kinds
from dashboard.diagnosis.objects.rbac import RoleBindingSnapshot
from dashboard.diagnosis.objects.reloader import ReloaderSpec
from dashboard.diagnosis.objects.snapshot import (
    SEALED_SECRET,
    SECRET,
    NamespacedName,
    OwnerRef,
    SealedSecretSnapshot,
    SecretSnapshot,
    Snapshot,
)
from dashboard.diagnosis.objects.workloads import (
    CrdSnapshot,
    OperatorObject,
    Requirer,
    ServiceSnapshot,
    Workload,
)

T = TypeVar("T")
Subject = TypeVar("Subject", Controller, Workload)

_STATUS_ONLY = Gap(reason="status-only")
_NOT_ASKED = Gap(reason="not-asked")
_NO_COPIES = Copies([])
_MAX_SHARERS = 5
_MAX_HOLDERS = _MAX_SHARERS + 1  # one of them may be the object that asks
_MAX_OWNERS = 30


class FirstHolders(NamedTuple):
    """Of the SealedSecrets that hold one ciphertext, the first few by name. Only they are compared with the rest."""

    working: list[NamespacedName]
    failing: list[NamespacedName]

    def may_include(self, key: NamespacedName, *, is_failing: bool) -> bool:
        """Whether that holder was among them, or would be now."""
        group = self.failing if is_failing else self.working
        return key in self.working or key in self.failing or len(group) < _MAX_HOLDERS or key < group[-1]


class CacheQueries:
    """The half of `ClusterCache` that only reads."""

    def __init__(self, info: ClusterInfo, config: Config, controllers: Sequence[ControllerConfig] = ()) -> None:
        self.info = info
        self.config = config
        self.coverage = Coverage(info)
        self.secret_filter = SecretFilter(info.secrets_field_selector)
        self.watched_kinds = watched_kinds(config)
        referring = [entry for entry in self.watched_kinds.values() if issubclass(entry.snapshot, OperatorObject)]
        # Those that every installation is meant to read, and all that can read a Secret.
        self.operator_kinds = tuple(e.kind for e in referring if e.snapshot is OperatorObject and not e.access)
        self.reader_kinds = tuple(e.kind for e in referring if e.operator or e.access)
        self.managers: set[str] = set()  # the field managers that controllers have been seen to write as
        self.has_status = False  # whether any SealedSecret in the cluster has had a status
        self.behind: set[NamespacedName] = set()  # SealedSecrets whose observedGeneration is not their generation
        # A poller saw the spec of each change, and the controller has not handled the change yet.
        self.awaited: set[NamespacedName] = set()
        self.mistyped: set[NamespacedName] = set()  # SealedSecrets that a controller may be unable to decode
        self.orphans: set[NamespacedName] = set()  # Secrets that look unsealed and have no SealedSecret
        # Secrets that an object names, although the cache has no Secret or SealedSecret of that name. The value is what
        # requires each, or None until `absences` has worked that out.
        self.dangling: dict[NamespacedName, tuple[Requirer, ...] | None] = {}
        self.dangling_revision = 0  # grows whenever `dangling` or `wrong_references` may have changed
        self.wrong_references = WrongReferenceMemo()
        self.deleted: dict[NamespacedName, datetime] = {}  # SealedSecrets whose deletion a poller saw, and when
        self._objects = IndexedObjects()
        self._issuers = ClusterIssuers()
        self._sealed_keys: set[NamespacedName] = set()
        self.configured = controllers
        self.failing: set[NamespacedName] = set()  # SealedSecrets whose status or events report a failure
        self._certificates: dict[NamespacedName, Certificate | Gap] = {}
        self._owners: dict[str, Snapshot | Gap | None] = {}
        self._probes: dict[NamespacedName, dict[str, Probe]] = {}
        self._probe_gaps: dict[NamespacedName, Gap] = {}
        self._controllers: tuple[Controller, ...] = ()
        self._summaries: dict[NamespacedName, ControllerSummary] = {}
        self._widely_held: dict[str, FirstHolders] = {}  # by digest, so that no diagnosis goes through all holders
        self._answers: dict[tuple[object, str, NamespacedName], Any] = {}
        self._discover()

    def get(self, kind: str, key: NamespacedName) -> Snapshot | None:
        return self._objects.get(kind, *key)

    def objects(self, kind: str, namespace: str | None = None) -> Iterable[Snapshot]:
        return self._objects.objects(kind, namespace)

    def kinds(self) -> list[str]:
        return self._objects.kinds()

    def namespaces(self, kind: str) -> list[str]:
        return self._objects.namespaces(kind)

    def sealed(self, key: NamespacedName) -> SealedSecretSnapshot | None:
        found = self._objects.get(SEALED_SECRET, *key)
        return found if isinstance(found, SealedSecretSnapshot) else None

    def sealed_keys(self) -> list[NamespacedName]:
        return list(self._sealed_keys)

    def secret_of(self, sealed: SealedSecretSnapshot) -> SecretSnapshot | Gap | None:
        """Returns the Secret, or a Gap if it could not be read, or None if it is proven absent."""
        if self.info.status_only:
            return _STATUS_ONLY
        found = self._objects.get(SECRET, sealed.namespace, sealed.name)
        secret = found if isinstance(found, SecretSnapshot) else None
        if self.secret_filter.hides(sealed.namespace, sealed.name, secret.type if secret else sealed.template.type):
            return self.secret_filter.gap
        if secret and secret.unreadable:
            return Gap(reason="error", detail=secret.unreadable)
        return secret or self.coverage.gap(SECRET, sealed.namespace)

    def mentions(self, key: NamespacedName) -> list[Snapshot]:
        """The events, consumers and operators' objects that name this SealedSecret or its Secret."""
        return self._objects.at(self._objects.mentions[key])

    def also_naming(self, key: NamespacedName) -> list[Snapshot]:
        """The consumers that have this Secret in `also_names`."""
        return self._objects.at(self._objects.also_naming[key])

    def is_mentioned(self, key: NamespacedName) -> bool:
        return key in self._objects.mentions

    def owned_by(self, owner: Snapshot) -> list[Snapshot]:
        return self._objects.at(self._objects.children[owner.uid])

    def owns_anything(self, owner: Snapshot) -> bool:
        return owner.uid in self._objects.children

    def copies(self, key: NamespacedName) -> Copies:
        return copies_of(self._objects, key) if self._objects.copies else _NO_COPIES

    def sources(self, key: NamespacedName) -> list[NamespacedName]:
        """The Secrets that this one may be a copy of."""
        return sources_of(self._objects, self.get(SECRET, key))

    def sharing(self, digest: str, but: NamespacedName | None = None) -> list[SealedSecretSnapshot]:
        """A few of the SealedSecrets that hold this ciphertext. Those that are not failing come first."""
        groups = self._first_holders(digest) if digest else ()
        keys = [key for group in groups for key in [key for key in group if key != but][:_MAX_SHARERS]]
        return [sealed for key in keys if (sealed := self.sealed(key))]

    def _first_holders(self, digest: str) -> FirstHolders:
        if known := self._widely_held.get(digest):
            return known
        keys = set(self._objects.digests[digest])
        found = FirstHolders(nsmallest(_MAX_HOLDERS, keys - self.failing), nsmallest(_MAX_HOLDERS, keys & self.failing))
        if len(keys) > 2 * _MAX_HOLDERS:
            self._widely_held[digest] = found
        return found

    def owner(self, namespace: str, ref: OwnerRef) -> Snapshot | Gap | None:
        """Returns the owner of an object in `namespace`, or a Gap if it could not be read, or None if it is gone."""
        if not self._is_owner_listed(namespace, ref):
            return self._owners.get(ref.uid, _NOT_ASKED)
        found = self._find_by_name(namespace, ref)
        return found if found and found.uid == ref.uid else None

    def owners_above(self, start: Snapshot) -> Iterator[tuple[Snapshot, OwnerRef, Snapshot | Gap | None]]:
        """Yields (owned object, reference, owner) for every level above `start`, following each owner once."""
        queue, seen = [start], {start.uid}
        for child in queue:
            for ref in child.owners[:_MAX_OWNERS]:
                owner = self.owner(child.namespace, ref)
                yield child, ref, owner
                if isinstance(owner, Snapshot) and owner.uid not in seen and len(queue) < _MAX_OWNERS:
                    seen.add(owner.uid)
                    queue.append(owner)

    def unanswered_owners(self, key: NamespacedName, answered: Container[str]) -> set[tuple[str, OwnerRef]]:
        accounts = [found for found in self.mentions(key) if found.kind == SERVICE_ACCOUNT]
        return {
            (child.namespace, ref)
            for start in (self.sealed(key), self.get(SECRET, key), *accounts)
            if start
            for child, ref, _ in self.owners_above(start)
            if ref.uid not in answered and not self._is_owner_listed(child.namespace, ref)
        }

    def _is_owner_listed(self, namespace: str, ref: OwnerRef) -> bool:
        """Whether the lists alone show if the owner exists, so that it need not be fetched."""
        if self._find_by_name(namespace, ref):
            return True
        return ref.full_kind == SEALED_SECRET and not self.coverage.gap(SEALED_SECRET, namespace)

    def _find_by_name(self, namespace: str, ref: OwnerRef) -> Snapshot | None:
        kind = ref.full_kind
        return self._objects.get(kind, namespace, ref.name) or self._objects.get(kind, "", ref.name)

    def applications(self, name: str) -> list[ArgoApplication]:
        found = (self._objects.get(APPLICATION, namespace, name) for namespace in sorted(self.namespaces(APPLICATION)))
        return [application for application in found if isinstance(application, ArgoApplication)]

    def listing_secret(self, key: NamespacedName) -> list[GitOpsObject]:
        """The Applications and Kustomizations whose status lists such a Secret, in this cluster or another."""
        found = self._objects.at(self._objects.listing_secret[str(key)])
        return [each for each in found if isinstance(each, GitOpsObject)]

    def definition(self) -> CrdSnapshot | None:
        found = self._objects.get(CRD, "", CRD_NAME)
        return found if isinstance(found, CrdSnapshot) else None

    def has_cluster_scoped_crd(self) -> bool:
        """Where the CRD was not read, a SealedSecret without a namespace shows it."""
        definition = self.definition()
        return definition.is_cluster_scoped if definition else any(each.uid for each in self.objects(SEALED_SECRET, ""))

    def is_terminating(self, namespace: str) -> bool:
        found = self._objects.get(NAMESPACE, "", namespace)
        return found is not None and found.deleted_at is not None

    def controllers(self) -> tuple[Controller, ...]:
        return self._controllers

    def controller_for(self, sealed: SealedSecretSnapshot) -> Controller | None:
        return controller_for(self._controllers, sealed)

    def reloaders(self) -> list[ReloaderSpec]:
        found = self._objects.at(self._objects.reloaders)
        return [each.reloader for each in found if isinstance(each, Workload) and each.reloader]

    def bindings_of(self, subjects: Iterable[str]) -> list[RoleBindingSnapshot]:
        found = self._objects.at({address for subject in subjects for address in self._objects.bindings[subject]})
        return cast("list[RoleBindingSnapshot]", found)

    def until_changed(self, ask: Callable[[Self, Subject], T], subject: Subject) -> T:
        """Returns `ask(self, subject)`, which is worked out once for all the diagnoses between two changes."""
        question = (ask, subject.kind if isinstance(subject, Workload) else "", subject.key)
        if question not in self._answers:
            self._answers[question] = ask(self, subject)
        return cast("T", self._answers[question])

    def summary_of(self, controller: Controller) -> ControllerSummary:
        return self._summaries[controller.key]

    def probes(self, sealed: SealedSecretSnapshot) -> tuple[Probe, ...]:
        """The probe results that are still valid for the current ciphertext and the controller's current keys."""
        answers = self._probes.get(sealed.key)
        controller = self.controller_for(sealed) if answers else None
        if not answers or not controller:
            return ()
        return tuple(
            probe
            for item in sealed.items
            if (probe := answers.get(item.key))
            and (probe.digest, probe.controller_fingerprint) == (item.digest, controller.fingerprint)
        )

    def probe_gap(self, key: NamespacedName) -> Gap | None:
        return self._probe_gaps.get(key)

    def fetched(
        self,
    ) -> tuple[dict[str, Snapshot | Gap | None], dict[NamespacedName, tuple[Probe, ...]], dict[NamespacedName, Gap]]:
        """Copies of what `set_owner` was given, by uid, and of the probes and gaps that `set_probes` was given."""
        probes = {key: tuple(answers.values()) for key, answers in self._probes.items()}
        return dict(self._owners), probes, dict(self._probe_gaps)

    def _discover(self) -> None:
        running = self._objects.controller_workloads.values()
        self._controllers = discover(running, self.configured, self._certificates, self._services, self._sealing_keys)
        self._summaries = {controller.key: controller.summary() for controller in self._controllers}

    def _services(self, namespace: str) -> list[ServiceSnapshot]:
        return [each for each in self.objects(SERVICE, namespace) if isinstance(each, ServiceSnapshot)]

    def _sealing_keys(self, controller: Controller) -> tuple[SealingKey, ...] | None:
        """The controller's sealing keys, oldest first, or None if their Secrets cannot be seen."""
        namespace = controller.namespace
        hidden = self.secret_filter.hides_names or self.secret_filter.hides(namespace, None, "kubernetes.io/tls")
        if hidden or self.info.status_only or self.coverage.gap(SECRET, namespace):
            return None
        secrets = self._objects.at(self._objects.sealing_keys[namespace])
        if (unlabelled := self._objects.get(SECRET, namespace, controller.key_prefix)) and unlabelled not in secrets:
            secrets.append(unlabelled)
        keys = [SealingKey.of(secret) for secret in secrets if isinstance(secret, SecretSnapshot)]
        if not keys and self.info.is_partial:
            return None  # people usually leave sealing keys out of an export, so this proves nothing
        if not keys and "key-prefix" in controller.unknown_flags:
            return None  # without the prefix, any Secret may be its key
        return tuple(sorted(keys, key=lambda key: key.created_at.timestamp() if key.created_at else 0))
