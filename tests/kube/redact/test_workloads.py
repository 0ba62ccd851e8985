"""What is read from the status of Pods and workloads."""

import pytest

from dashboard.config import Config
from dashboard.files.documents import kind_of
from dashboard.kube.redact import Redactor
from tests.support.kubernetes.manifests import deployment, env_from_key, manifest

SPEC = {
    "containers": [{"name": "app", "env": env_from_key("variable", "a") + env_from_key("spare", "b", optional=True)}],
    "volumes": [{"name": "files", "secret": {"secretName": "mounted"}}],
    "imagePullSecrets": [{"name": "pull"}],
}
SANDBOX = {"type": "PodReadyToStartContainers", "status": "True", "lastTransitionTime": "2026-03-01T00:02:00Z"}


def redact(raw):
    return Redactor(Config()).redact(kind_of(raw), raw)


def pod(state, restarts=0, **status):
    status["containerStatuses"] = [{"name": "app", "state": state, "restartCount": restarts}]
    return redact(manifest("v1", "Pod", "shop", "api", spec=SPEC, status=status))


@pytest.mark.parametrize(
    ("reason", "secrets"),
    [
        ("ContainerCreating", ("mounted",)),
        ("CreateContainerConfigError", ("mounted", "variable")),
        ("ImagePullBackOff", ("pull",)),
        ("CrashLoopBackOff", ()),
    ],
)
def test_a_pod_waits_for_the_secrets_whose_absence_would_explain_its_state(reason, secrets):
    assert pod({"waiting": {"reason": reason}}).waits_for == secrets


@pytest.mark.parametrize(("restarts", "conditions", "minute"), [(0, [SANDBOX], 3), (1, [SANDBOX], 2), (1, [], 1)])
def test_volumes_were_mounted_by_the_first_start_that_can_still_be_told(restarts, conditions, minute):
    running = {"running": {"startedAt": "2026-03-01T00:03:00Z"}}
    assert pod(running, restarts, startTime="2026-03-01T00:01:00Z", conditions=conditions).mounted_at.minute == minute


@pytest.mark.parametrize(("updated", "paused", "rolling_out"), [(2, False, False), (1, False, True), (1, True, False)])
def test_a_workload_is_rolling_out_while_it_replaces_old_pods(updated, paused, rolling_out):
    raw = deployment("shop", "api") | {"status": {"replicas": 2, "updatedReplicas": updated}}
    raw["spec"]["paused"] = paused
    assert redact(raw).rolling_out == rolling_out
