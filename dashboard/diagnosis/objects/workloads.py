"""Redacted objects around a SealedSecret: what delivers it, what unseals it and what uses its Secret."""

from datetime import datetime
from typing import Literal, NamedTuple

from dashboard.diagnosis.objects.snapshot import Frozen, Snapshot

POD = "Pod"
DEPLOYMENT = "Deployment.apps"
STATEFUL_SET = "StatefulSet.apps"
DAEMON_SET = "DaemonSet.apps"
REPLICA_SET = "ReplicaSet.apps"
JOB = "Job.batch"
CRON_JOB = "CronJob.batch"
SERVICE = "Service"
SERVICE_ACCOUNT = "ServiceAccount"
INGRESS = "Ingress.networking.k8s.io"
NAMESPACE = "Namespace"
CRD = "CustomResourceDefinition.apiextensions.k8s.io"
APPLICATION = "Application.argoproj.io"
KUSTOMIZATION = "Kustomization.kustomize.toolkit.fluxcd.io"
GIT_REPOSITORY = "GitRepository.source.toolkit.fluxcd.io"
OCI_REPOSITORY = "OCIRepository.source.toolkit.fluxcd.io"
BUCKET = "Bucket.source.toolkit.fluxcd.io"

CRD_NAME = "sealedsecrets.bitnami.com"
WORKLOADS = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, CRON_JOB)
FLUX_SOURCES = (GIT_REPOSITORY, OCI_REPOSITORY, BUCKET)

# The only flags of the controller that are kept, from its command, its arguments or SEALED_SECRETS_* variables.
CONTROLLER_FLAGS = (
    "additional-namespaces",
    "all-namespaces",
    "key-prefix",
    "key-renew-period",
    "label-selector",
    "old-gc-behavior",
    "skip-recreate",
    "update-status",
    "watch-for-secrets",
)


class Kind(NamedTuple):
    kind: str
    plural: str
    namespaced: bool = True
    metadata_only: bool = False


# What diagnosis reads beside SealedSecrets, Secrets, Events and the operators' kinds. Of CRD, only CRD_NAME.
NEIGHBOUR_KINDS = (
    Kind(POD, "pods"),
    Kind(DEPLOYMENT, "deployments"),
    Kind(STATEFUL_SET, "statefulsets"),
    Kind(DAEMON_SET, "daemonsets"),
    Kind(REPLICA_SET, "replicasets", metadata_only=True),
    Kind(JOB, "jobs"),
    Kind(CRON_JOB, "cronjobs"),
    Kind(SERVICE, "services"),
    Kind(SERVICE_ACCOUNT, "serviceaccounts"),
    Kind(INGRESS, "ingresses"),
    Kind(NAMESPACE, "namespaces", namespaced=False, metadata_only=True),
    Kind(CRD, "customresourcedefinitions", namespaced=False),
    Kind(APPLICATION, "applications"),
    Kind(KUSTOMIZATION, "kustomizations"),
    Kind(GIT_REPOSITORY, "gitrepositories"),
    Kind(OCI_REPOSITORY, "ocirepositories"),
    Kind(BUCKET, "buckets"),
)

Via = Literal["env", "envFrom", "volume", "subPath", "imagePullSecrets", "secrets", "tls"]


class Use(Frozen, kw_only=True):
    """One reference to a Secret in the same namespace."""

    secret: str
    # volume: a secret or projected volume, or a volume's secretRef. subPath: one more for each such mount of it.
    via: Via
    container: str = ""  # for env, envFrom and subPath, and for a volume that only init containers mount
    name: str = ""  # of the variable or the volume
    keys: tuple[str, ...] = ()  # of the secretKeyRef, the volume's items or the subPath; empty for the whole Secret
    optional: bool = False


class Consumer(Snapshot, kw_only=True):
    """As it is, a ServiceAccount (secrets, imagePullSecrets) or an Ingress (tls)."""

    uses: tuple[Use, ...] = ()


class ControllerSpec(Frozen, kw_only=True):
    """The container that runs a sealed-secrets controller, told by its image or by the chart's labels."""

    container: str
    image: str = ""
    version: str = ""  # "0.36.6"; empty when neither the tag nor the app.kubernetes.io/version label says
    flags: dict[str, str] = {}  # a bare flag is "true"
    unknown_flags: tuple[str, ...] = ()  # set from valueFrom or $(VARIABLE); all unset ones when it has envFrom
    pod_labels: dict[str, str] = {}  # to find its Service


class Workload(Consumer, kw_only=True):
    """One of WORKLOADS, by its Pod template. Kept without uses too, since its Pods can still have some."""

    service_account: str = ""
    replicas: int | None = None  # wanted; desiredNumberScheduled of a DaemonSet
    ready_replicas: int = 0
    settled_at: datetime | None = None  # only of a controller: the latest lastUpdateTime of its conditions
    finished: bool = False  # a Job that is Complete or Failed
    rolling_out: bool = False  # it is replacing Pods of an earlier template
    controller: ControllerSpec | None = None


class Container(Frozen, kw_only=True):
    name: str
    started_at: datetime | None = None  # None unless it is running, or an init container whose work is still in use
    restarts: int = 0


class Pod(Consumer, kw_only=True):
    """Irrelevant unless it has uses or runs a controller."""

    containers: tuple[Container, ...] = ()  # init containers too
    finished: bool = False  # Succeeded or Failed
    waits_for: tuple[str, ...] = ()  # the Secrets whose absence would explain why a container has not started
    # When it mounted its volumes, at the earliest. None until a container has started.
    mounted_at: datetime | None = None
    controller: ControllerSpec | None = None


class Requirer(Frozen, kw_only=True):
    """A workload, Ingress or operator's object that cannot do without a Secret."""

    kind: str
    namespace: str
    name: str
    ways: tuple[Via, ...] = ()  # empty for an operator's object
    stuck_pods: tuple[str, ...] = ()  # a few of them

    @property
    def needs_it_to_start(self) -> bool:
        return any(way not in ("tls", "imagePullSecrets") for way in self.ways)


class Port(Frozen, kw_only=True):
    name: str = ""
    number: int


class Service(Snapshot, kw_only=True):
    selector: dict[str, str] = {}
    ports: tuple[Port, ...] = ()


class Definition(Snapshot, kw_only=True):
    """The SealedSecret CRD."""

    has_status: bool = True  # the status subresource
    pruned: tuple[str, ...] = ()  # of "data" and "immutable", the template's fields that its schema drops


class Origin(Frozen, kw_only=True):
    repository: str = ""  # without credentials, query or fragment
    path: str = ""  # or the chart
    revision: str = ""  # the one last applied, else the one asked for
    holds: Literal["manifests", "values", "chart"] = "manifests"  # a chart is packaged, or has its values elsewhere


# Why a delivery tool does not apply an object at present. `delivery.PAUSES` puts each into words.
Pause = Literal["manual", "suspended", "failing", "deleting", "exempt", "unlisted"]


class Target(Frozen, kw_only=True):
    """The SealedSecrets that a rule of a delivery tool is for. Namespaces and names are shell patterns."""

    namespaces: tuple[str, ...]
    names: tuple[str, ...]
    labels: str = ""  # a label selector


class Deliverer(Snapshot, kw_only=True):
    pause: Pause | None = None
    ignored: tuple[Target, ...] = ()  # where it lets the template's skip-set-owner-references differ from Git
    # "NAMESPACE/NAME" of the SealedSecrets that its status lists; None when it lists no resources at all.
    sealed_secrets: tuple[str, ...] | None = None


class Application(Deliverer, kw_only=True):
    """An Argo CD Application."""

    origins: tuple[Origin, ...] = ()
    self_heal: bool = False
    extraneous: tuple[str, ...] = ()  # those of `sealed_secrets` that are no longer in its sources


class Kustomization(Deliverer, kw_only=True):
    source_kind: str = ""  # one of FLUX_SOURCES
    source_namespace: str = ""  # its own when sourceRef names none
    source_name: str = ""
    path: str = ""
    revision: str = ""  # status.lastAppliedRevision


class FluxSource(Snapshot, kw_only=True):
    repository: str = ""  # as in Origin; a Bucket's endpoint and name


class Link(Frozen, kw_only=True):
    """What an operator's object does with one Secret."""

    secret: str
    namespace: str = ""  # empty for the object's own
    relation: Literal["reads", "creates", "conflict"]  # conflict: it reports that it cannot own the Secret
    field: str = ""  # where the name stands; empty for a name that follows from the object's own
    labels: dict[str, str] = {}  # that the Secret needs
    shared: bool = False  # creates: it writes beside other writers, and takes no ownership


class OperatorObject(Snapshot, kw_only=True):
    """Filled by `operators.operator_links` and `operators.operator_ready`."""

    links: tuple[Link, ...] = ()
    ready: bool | None = None
