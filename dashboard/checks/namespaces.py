"""Checks that the namespaces being checked exist. A misspelt one would look like one where all is well."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from dashboard.checks.survey import SurveyedCluster, at_once, connect, manifests_for
from dashboard.diagnosis.findings.base import error_if
from dashboard.diagnosis.findings.cluster.installation import NamespaceAbsent, namespace_exists
from dashboard.files.manifests import ManifestSet
from dashboard.kube.client.errors import KubeError


class NamespaceCheck(NamedTuple):
    absent: list[NamespaceAbsent]
    unknown: list[str]


def check_namespaces(clusters: Sequence[SurveyedCluster], given: ManifestSet) -> list[NamespaceCheck]:
    """Call this before a forecast, which adds objects to the caches and so makes their namespaces seem to exist.

    A namespace from `-n` need exist in only one source. One that a manifest names must exist in every source.
    """
    targets = {c.source.name: {key.namespace for key in manifests_for(c.source, given.manifests)} for c in clusters}
    answers = at_once(
        lambda c: _existence(c, sorted({*c.cache.info.namespaces, *targets[c.source.name]} - given.namespaces)),
        clusters,
    )
    somewhere = {name for answer in answers for name, exists in answer.items() if exists}
    return [
        NamespaceCheck(
            absent=[
                NamespaceAbsent(
                    namespace=name,
                    of_manifest=name in needed,
                    severity=error_if(name in needed or name not in somewhere),
                )
                for name, exists in answer.items()
                if exists is False
            ],
            unknown=[name for name, exists in answer.items() if exists is None],
        )
        for needed, answer in zip(targets.values(), answers, strict=True)
    ]


def _existence(cluster: SurveyedCluster, names: Iterable[str]) -> dict[str, bool | None]:
    known = {name: namespace_exists(cluster.cache, name) for name in names}
    unknown = [name for name, exists in known.items() if exists is None]
    if cluster.source.dump or not unknown:
        return known
    # Credentials that may not list Namespaces can often get one.
    with connect(cluster.source, cluster.cache.config) as connection:
        for name in unknown:
            try:
                connection.fetch("GET", f"/api/v1/namespaces/{quote(name, safe='')}")
                known[name] = True
            except KubeError as error:
                if error.status not in (403, 404):
                    break  # the rest would each wait for the same time-out
                known[name] = False if error.status == 404 else None
    return known
