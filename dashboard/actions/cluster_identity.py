"""Lets an admin accept that a cluster's name now points at a different cluster, as after a rebuild."""

from dashboard.access.principal import Principal, Role
from dashboard.models import AuditEntry, Cluster
from dashboard.polling.registration import accept_identity


def accept_changed_identity(principal: Principal, cluster: Cluster, confirmed: str) -> AuditEntry:
    """`confirmed` is the identity that the principal was shown. The returned entry holds the outcome."""
    if not principal.can(Role.ADMIN, cluster.slug):
        outcome, text = "forbidden", "That takes the admin role for the whole cluster."
    elif confirmed == cluster.changed_identity and accept_identity(cluster):
        outcome, text = "succeeded", f"Accepted {confirmed} in place of {cluster.identity}."
    else:
        outcome, text = "refused", "Its identity has changed again, or another name already shows that cluster."
    return AuditEntry.record(
        principal.name, principal.via, "identity.accept", outcome, cluster=cluster.slug, detail=text
    )
