"""Fetches a server's inventory, one cluster and one page at a time."""

from collections.abc import Collection

from dashboard.checks.inventory import inventory_of
from dashboard.cli.remote.client import ServerClient
from dashboard.config import Config
from dashboard.diagnosis.inventory.reports import NOT_CURRENT, Inventory, InventoryCluster, InventoryItem
from dashboard.errors import UsageError

PAGE_SIZE = 1000


def fetch_inventory(
    client: ServerClient, config: Config, flags: Collection[str], max_age_days: int | None
) -> Inventory:
    """Of the clusters that `--context` names, or else of all. Without `max_age_days`, the server's setting applies."""
    query: dict[str, str | int] = {"flag": ",".join(flags), "namespace": ",".join(config.namespaces)}
    query["cluster"] = ",".join(config.contexts)
    if max_age_days is not None:
        query["max_age_days"] = max_age_days

    def page(**more: str | int) -> Inventory:
        return client.decoded(client.get("/inventory", query | more), Inventory)

    first = page(limit=1)
    if not first.clusters:
        raise UsageError(f"{client.url} has no cluster that this token may see")
    for namespace in config.namespaces:
        if _is_known_to_be_empty(page(namespace=namespace, flag="", limit=1)):
            # A server stores no Namespaces. An empty list for a mistyped name would pass for a clean one.
            raise UsageError(f"{client.url} knows no Secret in the namespace {namespace}, which may not exist")
    items: list[InventoryItem] = []
    clusters: list[InventoryCluster] = []
    for cluster in first.clusters:
        after = ""
        while True:
            found = page(cluster=cluster.name, limit=PAGE_SIZE, after=after)
            items += found.items
            if cluster.evidence not in NOT_CURRENT:  # one page that is not current makes the whole list so
                cluster = found.clusters[0]
            if len(found.items) < PAGE_SIZE:
                break
            after = f"{items[-1].namespace}/{items[-1].name}"
        clusters.append(cluster)
    return inventory_of(items, clusters, first.max_age_days)


def _is_known_to_be_empty(inventory: Inventory) -> bool:
    return not inventory.count and not any(cluster.problems for cluster in inventory.clusters)
