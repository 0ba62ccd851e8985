"""Whatever uses a Secret: only the references are kept, never a literal value, a command or an argument."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from dashboard.diagnosis.neighbours import CRON_JOB, DAEMON_SET, JOB, Consumer, Container, Pod, Use, Via, Workload
from dashboard.kube.redact.controller import controller_in
from dashboard.kube.redact.fields import Raw, at, mapping, mappings, moment, name, number

_NOT_STARTED = {"ContainerCreating", "PodInitializing", "CreateContainerConfigError"}
_CANNOT_PULL = {"ErrImagePull", "ImagePullBackOff"}


def workload(common: dict[str, Any], raw: Raw) -> Workload:
    kind, spec, status = common["kind"], mapping(raw.get("spec")), mapping(raw.get("status"))
    template = at(spec, "jobTemplate", "spec", "template") if kind == CRON_JOB else at(spec, "template")
    pod_spec, conditions = at(template, "spec"), mappings(status.get("conditions"))
    controller = None if kind in (JOB, CRON_JOB) else controller_in(template, at(raw, "metadata", "labels"))
    updates = (moment(condition.get("lastUpdateTime")) for condition in conditions)
    return Workload(
        **common,
        uses=_pod_uses(pod_spec),
        service_account=name(pod_spec.get("serviceAccountName")),
        replicas=number(status.get("desiredNumberScheduled") if kind == DAEMON_SET else spec.get("replicas")),
        ready_replicas=number(status.get("numberReady" if kind == DAEMON_SET else "readyReplicas")) or 0,
        finished=kind == JOB and any(map(_ends_a_job, conditions)),
        rolling_out=kind not in (JOB, CRON_JOB) and _is_rolling_out(raw),
        settled_at=max(filter(None, updates), default=None) if controller else None,
        controller=controller,
    )


def _is_rolling_out(raw: Raw) -> bool:
    spec, status = mapping(raw.get("spec")), mapping(raw.get("status"))
    if spec.get("paused") is True or at(spec, "updateStrategy").get("type") == "OnDelete":
        return False  # its old Pods stay until someone acts
    if (number(status.get("observedGeneration")) or 0) < (number(at(raw, "metadata").get("generation")) or 0):
        return True
    pods = number(status.get("replicas") or status.get("currentNumberScheduled")) or 0
    return (number(status.get("updatedReplicas") or status.get("updatedNumberScheduled")) or 0) < pods


def _ends_a_job(condition: Raw) -> bool:
    return condition.get("type") in ("Complete", "Failed") and condition.get("status") == "True"


def pod(common: dict[str, Any], raw: Raw) -> Pod | None:
    uses, controller = _pod_uses(at(raw, "spec")), controller_in(raw, {})
    if not uses and controller is None:
        return None
    status = mapping(raw.get("status"))
    statuses = [*mappings(status.get("initContainerStatuses")), *mappings(status.get("containerStatuses"))]
    return Pod(
        **common,
        uses=uses,
        containers=tuple(
            [_container(each, "running", "terminated") for each in mappings(status.get("initContainerStatuses"))]
            + [_container(each, "running") for each in mappings(status.get("containerStatuses"))]
        ),
        finished=status.get("phase") in ("Succeeded", "Failed"),
        waits_for=_awaited_secrets(uses, statuses),
        mounted_at=_mounted_at(statuses, _sandbox_at(status) or common["created_at"]),
        controller=controller,
    )


def _awaited_secrets(uses: tuple[Use, ...], statuses: list[Raw]) -> tuple[str, ...]:
    reasons = {name(each.get("name")): name(at(each, "state", "waiting").get("reason")) for each in statuses}

    def holds_up(use: Use) -> bool:
        if use.via == "imagePullSecrets":
            return not _CANNOT_PULL.isdisjoint(reasons.values())
        if use.via == "volume":  # no container starts before every volume is mounted
            return bool(reasons) and _NOT_STARTED.issuperset(reasons.values())
        return reasons.get(use.container) == "CreateContainerConfigError"

    return tuple(sorted({use.secret for use in uses if not use.optional and holds_up(use)}))


def _sandbox_at(status: Raw) -> datetime | None:
    """The kubelet makes a Pod's sandbox once its volumes are mounted. Older kubelets tell only of the Pod's start."""
    for condition in mappings(status.get("conditions")):
        if (condition.get("type"), condition.get("status")) == ("PodReadyToStartContainers", "True"):
            return moment(condition.get("lastTransitionTime"))
    return moment(status.get("startTime"))


def _mounted_at(statuses: list[Raw], sandbox_at: datetime | None) -> datetime | None:
    """A Pod can wait long for a Secret, so its first container's start says more, unless a restart has hidden it."""
    if any(number(each.get("restartCount")) for each in statuses):
        return sandbox_at
    states = (at(each, "state", state) for each in statuses for state in ("running", "terminated"))
    return min(filter(None, (moment(state.get("startedAt")) for state in states)), default=None)


def _container(status: Raw, *states: str) -> Container:
    starts = (moment(at(status, "state", state).get("startedAt")) for state in states)
    return Container(
        name=name(status.get("name")),
        started_at=next(filter(None, starts), None),
        restarts=number(status.get("restartCount")) or 0,
    )


def service_account(common: dict[str, Any], raw: Raw) -> Consumer:
    uses = (*_listed(raw.get("secrets"), "secrets"), *_listed(raw.get("imagePullSecrets"), "imagePullSecrets"))
    return Consumer(**common, uses=uses)


def ingress(common: dict[str, Any], raw: Raw) -> Consumer:
    return Consumer(**common, uses=tuple(_listed(at(raw, "spec").get("tls"), "tls", "secretName")))


def _listed(references: object, via: Via, field: str = "name") -> list[Use]:
    secrets = dict.fromkeys(name(reference.get(field)) for reference in mappings(references))
    return [Use(secret=secret, via=via) for secret in secrets if secret]


def _pod_uses(spec: Raw) -> tuple[Use, ...]:
    volumes = [use for volume in mappings(spec.get("volumes")) for use in _volume_uses(volume)]
    uses = [*volumes, *_listed(spec.get("imagePullSecrets"), "imagePullSecrets")]
    for group in ("initContainers", "containers", "ephemeralContainers"):
        for container in mappings(spec.get(group)):
            uses += _container_uses(container, volumes)
    return tuple(dict.fromkeys(use for use in uses if use.secret))


def _use(reference: Raw, via: Via, *, container: str = "", called: str = "", keys: tuple[str, ...] = ()) -> Use:
    secret = name(reference.get("secretName") or reference.get("name"))
    optional = reference.get("optional") is True
    return Use(secret=secret, via=via, container=container, name=called, keys=keys, optional=optional)


def _container_uses(container: Raw, volumes: list[Use]) -> Iterator[Use]:
    own = name(container.get("name"))
    for variable in mappings(container.get("env")):
        if "valueFrom" in variable and (reference := at(variable, "valueFrom", "secretKeyRef")):
            keys = (name(reference.get("key")),)
            yield _use(reference, "env", container=own, called=name(variable.get("name")), keys=keys)
    for source in mappings(container.get("envFrom")):
        yield _use(at(source, "secretRef"), "envFrom", container=own)
    for mount in mappings(container.get("volumeMounts")) if volumes else ():
        if mount.get("subPath") or mount.get("subPathExpr"):
            yield from (replace(use, via="subPath", container=own) for use in volumes if use.name == mount.get("name"))


def _volume_uses(volume: Raw) -> Iterator[Use]:
    projected = mappings(at(volume, "projected").get("sources"))
    references = [at(volume, "secret"), at(volume, "azureFile"), *(at(source, "secret") for source in projected)]
    for plugin in map(mapping, volume.values()):
        references += (at(plugin, "secretRef"), at(plugin, "nodePublishSecretRef"))
    for reference in filter(None, references):
        keys = tuple(name(item.get("key")) for item in mappings(reference.get("items")))
        yield _use(reference, "volume", called=name(volume.get("name")), keys=keys)
