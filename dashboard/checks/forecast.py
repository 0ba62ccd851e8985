"""The work of `sealboard check -f`: forecasts what applying manifests would do."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from dataclasses import replace as with_fields
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from dashboard.checks.denied_writes import forecast_denials
from dashboard.checks.survey import PROBE_BUDGET, SurveyedCluster, at_once, connect, default_namespace, manifests_for
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.controllers import Controller
from dashboard.diagnosis.cluster.fleet import NO_FLEET, Fleet, fleet_of
from dashboard.diagnosis.diagnose import diagnose
from dashboard.diagnosis.evidence.unchecked import Unchecked
from dashboard.diagnosis.forecast import (
    ForecastFindings,
    ManifestChange,
    apply_manifest,
    apply_workload,
    change_in,
    known_to_decrypt,
)
from dashboard.diagnosis.objects.bindings import Probe
from dashboard.diagnosis.objects.kinds import DEPLOYMENT
from dashboard.diagnosis.objects.snapshot import Cause, Failure, NamespacedName, SealedSecretSnapshot
from dashboard.diagnosis.reports.verdict_report import ItemReport, item_report
from dashboard.diagnosis.states import RANK, Confidence, State
from dashboard.diagnosis.verdict import Verdict
from dashboard.files.manifests import Manifest, ManifestSet
from dashboard.kube.client.errors import KubeError
from dashboard.kube.redact.fields import at, name
from dashboard.kube.redact.sealed_secret.gotemplate import read_template

if TYPE_CHECKING:
    from dashboard.kube.client.connection import Connection

# kubeseal's default controller, assumed when the credentials may not list Deployments.
_NAME = "sealed-secrets-controller"
_DEFAULT_CONTROLLER = Controller(namespace="kube-system", name=_NAME, service=_NAME, port="http")
# These would be found after any update, or whatever the manifest says.
_UNRELATED_FINDINGS = ("consumer-stale", "status-absent")
_OUTCOMES = {
    State.SYNCED: "would unseal",
    State.FAILED: "would fail",
    State.DRIFTED: "would be drifted",
    State.PENDING: "would not be handled",
    State.UNKNOWN: "cannot be forecast",
}


@dataclass(frozen=True, slots=True)
class Forecast(ItemReport):
    """An item whose state and findings are those that it would have after applying."""

    change: ManifestChange
    manifest: str


class _Unsealing(NamedTuple):
    failures: tuple[Failure, ...] | None = ()  # None if no controller would handle the manifest
    probes: tuple[Probe, ...] = ()
    doubt: str = ""  # why it is not known whether the controller can unseal it
    unchecked: tuple[Unchecked, ...] = ()
    extra: ForecastFindings = ForecastFindings()


def forecast(clusters: Sequence[SurveyedCluster], given: ManifestSet) -> list[Forecast]:
    """Changes each cluster's cache to what applying the manifests would leave, and diagnoses that."""
    targets = [(cluster, manifests_for(cluster.source, given.manifests)) for cluster in clusters]
    changes = [{key: change_in(c.cache, manifest.sealed) for key, manifest in wanted.items()} for c, wanted in targets]
    unsealings = at_once(lambda target: _UnsealForecaster(target[0]).ask(target[1]), targets)
    for (cluster, wanted), by_key in zip(targets, unsealings, strict=True):
        denials = forecast_denials(cluster, [wanted[key].sealed for key, each in by_key.items() if each.failures == ()])
        for key, denial in denials.items():
            by_key[key] = by_key[key]._replace(failures=denial.failures, unchecked=denial.unchecked)
        for key, unsealing in by_key.items():
            by_key[key] = unsealing._replace(extra=_apply(cluster, wanted[key].sealed, unsealing))
        namespace = default_namespace(cluster.source, (workload.key for workload in given.workloads))
        for workload in given.workloads:
            apply_workload(cluster.cache, replace(workload, namespace=workload.namespace or namespace), wanted)
    # Only clusters where unsealing was proven can show that a ciphertext works somewhere else.
    proven = [
        c.cache for c, by_key in zip(clusters, unsealings, strict=True) if not any(u.doubt for u in by_key.values())
    ]
    return [
        _report(cluster, fleet_of(proven, cluster.cache), manifest, change[key], by_key.get(key))
        for (cluster, wanted), change, by_key in zip(targets, changes, unsealings, strict=True)
        for key, manifest in wanted.items()
    ]


def _apply(cluster: SurveyedCluster, manifest: SealedSecretSnapshot, unsealing: _Unsealing) -> ForecastFindings:
    cache, key = cluster.cache, manifest.key
    before = diagnose(cache, key, NO_FLEET, None, cluster.now) if cache.sealed(key) else None
    extra = apply_manifest(cache, manifest, before, unsealing.failures, cluster.now + timedelta(seconds=1))
    cache.set_probes(key, unsealing.probes)
    return extra


class _UnsealForecaster:
    def __init__(self, cluster: SurveyedCluster) -> None:
        self._source, self._cache = cluster.source, cluster.cache
        self._deadline = time.monotonic() + PROBE_BUDGET
        self._unreachable: dict[NamespacedName, str] = {}

    def ask(self, manifests: dict[NamespacedName, Manifest]) -> dict[NamespacedName, _Unsealing]:
        changed = {key: each for key, each in manifests.items() if change_in(self._cache, each.sealed) != "none"}
        if self._source.dump or not self._source.probe:
            return {key: self._unsealing(None, manifest) for key, manifest in changed.items()}
        with connect(self._source, self._cache.config) as connection:
            return {key: self._unsealing(connection, manifest) for key, manifest in changed.items()}

    def _unsealing(self, connection: "Connection | None", manifest: Manifest) -> _Unsealing:
        cache, sealed = self._cache, manifest.sealed
        controller = cache.controller_for(sealed)
        none_covers = not cache.coverage.gap(DEPLOYMENT, None) and (cache.controllers() or not cache.info.is_partial)
        if controller.ready is False if controller else none_covers:
            return _Unsealing(None)
        if failures := _evident_failures(manifest):
            return _Unsealing(failures)
        if sealed.deprecated_data:
            return _Unsealing(doubt="the deprecated spec.data cannot be verified")
        if connection is None:
            why = "a dump has no controller to ask" if cache.info.is_dump else "probing is turned off"
            return _without_asking(cache, sealed, why)
        from dashboard.kube.controller.verifying import ManifestVerifier

        controller = controller or _DEFAULT_CONTROLLER
        if controller.key not in self._unreachable:
            try:
                verifier = ManifestVerifier(connection, cache, controller, sealed, manifest.raw)
                return _Unsealing(*verifier.run(self._deadline))
            except KubeError as error:
                self._unreachable[controller.key] = f"the controller could not be asked: {error}"
        return _without_asking(cache, sealed, self._unreachable[controller.key])


def _evident_failures(manifest: Manifest) -> tuple[Failure, ...]:
    if malformed := tuple(item.key for item in manifest.sealed.items if item.defect):
        return (Failure(cause=Cause.MALFORMED, keys=malformed),)
    entries = at(manifest.raw, "spec", "template", "data")
    broken = (key for key, text in sorted(entries.items()) if text and not read_template(text).parses)
    return tuple(Failure(cause=Cause.TEMPLATE, keys=(name(key),)) for key in broken)


def _without_asking(cache: ClusterCache, sealed: SealedSecretSnapshot, why: str) -> _Unsealing:
    held = cache.sealed(sealed.key)
    proven = all(known_to_decrypt(cache, sealed, item) for item in sealed.items)
    same_template = set(sealed.template.data) <= set(held.template.data if held else ())
    return _Unsealing(doubt="" if proven and same_template else why)


def _report(
    cluster: SurveyedCluster, fleet: Fleet, manifest: Manifest, change: ManifestChange, unsealing: _Unsealing | None
) -> Forecast:
    key = manifest.sealed.key
    cluster.diagnose([key], fleet)
    if unsealing:
        cluster.verdicts[key] = _as_forecast(cluster.verdicts[key], unsealing)
    verdict = cluster.verdicts[key]
    item = item_report(cluster.cache.info, verdict, seen_at=cluster.now, is_forecast=True)
    if unsealing:
        why = [finding.summary for finding in item.findings if verdict.cause] or [u.reason for u in item.unchecked]
        tail = f": {why[0].removesuffix('.')}" if why and (verdict.cause or item.state is State.UNKNOWN) else ""
        findings = [
            with_fields(
                finding,
                evidence=[line.replace("controller reports", "controller would report") for line in finding.evidence],
            )
            for finding in item.findings
        ]
        item = with_fields(item, findings=findings, text=f"{key} on {item.cluster} {_OUTCOMES[item.state]}{tail}.")
    shared = {field.name: getattr(item, field.name) for field in fields(item)}
    return Forecast(**shared, change=change, manifest=manifest.place)


def _as_forecast(verdict: Verdict, unsealing: _Unsealing) -> Verdict:
    doubt, extra = unsealing.doubt, unsealing.extra
    findings = tuple(
        # New ciphertext may hold the same values, which an immutable Secret would accept.
        replace(finding, confidence=Confidence.LIKELY) if finding.code == "secret-immutable" else finding
        for finding in verdict.findings
        if finding.code not in _UNRELATED_FINDINGS
    )
    if extra.findings:
        findings = tuple(sorted((*findings, *extra.findings), key=lambda finding: RANK[finding.severity]))
    unchecked = [*unsealing.unchecked, *(each for each in verdict.unchecked if each.check not in ("events", "probe"))]
    return replace(
        verdict,
        state=State.UNKNOWN if doubt and verdict.state is State.SYNCED else verdict.state,
        findings=findings,
        unchecked=(*([Unchecked(check="decryption", reason=doubt)] if doubt else ()), *extra.unchecked, *unchecked),
        served_since=None,
    )
