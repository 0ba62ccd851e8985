"""What people call kinds, and the operators behind them."""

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

_RABBITMQ_CLUSTER = "RabbitmqCluster.rabbitmq.com"
_BUILT_IN_GROUPS = ("", "apps", "batch", "networking.k8s.io", "apiextensions.k8s.io")
_SELF_EXPLANATORY = (
    "SealedSecret.bitnami.com",
    "ExternalSecret.external-secrets.io",
    "HelmRelease.helm.toolkit.fluxcd.io",
    _RABBITMQ_CLUSTER,
    APPLICATION,
    KUSTOMIZATION,
)
_PRODUCTS = {"rabbitmq.com": "RabbitMQ", "cert-manager.io": "cert-manager", "helm.sh": "Helm"}
_OPERATORS = {
    "rabbitmq.com": "the RabbitMQ topology operator",
    "cert-manager.io": "cert-manager",
    "external-secrets.io": "the External Secrets Operator",
}


def short_kind(kind: str) -> str:
    return kind.partition(".")[0]


def kind_name(kind: str) -> str:
    """Says whose kind it is, because a bare `User` or `Policy` reads as something else."""
    short, _, group = kind.partition(".")
    if group in _BUILT_IN_GROUPS or kind in _SELF_EXPLANATORY:
        return short
    return f"{_PRODUCTS.get(group, group)} {short}"


def operator_name(kind: str) -> str:
    if kind == _RABBITMQ_CLUSTER:
        return "the RabbitMQ cluster operator"
    group = kind.partition(".")[2]
    return _OPERATORS.get(group, f"the {group} operator")
