"""Which Secrets other operators read and create, as data."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Literal

from dashboard.config.operators import Creates, Operator, Reads
from dashboard.config.schema import Config
from dashboard.diagnosis.objects.snapshot import Frozen, Snapshot

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
# controller-runtime's wording, which most operators pass on.
_ALREADY_OWNED = re.compile(r"Object ([-a-z0-9]{1,63})/([-a-z0-9.]{1,253}) is already owned by another SealedSecret\b")
_CLUSTER_REFERENCE = "spec.rabbitmqClusterReference"


class OperatorSecretRef(Frozen, kw_only=True):
    """What an operator's object does with one Secret."""

    secret: str
    namespace: str = ""  # empty for the object's own
    relation: Literal["reads", "creates", "conflict"]  # conflict: it reports that it cannot own the Secret
    field: str = ""  # where the name stands; empty for a name that follows from the object's own
    labels: dict[str, str] = {}  # that the Secret needs
    shared: bool = False  # creates: it writes beside other writers, and takes no ownership


class OperatorObject(Snapshot, kw_only=True):
    """Filled by `operators.operator_links` and `operators.operator_ready`."""

    links: tuple[OperatorSecretRef, ...] = ()
    ready: bool | None = None


def _topology(kind: str, plural: str, *paths: str, creates: tuple[Creates, ...] = ()) -> Operator:
    labels = {"rabbitmq.com/topology-operator": "true"}
    connection = Reads(
        path=f"{_CLUSTER_REFERENCE}.connectionSecret.name", namespace=f"{_CLUSTER_REFERENCE}.namespace", labels=labels
    )
    reads = (*(Reads(path=path, labels=labels) for path in paths), connection)
    return Operator(kind=f"{kind}.rabbitmq.com", plural=plural, reads=reads, creates=creates)


@cache
def _built_in() -> tuple[Operator, ...]:
    imported = "spec.importCredentialsSecret.name"
    return (
        _topology("User", "users", imported, creates=(Creates(name="{name}-user-credentials", unless={imported: ()}),)),
        _topology("Federation", "federations", "spec.uriSecret.name"),
        _topology("Shovel", "shovels", "spec.uriSecret.name"),
        _topology("SchemaReplication", "schemareplications", "spec.upstreamSecret.name"),
        _topology("Binding", "bindings"),
        _topology("Exchange", "exchanges"),
        _topology("OperatorPolicy", "operatorpolicies"),
        _topology("Permission", "permissions"),
        _topology("Policy", "policies"),
        _topology("Queue", "queues"),
        _topology("SuperStream", "superstreams"),
        _topology("TopicPermission", "topicpermissions"),
        _topology("Vhost", "vhosts"),
        Operator(
            kind="RabbitmqCluster.rabbitmq.com",
            plural="rabbitmqclusters",
            reads=(
                Reads(path="spec.tls.secretName"),
                Reads(path="spec.tls.caSecretName"),
                Reads(path="spec.imagePullSecrets.name"),
                Reads(path="spec.secretBackend.externalSecret.name"),
            ),
            creates=(
                Creates(
                    name="{name}-default-user",
                    unless={
                        "spec.secretBackend.vault.defaultUserPath": (),
                        "spec.secretBackend.externalSecret.name": (),
                    },
                ),
                Creates(name="{name}-erlang-cookie"),
            ),
        ),
        Operator(
            kind="Certificate.cert-manager.io",
            plural="certificates",
            reads=(
                Reads(path="spec.keystores.jks.passwordSecretRef.name"),
                Reads(path="spec.keystores.pkcs12.passwordSecretRef.name"),
            ),
            creates=(Creates(path="spec.secretName"),),
        ),
        Operator(
            kind="ExternalSecret.external-secrets.io",
            plural="externalsecrets",
            reads=(Reads(path="spec.target.template.templateFrom.secret.name"),),
            creates=(
                Creates(
                    path="spec.target.name",
                    name="{name}",
                    unless={"spec.target.creationPolicy": ("None",), "spec.target.manifest.kind": ()},
                    shared_if={"spec.target.creationPolicy": ("Merge", "CreateOrMerge")},
                ),
            ),
        ),
    )


def operators(config: Config) -> tuple[Operator, ...]:
    """The built-in ones and those of the settings, which replace a built-in one of the same kind."""
    return tuple({operator.kind: operator for operator in (*_built_in(), *config.operators)}.values())


def required_labels(config: Config) -> frozenset[str]:
    """The labels whose values redaction keeps on Secrets and templates."""
    return frozenset(label for operator in operators(config) for read in operator.reads for label in read.labels)


def operator_links(operator: Operator, raw: Mapping[str, Any]) -> tuple[OperatorSecretRef, ...]:
    """Takes only well-formed Secret names out of a raw object, whatever its shape."""
    namespace = next(_names(raw, operator.secret_namespace), "")
    links = [
        OperatorSecretRef(
            secret=name, namespace=own_namespace or namespace, relation="reads", field=read.path, labels=read.labels
        )
        for read in operator.reads
        for own_namespace, name in _read(raw, read)
    ]
    conflicts = {
        (found[1], found[2])
        for message in _values(raw, "status.conditions.message")
        if isinstance(message, str) and (found := _ALREADY_OWNED.search(message))
    }
    contested = {name for _, name in conflicts}
    for creates in operator.creates:
        shared = _holds(raw, creates.shared_if)
        for name, field in _created(raw, creates):
            # A clash proves that this version of the operator makes the Secret after all.
            if name in contested or not _holds(raw, creates.unless):
                links.append(
                    OperatorSecretRef(secret=name, namespace=namespace, relation="creates", field=field, shared=shared)
                )
    links += [OperatorSecretRef(secret=name, namespace=where, relation="conflict") for where, name in sorted(conflicts)]
    return tuple(links)


def operator_ready(raw: Mapping[str, Any]) -> bool | None:
    for condition in _values(raw, "status.conditions"):
        if isinstance(condition, Mapping) and condition.get("type") == "Ready":
            return {"True": True, "False": False}.get(str(condition.get("status")))
    return None


def _read(raw: Mapping[str, Any], read: Reads) -> Iterator[tuple[str, str]]:
    """Each Secret's namespace, if it has its own, and name. In a list, both come from the same entry."""
    steps, namespace_steps = read.path.split("."), (read.namespace or "").split(".")
    shared = 0
    while shared < min(len(steps), len(namespace_steps)) - 1 and steps[shared] == namespace_steps[shared]:
        shared += 1
    for entry in _values(raw, ".".join(steps[:shared])) if shared else [raw]:
        namespace = next(_names(entry, ".".join(namespace_steps[shared:])), "")
        yield from ((namespace, name) for name in _names(entry, ".".join(steps[shared:])))


def _created(raw: Mapping[str, Any], creates: Creates) -> list[tuple[str, str]]:
    if named := [(name, creates.path or "") for name in _names(raw, creates.path)]:
        return named
    return [(creates.name.replace("{name}", own), "") for own in _names(raw, "metadata.name") if creates.name]


def _holds(raw: Mapping[str, Any], conditions: Mapping[str, tuple[str, ...]]) -> bool:
    return any(
        _as_written(value) in wanted if wanted else value
        for path, wanted in conditions.items()
        for value in _values(raw, path)
    )


def _as_written(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _names(raw: Mapping[str, Any], path: str | None) -> Iterator[str]:
    values = _values(raw, path) if path else []
    return (value for value in values if isinstance(value, str) and _NAME.fullmatch(value))


def _values(raw: Mapping[str, Any], path: str) -> list[Any]:
    found: list[Any] = [raw]
    for step in path.split("."):
        children = [parent.get(step) for parent in found if isinstance(parent, Mapping)]
        found = [value for child in children for value in (child if isinstance(child, list) else [child])]
    return found
