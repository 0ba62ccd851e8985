import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from dashboard.config.operators import Operator
from dashboard.config.schema import Config
from dashboard.diagnosis.objects.kinds import (
    APPLICATION,
    CRD,
    FLUX_SOURCES,
    INGRESS,
    KUSTOMIZATION,
    POD,
    SERVICE,
    SERVICE_ACCOUNT,
    WORKLOADS,
)
from dashboard.diagnosis.objects.operators import (
    OperatorObject,
    operator_links,
    operator_ready,
    operators,
    required_labels,
)
from dashboard.diagnosis.objects.snapshot import (
    BUILT_IN_STAMPS,
    EVENT,
    SEALED_SECRET,
    SECRET,
    SealedSecretSnapshot,
    SecretSnapshot,
    Snapshot,
)
from dashboard.kube.redact import argocd, controller, flux, workloads
from dashboard.kube.redact.fields import Raw, mapping, name, number
from dashboard.kube.redact.metadata import common_fields
from dashboard.kube.redact.sealed_secret import sealed

log = logging.getLogger(__name__)


class Redactor:
    def __init__(self, config: Config) -> None:
        stamps = tuple(dict.fromkeys((*BUILT_IN_STAMPS, *config.stamps)))
        self._kept = sealed.Kept(stamps, tuple(sorted(required_labels(config))))
        self._readers: dict[str, Callable[[dict[str, Any], Raw], Snapshot | None]] = {
            **{operator.kind: partial(_operator_object, operator) for operator in operators(config)},
            **dict.fromkeys(WORKLOADS, workloads.workload),
            **dict.fromkeys(FLUX_SOURCES, flux.flux_source),
            SEALED_SECRET: partial(sealed.sealed_secret, kept=self._kept),
            SECRET: partial(sealed.whole_secret, kept=self._kept),
            EVENT: sealed.event,
            POD: workloads.pod,
            SERVICE_ACCOUNT: workloads.service_account,
            INGRESS: workloads.ingress,
            SERVICE: controller.service,
            CRD: controller.definition,
            APPLICATION: argocd.application,
            KUSTOMIZATION: flux.kustomization,
        }

    def redact(self, kind: str, raw: Raw) -> Snapshot | None:
        """None when the object is irrelevant. Of a kind that diagnosis does not know, only the metadata is kept."""
        common = common_fields(kind, mapping(raw.get("metadata")))
        if not common["name"]:
            return None
        read = self._readers.get(kind)
        try:
            return read(common, raw) if read else Snapshot(**common)
        except Exception as error:  # one odd object must not stop a cluster; the error's text could quote it
            log.warning("Could not read %s %s/%s: %s", kind, common["namespace"], common["name"], type(error).__name__)
        if kind in (SEALED_SECRET, SECRET):
            return (SecretSnapshot if kind == SECRET else SealedSecretSnapshot)(
                **common, unreadable="it has an unexpected shape"
            )
        return None

    def redact_metadata(self, kind: str, raw: Raw) -> Snapshot:
        """An owner, of any kind."""
        return Snapshot(**common_fields(kind, mapping(raw.get("metadata"))))

    def secret_row(self, metadata: Raw, type: str | None, key_count: int | None) -> SecretSnapshot:
        """A Secret from the API server's Table form, which has no data."""
        common = common_fields(SECRET, metadata)
        return sealed.secret(common, metadata, self._kept, type_=name(type) or None, key_count=number(key_count))


def _operator_object(operator: Operator, common: dict[str, Any], raw: Raw) -> OperatorObject:
    return OperatorObject(**common, links=operator_links(operator, raw), ready=operator_ready(raw))
