"""Every call that can change a cluster. Each names the object's uid and resourceVersion, or is a dry run."""

from typing import Any, cast

from dashboard.config import Config
from dashboard.diagnosis.actions.writes import Annotations, annotation_patch
from dashboard.diagnosis.cluster.controllers import Controller
from dashboard.diagnosis.objects.snapshot import (
    SEALBOARD_MANAGER,
    SEALED_SECRET,
    SECRET,
    NamespacedName,
    SealedSecretSnapshot,
    SecretSnapshot,
    Snapshot,
)
from dashboard.kube.client.connection import METADATA_LIST, METADATA_ONLY, Connection, KubeError
from dashboard.kube.controller.endpoints import ControllerApi
from dashboard.kube.redact import Redactor
from dashboard.kube.watch.lister import find_raw
from dashboard.kube.watch.resources import SEALED_SECRETS, SECRETS

PLACEHOLDER = "e30="  # "{}", which every type of Secret takes as a value


class Writer:
    """Works on one SealedSecret and its Secret. Whatever the API server says of a Secret comes as metadata only."""

    def __init__(self, connection: Connection, config: Config, key: NamespacedName) -> None:
        self._connection = connection
        self._config = config
        self._redactor = Redactor(config)
        self._key = key

    def read_sealed(self) -> SealedSecretSnapshot | None:
        raw = find_raw(self._connection, SEALED_SECRETS, self._key)
        return None if raw is None else cast(SealedSecretSnapshot, self._redactor.redact(SEALED_SECRET, raw))

    def read_secret(self) -> SecretSnapshot | None:
        raw = find_raw(self._connection, SECRETS, self._key, METADATA_LIST)
        return None if raw is None else self._redactor.secret_row(raw.get("metadata", {}), None, None)

    def annotate(self, target: Snapshot, annotations: Annotations, *, dry_run: bool = False) -> None:
        self._connection.request(
            "PATCH",
            (SECRETS if target.kind == SECRET else SEALED_SECRETS).path(*self._key),
            query={"fieldManager": SEALBOARD_MANAGER, **({"dryRun": "All"} if dry_run else {})},
            body=annotation_patch(target.kind, annotations, **_preconditions(target, dry_run)),
            accept=METADATA_ONLY,
            content_type="application/merge-patch+json",
        )

    def delete(self, secret: Snapshot, *, dry_run: bool = False) -> None:
        # With a body, the API server takes every option from it and ignores the query.
        options = {"preconditions": _preconditions(secret, dry_run), "dryRun": ["All"] if dry_run else []}
        self._connection.request("DELETE", SECRETS.path(*self._key), body=options, accept=METADATA_ONLY)

    def is_immutable(self, secret: Snapshot) -> bool:
        """Metadata does not say, but the API server refuses even a dry run that takes immutability away."""
        try:
            self._connection.request(
                "PATCH",
                SECRETS.path(*self._key),
                query={"fieldManager": SEALBOARD_MANAGER, "dryRun": "All"},
                body={"metadata": {"uid": secret.uid}, "immutable": None},
                accept=METADATA_ONLY,
                content_type="application/merge-patch+json",
            )
        except KubeError as error:
            if error.status == 422:
                return True
            raise
        return False

    def verifies(self, controller: Controller) -> bool:
        """Whether that controller can unseal what the cluster holds now."""
        return ControllerApi(self._connection, controller, self._config.intervals).verify(self._manifest())

    def try_creating(self) -> None:
        """Raises unless the API server would take the Secret that the template describes, if its name were free."""
        spec = self._manifest().get("spec") or {}
        template = spec.get("template") or {}
        metadata = template.get("metadata") or {}
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self._key.name, **{name: metadata.get(name) for name in ("labels", "annotations")}},
            "type": template.get("type"),
            "immutable": template.get("immutable"),
            "data": dict.fromkeys([*(spec.get("encryptedData") or ()), *(template.get("data") or ())], PLACEHOLDER),
        }
        query = {"fieldManager": SEALBOARD_MANAGER, "dryRun": "All"}
        try:
            self._connection.request(
                "POST", SECRETS.path(self._key.namespace), query=query, body=secret, accept=METADATA_ONLY
            )
        except KubeError as error:
            if error.status != 409:  # "already exists" is the last thing that it checks
                raise

    def _manifest(self) -> dict[str, Any]:
        if (raw := find_raw(self._connection, SEALED_SECRETS, self._key)) is None:
            raise KubeError("the SealedSecret is gone", 404)
        return raw


def _preconditions(target: Snapshot, dry_run: bool) -> dict[str, str]:
    return {"uid": target.uid} if dry_run else {"uid": target.uid, "resourceVersion": target.resource_version}
