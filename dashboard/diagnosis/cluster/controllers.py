"""A sealed-secrets controller: what it covers and what its version can do."""

import re
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Literal

from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.objects.label_selectors import selects
from dashboard.diagnosis.objects.snapshot import SEALBOARD_MANAGER, Frozen, NamespacedName, SealedSecretSnapshot

USUAL_MANAGER = "controller"  # assumed only when nothing in the cluster shows the real name
# What is known of the API server's service proxy, which kubeseal needs. A `url` in the settings bypasses it.
Proxy = Literal["usable", "blocked", "bypassed"]


class Feature(StrEnum):
    TEMPLATE_DATA = "template.data"
    STATUS = "status"
    RECREATE = "recreating a deleted Secret"
    QUIET_METADATA = "ignoring metadata changes"
    SKIP_OWNER = "skip-set-owner-references"
    PATCH = "patch"
    EXACT_STATUS = "a reliable observedGeneration"
    IMMUTABLE = "immutable"
    PATCH_EMPTY = "patching an empty Secret"
    SPRIG = "sprig functions"


SINCE = {
    Feature.TEMPLATE_DATA: "0.16.0",
    Feature.STATUS: "0.17.0",
    Feature.RECREATE: "0.19.0",
    Feature.QUIET_METADATA: "0.20.3",
    Feature.SKIP_OWNER: "0.22.0",
    Feature.PATCH: "0.23.0",
    Feature.EXACT_STATUS: "0.24.3",
    Feature.IMMUTABLE: "0.25.0",
    Feature.PATCH_EMPTY: "0.26.1",
    Feature.SPRIG: "0.27.0",
}


@lru_cache(maxsize=256)
def version_supports(version: str, feature: Feature) -> bool:
    """An unknown version gets the benefit of the doubt."""
    numbers = _numbers(version)
    return not numbers or numbers >= _numbers(SINCE[feature])


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"v?(\d{1,6})\.(\d{1,6})\.(\d{1,6})", version)
    return tuple(map(int, found.groups())) if found else ()


class Certificate(Frozen, kw_only=True):
    not_before: datetime
    not_after: datetime
    fingerprint: str


class SealingKey(Frozen, kw_only=True):
    name: str
    created_at: datetime | None = None
    made_by: str = ""  # the field manager that wrote its data


class ControllerSummary(Frozen, kw_only=True):
    """The part that every verdict keeps, so it holds nothing that changes often."""

    namespace: str
    name: str
    version: str = ""
    ready: bool | None = None
    service: str = ""
    flags: dict[str, str] = {}
    unknown_flags: tuple[str, ...] = ()
    proxy: Proxy = "usable"
    newest_key: str = ""  # its Secret holds the certificate; not set while kubeseal can fetch that through the proxy

    @property
    def key(self) -> NamespacedName:
        return NamespacedName(self.namespace, self.name)

    @property
    def key_prefix(self) -> str:
        return self.flags.get("key-prefix", "sealed-secrets-key")

    def loads_unlabelled(self, secret: NamespacedName) -> bool:
        """The Secret that is named exactly like the prefix is a sealing key, even without the label."""
        return secret == NamespacedName(self.namespace, self.key_prefix)

    def flag(self, name: str) -> bool | None:
        """A boolean flag, as Go reads it."""
        value = self.flags.get(name)
        return None if value is None else value.lower() in ("1", "t", "true")

    def covers_namespace(self, namespace: str) -> bool:
        additional = self.flags.get("additional-namespaces", "")
        # Naming additional namespaces narrows it to those and its own, whatever --all-namespaces says.
        if not additional and self.flag("all-namespaces") is not False:
            return True
        return namespace in (self.namespace, *additional.split(",")) or "additional-namespaces" in self.unknown_flags

    def supports(self, feature: Feature) -> bool:
        if feature is Feature.STATUS and (chosen := self.flag("update-status")) is not None:
            return chosen
        if feature is Feature.RECREATE and self.flag("skip-recreate"):
            return False
        return version_supports(self.version, feature)


class Controller(ControllerSummary, kw_only=True):
    kind: str = ""  # of its workload; empty when only the settings or its Pods tell of it
    image: str = ""
    started_at: datetime | None = None
    restarts: int = 0
    port: str = ""
    url: str = ""
    keys: tuple[SealingKey, ...] | None = None  # oldest first; None when they cannot be seen
    certificate: Certificate | None = None
    certificate_gap: Gap | None = None
    fingerprint: str = ""  # changes when the keys that it has loaded may have

    def summary(self) -> ControllerSummary:
        return ControllerSummary(**{field: getattr(self, field) for field in ControllerSummary.__struct_fields__})

    def covers(self, sealed: SealedSecretSnapshot) -> bool:
        """False only when its flags rule the object out."""
        return self.covers_namespace(sealed.namespace) and self._selects(sealed) is not False

    def surely_covers(self, sealed: SealedSecretSnapshot) -> bool:
        narrowing = {"all-namespaces", "additional-namespaces", "label-selector"}
        known = bool(self.image) and narrowing.isdisjoint(self.unknown_flags)
        return known and self.covers_namespace(sealed.namespace) and self._selects(sealed) is True

    def _selects(self, sealed: SealedSecretSnapshot) -> bool | None:
        selector = self.flags.get("label-selector")
        return selects(selector, sealed.labels) if selector else True


def is_person(manager: str) -> bool:
    return manager == SEALBOARD_MANAGER or manager.startswith("kubectl")


def status_managers(sealed: SealedSecretSnapshot) -> list[str]:
    """Who wrote its status and nothing of its spec: the controller, whatever its executable is called."""
    return [
        write.manager
        for write in sealed.managed_fields or ()
        if "status" in write.fields and "spec" not in write.fields and not is_person(write.manager)
    ]
