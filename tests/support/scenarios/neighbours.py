"""Workloads that read the Secret, and operators that want it. Their status is written here, in their own words."""

from tests.support.kubernetes.manifests import canaries, controlled_by, env_from_key, manifest
from tests.support.scenarios.handle import scenario
from tests.support.waiting import next_second, timestamp

RABBITMQ = "rabbitmq.com/v1beta1"


@scenario
def healthy_consumer(s):
    s.sync()
    s.cluster.deploy(s.namespace, "api", env=env_from_key(s.name, "password"))
    s.cluster.deploy(s.namespace, "job", env=env_from_key(s.name, "token", optional=True))


@scenario
def pod_has_old_value(s):
    s.sync()
    s.cluster.deploy(s.namespace, "api", env=env_from_key(s.name, "password"))
    next_second()
    next_second()  # The recording leaves two seconds, enough to rule out a difference between clocks.
    s.sync(s.seal(2))


@scenario
def consumer_wants_other_key(s):
    s.sync()
    s.cluster.deploy(s.namespace, "api", env=env_from_key(s.name, "PASSWORD"))


def _rabbitmq(s, kind, name, **spec):
    s.cluster.install_crd(RABBITMQ, kind)
    return s.cluster.apply(manifest(RABBITMQ, kind, s.namespace, name, spec=spec))


def _importing_user(s, **ready):
    user = _rabbitmq(
        s, "User", "app", importCredentialsSecret={"name": s.name}, rabbitmqClusterReference={"name": "mq"}
    )
    status = {"conditions": [{"type": "Ready", "lastTransitionTime": timestamp(), **ready}]}
    s.cluster.replace(user | {"status": status}, manager="manager", subresource="status")


@scenario
def rabbitmq_user_collision(s):
    s.name = "app-user-credentials"
    s.sync()
    message = (
        f"failed setting controller reference: Object {s.namespace}/{s.name} "
        f"is already owned by another SealedSecret controller {s.name}"
    )
    _importing_user(s, status="False", reason="FailedCreateOrUpdate", message=message)


@scenario
def rabbitmq_default_user(s):
    s.name = "mq-default-user"
    broker = _rabbitmq(s, "RabbitmqCluster", "mq", replicas=1)
    s.cluster.create(s.plain_secret(canaries(0), owners=controlled_by(broker)), manager="manager")
    next_second()
    s.sync()


@scenario
def healthy_rabbitmq_import(s):
    s.name = "app-creds"
    _rabbitmq(s, "RabbitmqCluster", "mq", replicas=1)
    s.sync(s.seal(labels={"rabbitmq.com/topology-operator": "true"}))
    _importing_user(s, status="True", reason="SuccessfulCreateOrUpdate")
