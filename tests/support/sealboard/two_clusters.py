"""Two stored clusters with a mix of states, whose findings mention each other."""

from tests.support.sealboard.stored import store_recordings

HEALTHY, FAILED, DRIFTED, WARNED, MOVED = (
    "team-b8f6",
    "team-2d1c",
    "team-76b4",
    "team-6a1b",
    "team-f720",
)
PROMOTED = "promoted"  # unseals in staging, and fails in prod
IN_PROD = ("healthy", "foreign-key", "value-edited", "pod-has-old-value", "moved-namespace", "promoted-prod")


def store_two_clusters():
    """Returns prod, with six objects, and staging, with two healthy ones."""
    staging = store_recordings("healthy-promoted-dev", "healthy", cluster="staging")
    return store_recordings(*IN_PROD, cluster="prod"), staging


def api_path(namespace, suffix="", cluster="prod"):
    return f"/api/v1/clusters/{cluster}/sealedsecrets/{namespace}/db{suffix}"
