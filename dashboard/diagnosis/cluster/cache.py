"""The questions that diagnosis asks of one cluster. `view.ClusterView` keeps the answers current."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from heapq import nsmallest

from dashboard.config.schema import Config, ControllerConfig
from dashboard.diagnosis.cluster.controllers import Certificate, Controller, ControllerSummary, SealingKey
from dashboard.diagnosis.cluster.coverage import ClusterInfo, Coverage, Gap
from dashboard.diagnosis.cluster.discovery import discover
from dashboard.diagnosis.cluster.store import Store
from dashboard.diagnosis.cluster.visibility import SecretFilter
from dashboard.diagnosis.objects.bindings import Probe
from dashboard.diagnosis.objects.neighbours import (
    APPLICATION,
    CRD,
    CRD_NAME,
    NEIGHBOUR_KINDS,
    SERVICE,
    Application,
    Definition,
    Pod,
    Requirer,
    Service,
    Workload,
)
from dashboard.diagnosis.objects.operators import operators
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, SECRET, Key, OwnerRef, SealedSecret, Secret, Snapshot

_STATUS_ONLY = Gap(reason="status-only")
_NOT_ASKED = Gap(reason="not-asked")
_MAX_SHARERS = 5


class ClusterCache:
    def __init__(self, info: ClusterInfo, config: Config, controllers: Sequence[ControllerConfig] = ()) -> None:
        self.info = info
        self.config = config
        self.coverage = Coverage(info)
        self.secret_filter = SecretFilter(info.secrets_field_selector)
        self.operator_kinds = tuple(operator.kind for operator in operators(config))
        self.watched_kinds = {*self.operator_kinds, *(kind.kind for kind in NEIGHBOUR_KINDS)}
        self.managers: set[str] = set()  # the field managers that controllers have been seen to write as
        self.has_status = False  # some SealedSecret here has had one
        self.behind: set[Key] = set()  # observedGeneration is not the generation
        self.awaited: set[Key] = set()  # the server saw the spec change in effect, and the controller has not answered
        self.orphans: set[Key] = set()  # Secrets that look unsealed and have no SealedSecret
        # Secrets that something names, where neither a Secret nor a SealedSecret is in sight. The value is what
        # requires each, or None until `absences` has worked that out.
        self.unmade: dict[Key, tuple[Requirer, ...] | None] = {}
        self.unmade_revision = 0  # grows whenever `unmade` may have changed
        self.deleted: dict[Key, datetime] = {}  # SealedSecrets that the server saw go, and when
        self._store = Store()
        self._sealed_keys: set[Key] = set()
        self.configured = controllers
        self.troubled: set[Key] = set()  # status or an event tells of a failure
        self._certificates: dict[Key, Certificate | Gap] = {}
        self._owners: dict[str, Snapshot | Gap | None] = {}
        self._probes: dict[Key, dict[str, Probe]] = {}
        self._probe_gaps: dict[Key, Gap] = {}
        self._controllers: tuple[Controller, ...] = ()
        self._summaries: dict[Key, ControllerSummary] = {}
        self._discover()

    def get(self, kind: str, key: Key) -> Snapshot | None:
        return self._store.get(kind, *key)

    def objects(self, kind: str, namespace: str | None = None) -> Iterable[Snapshot]:
        return self._store.objects(kind, namespace)

    def kinds(self) -> list[str]:
        return self._store.kinds()

    def namespaces(self, kind: str) -> list[str]:
        return self._store.namespaces(kind)

    def sealed(self, key: Key) -> SealedSecret | None:
        found = self._store.get(SEALED_SECRET, *key)
        return found if isinstance(found, SealedSecret) else None

    def sealed_keys(self) -> list[Key]:
        return list(self._sealed_keys)

    def secret_of(self, sealed: SealedSecret) -> Secret | Gap | None:
        """The Secret, why it could not be seen, or None when there is none."""
        if self.info.status_only:
            return _STATUS_ONLY
        found = self._store.get(SECRET, sealed.namespace, sealed.name)
        secret = found if isinstance(found, Secret) else None
        if self.secret_filter.hides(sealed.namespace, sealed.name, secret.type if secret else sealed.template.type):
            return self.secret_filter.gap
        if secret and secret.unreadable:
            return Gap(reason="error", detail=secret.unreadable)
        return secret or self.coverage.gap(SECRET, sealed.namespace)

    def mentions(self, key: Key) -> list[Snapshot]:
        """The events, consumers and operators' objects that name it."""
        return self._store.at(self._store.mentions[key])

    def sharing(self, digest: str, but: Key | None = None) -> list[SealedSecret]:
        """A few of the SealedSecrets that hold this ciphertext, those without trouble first."""
        keys = set(self._store.digests[digest]) - {but} if digest else set()
        groups = (keys - self.troubled, keys & self.troubled)
        return [sealed for group in groups for key in nsmallest(_MAX_SHARERS, group) if (sealed := self.sealed(key))]

    def owner(self, namespace: str, ref: OwnerRef) -> Snapshot | Gap | None:
        """The owner of something in that namespace, why it could not be seen, or None when it is gone."""
        if not self.settles(namespace, ref):
            return self._owners.get(ref.uid, _NOT_ASKED)
        found = self._namesake(namespace, ref)
        return found if found and found.uid == ref.uid else None

    def settles(self, namespace: str, ref: OwnerRef) -> bool:
        """Whether the listed objects alone tell if that owner exists."""
        if self._namesake(namespace, ref):
            return True
        return ref.full_kind == SEALED_SECRET and not self.coverage.gap(SEALED_SECRET, namespace)

    def _namesake(self, namespace: str, ref: OwnerRef) -> Snapshot | None:
        kind = ref.full_kind
        return self._store.get(kind, namespace, ref.name) or self._store.get(kind, "", ref.name)

    def applications(self, name: str) -> list[Application]:
        found = (self._store.get(APPLICATION, namespace, name) for namespace in sorted(self.namespaces(APPLICATION)))
        return [application for application in found if isinstance(application, Application)]

    def definition(self) -> Definition | None:
        found = self._store.get(CRD, "", CRD_NAME)
        return found if isinstance(found, Definition) else None

    def controllers(self) -> tuple[Controller, ...]:
        return self._controllers

    def controller_for(self, sealed: SealedSecret) -> Controller | None:
        covering = [controller for controller in self._controllers if controller.covers(sealed)]
        if len(covering) > 1:
            covering.sort(key=lambda controller: (controller.ready is False, not controller.surely_covers(sealed)))
        return covering[0] if covering else None

    def summary_of(self, controller: Controller) -> ControllerSummary:
        return self._summaries[controller.key]

    def probes(self, sealed: SealedSecret) -> tuple[Probe, ...]:
        """The answers that still hold for this ciphertext and the controller's keys."""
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

    def probe_gap(self, key: Key) -> Gap | None:
        return self._probe_gaps.get(key)

    def _discover(self) -> None:
        runners = [runner for runner in self._store.at(self._store.runners) if isinstance(runner, Workload | Pod)]
        self._controllers = discover(runners, self.configured, self._certificates, self._services, self._sealing_keys)
        self._summaries = {controller.key: controller.summary() for controller in self._controllers}

    def _services(self, namespace: str) -> list[Service]:
        return [service for service in self._store.objects(SERVICE, namespace) if isinstance(service, Service)]

    def _sealing_keys(self, controller: Controller) -> tuple[SealingKey, ...] | None:
        namespace = controller.namespace
        hidden = self.secret_filter.hides_names or self.secret_filter.hides(namespace, None, "kubernetes.io/tls")
        if hidden or self.info.status_only or self.coverage.gap(SECRET, namespace):
            return None
        secrets = self._store.at(self._store.sealing_keys[namespace])
        if (unlabelled := self._store.get(SECRET, namespace, controller.key_prefix)) and unlabelled not in secrets:
            secrets.append(unlabelled)
        keys = [
            SealingKey(
                name=secret.name,
                created_at=secret.created_at,
                made_by=next((write.manager for write in secret.writes or () if write.keys or write.string_keys), ""),
            )
            for secret in secrets
            if isinstance(secret, Secret)
        ]
        if not keys and self.info.is_partial:
            return None  # a careful person leaves them out
        if not keys and "key-prefix" in controller.unknown_flags:
            return None  # any Secret may be its key
        return tuple(sorted(keys, key=lambda key: key.created_at.timestamp() if key.created_at else 0))
