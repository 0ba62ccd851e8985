"""Lists, creates and ends silences, within a principal's grants."""

from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404
from django.utils import timezone

from dashboard import queries
from dashboard.access.patterns import any_of, matches
from dashboard.access.principal import Principal, Role
from dashboard.config.access import valid_patterns
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES
from dashboard.models import AuditEntry, SealedSecret, Silence

MAX_DAYS = 90
MAX_ACTIVE = 500
MAX_REASON = 500


def listed(principal: Principal, ended: bool = False) -> QuerySet[Silence]:
    silences = Silence.objects.filter(until__lte=timezone.now()) if ended else Silence.objects.active()
    return _visible(principal, silences)


def covering(principal: Principal, row: SealedSecret) -> list[Silence]:
    if not principal.can_see(row.cluster.slug, row.namespace):
        return []
    codes = {finding.code for finding in row.verdict.findings}
    return [each for each in row.cluster.silences.active() if each.matches(row.namespace, row.name, codes)]


def may_end(principal: Principal, silence: Silence) -> bool:
    return silence.active and _may_silence(principal, silence.cluster.slug, silence.namespace)


def create(
    principal: Principal,
    *,
    cluster: str,
    namespace: str = "*",
    name: str = "*",
    finding: str = "",
    reason: str,
    until: datetime,
) -> Silence:
    """Raises PermissionDenied, or a ValidationError with a message for each wrong field."""
    silence = Silence(
        namespace=namespace.strip() or "*",
        name=name.strip() or "*",
        finding=finding.strip(),
        reason=" ".join(reason.split()),
        until=until if timezone.is_aware(until) else timezone.make_aware(until),
        created_by=principal.name,
    )
    if not _may_silence(principal, cluster, silence.namespace):
        _audit(principal, "create", "forbidden", cluster, silence)
        raise PermissionDenied("A silence needs the operator role in every namespace that it matches.")
    if found := [each for each in queries.clusters(principal) if each.slug == cluster]:
        silence.cluster = found[0]
    if problems := _problems(silence):
        _audit(principal, "create", "refused", cluster, silence)
        raise ValidationError(problems)
    with transaction.atomic():
        silence.save()
        _audit(principal, "create", "succeeded", cluster, silence)
    return silence


def end(principal: Principal, id: int) -> Silence:
    """Ending a silence that has already ended changes nothing."""
    silence = _visible(principal, Silence.objects.filter(pk=id)).first()
    if silence is None:
        raise Http404("There is no such silence.")
    if not _may_silence(principal, silence.cluster.slug, silence.namespace):
        _audit(principal, "end", "forbidden", silence.cluster.slug, silence)
        raise PermissionDenied("Ending a silence needs the operator role in every namespace that it matches.")
    with transaction.atomic():
        if Silence.objects.active().filter(pk=id).update(until=timezone.now(), ended_by=principal.name):
            silence.refresh_from_db(fields=["until", "ended_by"])
            _audit(principal, "end", "succeeded", silence.cluster.slug, silence)
    return silence


def _may_silence(principal: Principal, cluster: str, pattern: str) -> bool:
    # The pattern is checked as if it were a name. Only a * in the grant can match a * in the pattern, so a grant
    # that matches covers every namespace that the pattern does.
    return principal.can(Role.OPERATOR, cluster, pattern)


def _visible(principal: Principal, silences: QuerySet[Silence]) -> QuerySet[Silence]:
    """The silences whose pattern lies within the principal's grants, or covers a namespace that is granted."""
    clusters = {cluster.pk: cluster.slug for cluster in queries.clusters(principal)}
    places = silences.filter(cluster__in=clusters).order_by().values_list("cluster", "namespace").distinct()
    patterns: dict[int, list[str]] = {pk: [] for pk in clusters}
    for pk, pattern in places:
        granted = (each for rule in principal.rules_in(clusters[pk]) for each in rule.namespaces)
        if principal.can_see(clusters[pk], pattern) or any(matches((pattern,), each) for each in granted):
            patterns[pk].append(pattern)
    visible = any_of(Q(cluster=pk, namespace__in=seen) for pk, seen in patterns.items())
    return silences.filter(visible).select_related("cluster")


def _problems(silence: Silence) -> dict[str, str]:
    problems = {}
    if silence.cluster_id is None:
        problems["cluster"] = "There is no such cluster."
    elif Silence.objects.active().count() >= MAX_ACTIVE:
        problems["cluster"] = f"There are {MAX_ACTIVE} silences already: end some, or use a pattern."
    for field in ("namespace", "name"):
        try:
            valid_patterns((getattr(silence, field),))
        except ValueError:
            problems[field] = "Give one name or pattern, in lower case, digits, - and *, as in team-*."
    if silence.finding and silence.finding not in FINDING_TITLES:
        problems["finding"] = "That is not a finding's code."
    if not silence.reason or len(silence.reason) > MAX_REASON or not silence.reason.isprintable():
        problems["reason"] = f"Say why, in at most {MAX_REASON} printable characters."
    if not timezone.now() < silence.until <= timezone.now() + timedelta(days=MAX_DAYS):
        problems["until"] = f"A silence ends in the future, and within {MAX_DAYS} days."
    return problems


def _audit(principal: Principal, verb: str, outcome: str, cluster: str, silence: Silence) -> None:
    AuditEntry.record(
        principal.name,
        principal.via,
        f"silence.{verb}",
        outcome,
        cluster=cluster,
        namespace=silence.namespace,
        name=silence.name,
        detail=f"{silence.finding or 'Every alert'} until {silence.until:%Y-%m-%d %H:%M %Z}: {silence.reason}",
    )
